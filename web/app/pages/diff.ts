// This profile beside an earlier one, site by site.

import { legend, present, stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import { COSTS } from "../palette";
import { loadPart } from "../parts";
import { DiffPart, DiffRow, DiffSide } from "../profile";
import { Selection } from "../selection";
import { remoteShare } from "../shares";
import { greatest, Sums, total } from "../sums";
import { counterFigure, figure, remoteFigure } from "../widgets/figures";
import { badge, card, empty, facts, grid, notice, stat, wholeRunBadge } from "../widgets/layout";
import { named, siteAddress } from "../widgets/links";
import { Column, table } from "../widgets/table";

type SideName = "before" | "after";

function sumsOf(side: DiffSide | null): Sums {
  return total(side ? [side.sums] : []);
}

function pair({ before, after }: DiffRow, longest?: number): Child {
  const bar = (label: string, side: DiffSide | null) => [
    h("span", {}, label),
    stackedBar(COSTS, sumsOf(side), longest),
  ];
  return h("div.pair", {}, bar("before", before), bar("after", after));
}

function longestCost(rows: DiffRow[]): number {
  return greatest(rows.flatMap(({ before, after }) => [sumsOf(before).cost, sumsOf(after).cost]));
}

function points({ rules }: Selection, { before, after }: DiffRow): number {
  return 100 * (remoteShare(rules, sumsOf(after)) - remoteShare(rules, sumsOf(before)));
}

function signed(value: number): string {
  return isNaN(value) ? "–" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
}

/** The figure of one side, under that side's name. */
function ofSide(row: DiffRow, side: SideName, draw: (sums: Sums) => Child): Child {
  return row[side] ? h("span", { "data-row": side }, draw(sumsOf(row[side]))) : "–";
}

function hero(selection: Selection, diff: DiffPart): Child {
  const { total: whole, costs_compare } = diff;
  const side = (name: SideName) =>
    stat(
      `Remote ${name}`,
      ofSide(whole, name, (sums) => remoteFigure(selection, sums)),
      costs_compare &&
        ofSide(whole, name, (sums) => [
          counterFigure(selection, "memory_cost", sums),
          " in memory",
        ]),
    );
  return h(
    "section.card.hero",
    { id: "change", "data-row": "change:total" },
    h(
      "div.verdict",
      {},
      h("h1", {}, diff.headline, " ", wholeRunBadge(selection)),
      facts([
        ["Before", h("span.code", {}, diff.before)],
        ["After", h("span.code", {}, diff.after)],
        ...diff.remarks.map(({ subject, text }): [string, Child] => [subject, text]),
      ]),
      pair(whole, costs_compare ? longestCost([whole]) : undefined),
      legend(present(COSTS, total([sumsOf(whole.before), sumsOf(whole.after)]))),
    ),
    h("div.stats", {}, side("before"), side("after")),
  );
}

function verdictColumn(key: "verdict" | "memory_cost_verdict", title: string): Column<DiffRow> {
  const isClear = (word: string) => word === "better" || word === "worse";
  return {
    key,
    title,
    kind: "text",
    cell: (row) => badge(row[key].replace(/-/g, " "), isClear(row[key]) ? row[key] : ""),
    sortBy: (row) => row[key],
  };
}

function columns(selection: Selection, { rows, costs_compare }: DiffPart): Column<DiffRow>[] {
  const longest = costs_compare ? longestCost(rows) : undefined;
  const nameOf = (row: DiffRow) => (row.after ?? row.before)?.name ?? "";
  const share = (side: SideName, title: string): Column<DiffRow> => ({
    key: side,
    title,
    kind: "number",
    cell: (row) => ofSide(row, side, (sums) => remoteFigure(selection, sums)),
    sortBy: (row) => remoteShare(selection.rules, sumsOf(row[side])),
  });
  const cost = (side: SideName, title: string): Column<DiffRow> => ({
    key: `cost_${side}`,
    title,
    kind: "number",
    cell: (row) => ofSide(row, side, (sums) => counterFigure(selection, "memory_cost", sums)),
    sortBy: (row) => sumsOf(row[side]).memory_cost,
  });
  const costs = [
    cost("before", "Memory before"),
    cost("after", "After"),
    verdictColumn("memory_cost_verdict", "Memory cost"),
  ];
  return [
    {
      key: "name",
      title: "Site",
      kind: "name",
      cell: (row) => [
        named(
          { name: nameOf(row), function: row.function },
          row.site === null ? null : siteAddress(row.site),
        ),
        row.before &&
          row.before.name !== nameOf(row) &&
          h("span.context", {}, `was ${row.before.name}`),
      ],
      sortBy: nameOf,
    },
    { key: "bars", title: "Cost", kind: "chart", cell: (row) => pair(row, longest) },
    share("before", "Remote before"),
    share("after", "After"),
    {
      key: "points",
      title: "Points",
      kind: "number",
      cell: (row) => figure("points", points(selection, row), signed(points(selection, row))),
      sortBy: (row) => points(selection, row),
    },
    verdictColumn("verdict", "Placement"),
    ...(costs_compare ? costs : []),
  ];
}

export async function diffPage(selection: Selection): Promise<Child> {
  const diff = await loadPart<DiffPart>("diff");
  if (!diff) return empty("No comparison");
  const options = {
    key: "diff",
    sortParameter: "sort",
    name: (row: DiffRow) => `change:${diff.rows.indexOf(row)}`,
    link: ({ site }: DiffRow) => (site === null ? null : siteAddress(site)),
  };
  return grid(
    !diff.baseline_is_complete && notice("The baseline was cut short."),
    hero(selection, diff),
    card(
      "Allocation sites",
      { id: "diff", hint: "Matched across rebuilds and shifted lines, as numaprof diff does" },
      diff.rows.length ? table(diff.rows, columns(selection, diff), options) : empty("No sites"),
    ),
  );
}
