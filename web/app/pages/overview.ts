// The verdict and the advice, then the evidence: sites, breakdowns, the machine and the data.

import { breakdown, legend, present } from "../charts/bars";
import { matrixChart } from "../charts/matrix";
import { topologyChart } from "../charts/topology";
import { Child, h } from "../dom";
import * as format from "../format";
import { COSTS, LEVELS, PLACES } from "../palette";
import { linkTo } from "../route";
import { Selection } from "../selection";
import { pinningBreakdown, touchBreakdown } from "../widgets/counters";
import { adviceCard } from "../widgets/findings";
import { shareFigure } from "../widgets/figures";
import { card, empty, grid } from "../widgets/layout";
import { siteRows, topSitesTable } from "./allocations";
import { distancesCard, pagesCard, qualityCard, runCard } from "./overview_facts";
import { tuningCard, whatIfCard } from "./overview_trials";
import { verdictCard } from "./overview_verdict";

function breakdownsCard(selection: Selection): Child {
  const { total } = selection;
  const unknown = total.history_unknown / total.samples;
  return card(
    "Accesses and first touches",
    { span: 6, id: "breakdowns", row: "total" },
    h(
      "div.counter-panel",
      {},
      breakdown("Place of the page", PLACES, total),
      pinningBreakdown(selection, total),
      touchBreakdown(selection, total),
      breakdown("Served from", LEVELS, total),
    ),
    !total.samples && !total.first_touch_bytes && empty("No accesses"),
    unknown > 0.01 &&
      h(
        "p.hint",
        {},
        shareFigure("history_unknown_part", unknown),
        " of the accesses are to pages of unknown history.",
      ),
  );
}

/** The matrix of a large machine is tall, so the other cards then stack up beside it. */
function trafficCards(selection: Selection): Child {
  const cells = selection.sumBy(selection.tables.traffic, ["cpu_node", "page_node"]);
  const hint = "Share of the traffic, from each node to each";
  const matrix = card(
    "Access matrix",
    { span: 6, hint, id: "matrix" },
    matrixChart(selection, cells),
  );
  const others = [breakdownsCard(selection), distancesCard(selection, cells), pagesCard(selection)];
  return [matrix, selection.profile.nodes.length > 8 ? h("div.stack", {}, others) : others];
}

export function overviewPage(selection: Selection): Child {
  const { timeline, machine } = selection.profile;
  const sites = siteRows(selection);
  const whatIf = whatIfCard(selection);
  const allSites = h("a", { href: linkTo("allocations") }, `All ${format.count(sites.length)} →`);
  const machineOptions = {
    id: "machine",
    hint: "The share of all traffic that each node's CPUs make, and that its memory serves",
    aside: h("span.hint", {}, machine.cpu_model),
  };
  return grid(
    verdictCard(selection),
    tuningCard(selection),
    timeline.rows > 0 && [
      adviceCard(selection),
      card(
        "Top allocation sites",
        {
          span: whatIf ? 7 : 12,
          aside: [legend(present(COSTS, selection.total)), allSites],
          id: "top-sites",
        },
        topSitesTable(selection, sites),
      ),
      whatIf,
      trafficCards(selection),
    ],
    card("Machine", machineOptions, topologyChart(selection)),
    runCard(selection),
    qualityCard(selection),
  );
}
