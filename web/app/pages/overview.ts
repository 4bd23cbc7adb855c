// The verdict and the advice, then the evidence: sites, breakdowns, the machine and the data.

import { breakdown, legend, present, stackedBar } from "../charts/bars";
import { matrixChart } from "../charts/matrix";
import { topologyChart } from "../charts/topology";
import { Child, h } from "../dom";
import * as format from "../format";
import { COSTS, LEVELS, PLACES } from "../palette";
import { linkTo } from "../route";
import { Selection } from "../selection";
import { pinningBreakdown, touchBreakdown } from "../widgets/counters";
import { adviceCard } from "../widgets/findings";
import { card, empty, grid, stat } from "../widgets/layout";
import { siteRows, topSitesTable } from "./allocations";
import { distancesCard, pagesCard, qualityCard, runCard } from "./overview_facts";
import { verdictText } from "./overview_verdict";

function hero(selection: Selection): Child {
  const { total, profile, range } = selection;
  const { time, gain } = profile.verdict;
  const [headline, detail] = verdictText(selection);
  const span = range
    ? Math.min(profile.duration_ns, range.end * profile.slice_ns) - range.first * profile.slice_ns
    : profile.duration_ns;
  const sampled = profile.threads.filter((_, i) => selection.thread(i).taken > 0).length;
  return h(
    "section.card.hero",
    { id: "verdict" },
    h(
      "div.verdict",
      {},
      h("h1", {}, headline),
      h("p", {}, detail),
      h("p", { id: "time" }, range && "Whole run: ", time, " ", gain),
      total.cost > 0 && [stackedBar(COSTS, total), legend(present(COSTS, total))],
    ),
    h(
      "div.stats",
      {},
      stat("Duration", format.duration(span)),
      stat(
        "Accesses sampled",
        h("span", { id: "addressed", "data-value": total.samples }, format.compact(total.samples)),
      ),
      stat("Threads sampled", format.count(sampled)),
      stat(
        "First touched",
        profile.quality.coverage.first_touches === "none"
          ? "unknown"
          : format.bytes(total.first_touch_bytes),
      ),
    ),
  );
}

function breakdownsCard(selection: Selection): Child {
  const { total } = selection;
  const unknown = total.history_unknown / total.samples;
  return card(
    "Accesses and first touches",
    { span: 6, id: "breakdowns" },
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
        `${format.percent(unknown)} of the accesses are to pages of unknown history.`,
      ),
  );
}

/** The matrix of a large machine is tall, so the other cards then stack up beside it. */
function trafficCards(selection: Selection): Child {
  const cells = selection.sumBy(selection.tables.traffic, ["cpu_node", "page_node"]);
  const hint = "Share of the sampled accesses, from each node to each";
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
  const allSites = h("a", { href: linkTo("allocations") }, `All ${format.count(sites.length)} →`);
  const machineOptions = {
    id: "machine",
    hint: "The share of all accesses that each node's CPUs make, and that its memory serves",
    aside: h("span.hint", {}, machine.cpu_model),
  };
  return grid(
    hero(selection),
    timeline.rows > 0 && [
      adviceCard(selection),
      card(
        "Top allocation sites",
        { span: 6, aside: allSites, id: "top-sites" },
        topSitesTable(selection, sites),
      ),
      trafficCards(selection),
    ],
    card("Machine", machineOptions, topologyChart(selection)),
    runCard(selection),
    qualityCard(selection),
  );
}
