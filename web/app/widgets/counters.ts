// Every counter of a line, site or thread, and the table columns that those share.

import { breakdown, stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { Category, COSTS, INTENTS, LEVELS, OPERATIONS, PLACES, TOUCHES } from "../palette";
import { Selection } from "../selection";
import { effectiveSamples, greatest, remoteInterval, remoteShare, Sums } from "../sums";
import { Column } from "./table";

/** These appear as parts of a bar, so they need no line of their own. */
const CHARTED =
  /^(loads|stores|local|remote|hbm_.*|expander|unplaced|unpinned_.*|level_.*|first_touch_bytes|latency_.*)$/;

export function hasTooFew(selection: Selection, sums: Sums): boolean {
  return effectiveSamples(sums) < selection.profile.enough_samples;
}

export function intervalText(sums: Sums): string {
  return remoteInterval(sums).map(format.percent).join(" to ");
}

function figure(label: string, name: string, value: number, text: string): Child {
  return [h("dt", {}, label), h("dd", { "data-counter": name, "data-value": value }, text)];
}

function counterFigures(selection: Selection, sums: Sums): Child {
  const plain = selection.profile.counters.filter(
    ({ name, unit }) => unit !== "internal" && !CHARTED.test(name) && sums[name] > 0,
  );
  const share = remoteShare(sums);
  const latencies: [string, string, number][] = [
    ["Mean latency", "latency_mean", sums.latency_cycles / sums.latency_samples],
    ["Median latency", "latency_p50", sums.latency_p50],
    ["99th percentile", "latency_p99", sums.latency_p99],
  ];
  return h(
    "dl.figures",
    {},
    plain.map(({ name, label }) =>
      figure(label, name, sums[name], selection.counter(name, sums[name])),
    ),
    share >= 0 && [
      figure("Remote share", "remote_share", share, format.percent(share)),
      figure("95% interval", "remote_share_low", remoteInterval(sums)[0], intervalText(sums)),
    ],
    latencies
      .filter(([, , value]) => value > 0)
      .map(([label, name, value]) => figure(label, name, value, `${format.count(value)} cycles`)),
  );
}

/** What is not counted as unpinned is pinned only where its history is known. */
function withDoubt([pinned, ...rest]: Category[], isInDoubt: boolean): Category[] {
  return [isInDoubt ? { ...pinned, label: "Pinned or unknown" } : pinned, ...rest];
}

export function pinningBreakdown({ profile }: Selection, sums: Sums): Child {
  const isInDoubt = sums.history_unknown > 0 || profile.quality.coverage.affinity === "none";
  return breakdown("Pinning", withDoubt(INTENTS, isInDoubt), sums);
}

export function touchBreakdown({ profile }: Selection, sums: Sums): Child {
  const isInDoubt = profile.quality.coverage.affinity === "none";
  return breakdown("First touches", withDoubt(TOUCHES, isInDoubt), sums, format.bytes);
}

export function counterPanel(selection: Selection, sums: Sums): Child {
  return h(
    "div.counter-panel",
    {},
    sums.samples > 0 &&
      h(
        "div",
        {},
        counterFigures(selection, sums),
        hasTooFew(selection, sums) && h("p.hint", {}, "Too few samples to conclude from."),
      ),
    breakdown("Place of the page", PLACES, sums),
    pinningBreakdown(selection, sums),
    breakdown("Operation", OPERATIONS, sums),
    breakdown("Served from", LEVELS, sums),
    touchBreakdown(selection, sums),
  );
}

export function counterTip(selection: Selection, title: string, sums: Sums): Child {
  return [h("div.tooltip-title", {}, title), counterPanel(selection, sums)];
}

export function remoteShareCell(selection: Selection, sums: Sums): Child {
  const text = format.percent(remoteShare(sums));
  if (isNaN(remoteShare(sums)) || !hasTooFew(selection, sums)) return text;
  return h("span.unsure", { title: `Too few samples: ${intervalText(sums)}` }, `~${text}`);
}

export interface Counted {
  sums: Sums;
}

export function counterColumn(selection: Selection, name: string, title: string): Column<Counted> {
  return {
    key: name,
    title,
    help: selection.profile.counters.find((counter) => counter.name === name)?.meaning,
    kind: "number",
    cell: ({ sums }) =>
      h(
        "span",
        { "data-value": sums[name] },
        sums[name] ? selection.counter(name, sums[name]) : "–",
      ),
    sortBy: ({ sums }) => sums[name],
  };
}

/** The share of `whole`'s cost, with a bar that `longest` would fill; then the remote share. */
export function costColumns(selection: Selection, whole: Sums, longest: number): Column<Counted>[] {
  return [
    {
      key: "cost",
      title: "Cost",
      help: "Share of the whole cost, split by where it went",
      kind: "chart",
      cell: ({ sums }) =>
        h(
          "div.bar-cell",
          {},
          h("span", {}, format.percent(sums.cost / whole.cost)),
          stackedBar(COSTS, sums, longest),
        ),
      sortBy: ({ sums }) => sums.memory_cost,
    },
    {
      key: "remote_share",
      title: "Remote",
      help: "Share of the row's memory cost that is spent off the thread's node",
      kind: "number",
      cell: ({ sums }) => remoteShareCell(selection, sums),
      sortBy: ({ sums }) => remoteShare(sums),
    },
    counterColumn(selection, "samples", "Samples"),
  ];
}

/** What a table of threads or of ranks shows for each. */
export function workerColumns(selection: Selection, rows: Counted[]): Column<Counted>[] {
  return [
    ...costColumns(selection, selection.total, greatest(rows.map(({ sums }) => sums.cost))),
    {
      key: "places",
      title: "Place of the page",
      kind: "chart",
      cell: ({ sums }) => stackedBar(PLACES, sums),
    },
    counterColumn(selection, "first_touch_bytes", "First touched"),
  ];
}
