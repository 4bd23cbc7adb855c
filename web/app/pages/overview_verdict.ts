// The top of the overview: where the time went, the placement, and what there is to win. The words
// are those of the analysis, which judges the whole run. A time range changes only the figures.

import { stackedBar, swatch } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { timeUses } from "../palette";
import { Gain } from "../profile";
import { Selection } from "../selection";
import { total } from "../sums";
import {
  bytesFigure,
  countFigure,
  figure,
  intervalFigures,
  remoteFigure,
  secondsFigure,
  shareFigure,
} from "../widgets/figures";
import { stat, wholeRunBadge } from "../widgets/layout";
import { codeLink, siteAddress } from "../widgets/links";

function timeChart({ profile }: Selection): Child {
  const { time, time_text } = profile.verdict;
  if (!time.length) return h("p", {}, time_text);
  const uses = timeUses(time);
  const shares = total(time.map(({ name, share }) => ({ [name]: share })));
  const key = ({ name, label, colour }: (typeof uses)[number]) =>
    h("span", {}, swatch(colour), h("b", {}, shareFigure(name, shares[name])), ` ${label}`);
  return h(
    "div.time-shares",
    { id: "time", "data-row": "time", title: time_text },
    stackedBar(uses, shares),
    h("div.legend", {}, h("span", {}, "CPU time:"), uses.map(key)),
  );
}

/** The site that the sentence blames becomes a link. */
function placementText({ profile }: Selection): Child {
  const { placement_text: text, worst_site: index } = profile.verdict;
  const name = index === null ? "" : profile.sites[index].name;
  const at = text.lastIndexOf(name);
  if (index === null || at < 0) return text;
  return [text.slice(0, at), codeLink(name, siteAddress(index)), text.slice(at + name.length)];
}

function gainStats({ profile }: Selection): Child {
  const gain = (label: string, row: string, { gain_high, gain_high_s }: Gain) =>
    gain_high !== null &&
    h(
      "div.contents",
      { "data-row": row },
      stat(
        label,
        ["≤ ", shareFigure("gain_high", gain_high)],
        [secondsFigure("gain_high_s", gain_high_s), ", by a model"],
      ),
    );
  const [first] = profile.findings;
  return [
    first && gain("The first fix wins", "finding:0", first),
    gain("Perfect placement wins", "verdict", profile.verdict),
  ];
}

function stats(selection: Selection): Child {
  const { total, profile } = selection;
  const [from, until] = selection.span();
  const sampled = profile.threads.filter((_, i) => selection.thread(i).taken > 0).length;
  const knowsTouches = profile.quality.coverage.first_touches !== "none";
  return h(
    "div.stats.tiles",
    { "data-row": "total" },
    gainStats(selection),
    profile.nodes.length > 1 &&
      stat(
        profile.prediction ? "Would be remote" : "Remote",
        remoteFigure(selection, total),
        intervalFigures(selection, total),
      ),
    stat("Duration", secondsFigure("span_s", (until - from) / 1e9), [
      countFigure("sampled_threads", sampled),
      sampled === 1 ? " thread" : " threads",
    ]),
    stat("Accesses sampled", figure("samples", total.samples, format.compact(total.samples))),
    stat(
      "First touched",
      knowsTouches ? bytesFigure("first_touch_bytes", total.first_touch_bytes) : "unknown",
    ),
  );
}

export function verdictCard(selection: Selection): Child {
  const { limit, gain_text } = selection.profile.verdict;
  return h(
    "section.card.hero",
    { id: "verdict" },
    h(
      "div.verdict",
      {},
      h("h1", {}, limit, " ", wholeRunBadge(selection)),
      timeChart(selection),
      h("p.lead", { id: "placement" }, placementText(selection)),
      gain_text && h("p", { id: "gain" }, gain_text),
    ),
    stats(selection),
  );
}
