// Every counter of a line, site or thread, and the table columns that those share.

import { breakdown, legend, present, stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { Category, COSTS, INTENTS, LEVELS, OPERATIONS, PLACES, TOUCHES } from "../palette";
import { Selection } from "../selection";
import { remoteShare } from "../shares";
import { greatest, Sums } from "../sums";
import { counterFigure, figure, intervalFigures, remoteFigure, shareFigure } from "./figures";
import { Column } from "./table";

/** These appear as parts of a bar, so they need no line of their own. */
const CHARTED =
  /^(loads|stores|local|remote|hbm_.*|expander|unplaced|unpinned_.*|level_.*|first_touch_bytes|latency_.*)$/;

function entry(label: string, value: Child): Child {
  return !!value && [h("dt", {}, label), h("dd", {}, value)];
}

function latencyFigure(name: string, cycles: number): Child {
  return cycles > 0 && figure(name, cycles, `${format.count(cycles)} cycles`);
}

export function meanLatency(sums: Sums): number {
  return sums.latency_cycles / sums.latency_period;
}

function counterFigures(selection: Selection, sums: Sums): Child {
  const plain = selection.profile.counters.filter(
    ({ name, unit }) => unit !== "internal" && !CHARTED.test(name) && sums[name] > 0,
  );
  return h(
    "dl.figures",
    {},
    plain.map(({ name, label }) => entry(label, counterFigure(selection, name, sums))),
    entry("Remote share", sums.cost > 0 && remoteFigure(selection, sums)),
    entry("95% interval", intervalFigures(selection, sums)),
    entry("Mean latency", latencyFigure("latency_mean", meanLatency(sums))),
    entry("Median latency", latencyFigure("latency_p50", sums.latency_p50)),
    entry("99th percentile", latencyFigure("latency_p99", sums.latency_p99)),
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
    sums.samples > 0 && counterFigures(selection, sums),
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

export interface Counted {
  sums: Sums;
}

export function counterColumn(selection: Selection, name: string, title: string): Column<Counted> {
  return {
    key: name,
    title,
    help: selection.profile.counters.find((counter) => counter.name === name)?.meaning,
    kind: "number",
    cell: ({ sums }) => counterFigure(selection, name, sums),
    sortBy: ({ sums }) => sums[name],
  };
}

/** The memory cost as a share of `whole`'s cost, with a bar of all cost; then the remote share. */
export function costColumns(selection: Selection, whole: Sums, rows: Counted[]): Column<Counted>[] {
  const longest = greatest(rows.map(({ sums }) => sums.cost));
  return [
    {
      key: "cost",
      title: whole.memory_cost < whole.cost ? "Memory cost" : "Cost",
      help: "What went to memory, as a share of all cost. The bar also has the cached and waiting cost.",
      kind: "chart",
      cell: ({ sums }) =>
        h(
          "div.bar-cell",
          {},
          shareFigure("memory_share_of_whole", sums.memory_cost / whole.cost),
          stackedBar(COSTS, sums, longest),
        ),
      sortBy: ({ sums }) => sums.memory_cost,
    },
    {
      key: "remote_share",
      title: "Remote",
      help: "Share of the row's memory cost that is spent off the thread's node",
      kind: "number",
      cell: ({ sums }) => remoteFigure(selection, sums),
      sortBy: ({ sums }) => remoteShare(selection.rules, sums),
    },
    counterColumn(selection, "samples", "Samples"),
  ];
}

/** For a table with bars of the cost and of the places, whose colours agree. */
export function costLegend({ total }: Selection): Child {
  const keys = [...present(PLACES, total), ...present(COSTS, total)];
  return legend([...new Map(keys.map((key) => [key.label, key])).values()]);
}

/** What a table of threads or of ranks shows for each. */
export function workerColumns(selection: Selection, rows: Counted[]): Column<Counted>[] {
  return [
    ...costColumns(selection, selection.total, rows),
    {
      key: "places",
      title: "Place of the page",
      kind: "chart",
      cell: ({ sums }) => stackedBar(PLACES, sums),
    },
    counterColumn(selection, "first_touch_bytes", "First touched"),
  ];
}
