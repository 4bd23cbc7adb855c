// This profile beside an earlier one, site by site.

import { legend, present, stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { COSTS } from "../palette";
import { loadPart } from "../parts";
import { DiffPart, DiffRow, DiffSide } from "../profile";
import { Selection } from "../selection";
import { greatest, remoteShare, Sums, total } from "../sums";
import { wholeRunBadge } from "../widgets/findings";
import { badge, card, empty, grid, notice, stat } from "../widgets/layout";
import { named, siteAddress } from "../widgets/links";
import { Column, table } from "../widgets/table";

function sumsOf(side: DiffSide | null): Sums {
  if (!side) return total([]);
  const { samples, cost, remote_cost, memory_cost, waiting_cost, unplaced_memory_cost } = side;
  return total([{ samples, cost, remote_cost, memory_cost, waiting_cost, unplaced_memory_cost }]);
}

function shareOf(side: DiffSide | null): number {
  return remoteShare(sumsOf(side));
}

function pair({ before, after }: DiffRow, longest?: number): Child {
  const bar = (label: string, side: DiffSide | null) => [
    h("span", {}, label),
    stackedBar(COSTS, sumsOf(side), longest),
  ];
  return h("div.pair", {}, bar("before", before), bar("after", after));
}

function longestCost(rows: DiffRow[]): number {
  return greatest(rows.flatMap(({ before, after }) => [before?.cost ?? 0, after?.cost ?? 0]));
}

function points({ before, after }: DiffRow): number {
  return 100 * (shareOf(after) - shareOf(before));
}

function signed(value: number): string {
  return isNaN(value) ? "–" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
}

function isClear({ verdict }: DiffRow): boolean {
  return verdict === "better" || verdict === "worse";
}

function changeBadge(row: DiffRow): Child {
  return badge(row.verdict.replace(/-/g, " "), isClear(row) ? row.verdict : "");
}

function hero(selection: Selection, { total: whole, costs_compare }: DiffPart): Child {
  const [before, after] = [whole.before, whole.after].map((side) => format.percent(shareOf(side)));
  const verb = whole.verdict === "better" ? "fell" : "rose";
  const change =
    whole.verdict === whole.remote_verdict
      ? `The remote share ${verb} from ${before} to ${after}`
      : `The load on the busiest node ${verb}`;
  const headline = isClear(whole) ? change : "No clear change in the placement";
  const side = (label: string, value: DiffSide | null) =>
    stat(label, selection.cost(value?.cost ?? 0), format.baseName(value?.name ?? ""));
  return h(
    "section.card.hero",
    { id: "change" },
    h(
      "div.verdict",
      {},
      h("h1", {}, headline),
      h(
        "p",
        {},
        isClear(whole)
          ? "That is more than sampling noise explains."
          : [`${before} before and ${after} after. `, changeBadge(whole)],
        " ",
        wholeRunBadge(selection.range !== null),
      ),
      pair(whole, costs_compare ? longestCost([whole]) : undefined),
      legend(present(COSTS, total([sumsOf(whole.before), sumsOf(whole.after)]))),
    ),
    costs_compare &&
      h("div.stats", {}, side("Cost before", whole.before), side("Cost after", whole.after)),
  );
}

function columns(selection: Selection, { rows, costs_compare }: DiffPart): Column<DiffRow>[] {
  const longest = costs_compare ? longestCost(rows) : undefined;
  const nameOf = (row: DiffRow) => (row.after ?? row.before)?.name ?? "";
  const share = (key: "before" | "after"): Column<DiffRow> => ({
    key,
    title: `Remote ${key}`,
    kind: "number",
    cell: (row) =>
      h("span", { "data-value": shareOf(row[key]) }, format.percent(shareOf(row[key]))),
    sortBy: (row) => shareOf(row[key]),
  });
  const cost = (key: "before" | "after"): Column<DiffRow> => ({
    key: `cost_${key}`,
    title: `Cost ${key}`,
    kind: "number",
    cell: (row) => (row[key] ? selection.cost(sumsOf(row[key]).cost) : "–"),
    sortBy: (row) => sumsOf(row[key]).cost,
  });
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
    ...(costs_compare ? [cost("before"), cost("after")] : []),
    share("before"),
    share("after"),
    {
      key: "points",
      title: "Points",
      kind: "number",
      cell: (row) => signed(points(row)),
      sortBy: points,
    },
    {
      key: "change",
      title: "Verdict",
      kind: "text",
      cell: changeBadge,
      sortBy: ({ verdict }) => verdict,
    },
  ];
}

export async function diffPage(selection: Selection): Promise<Child> {
  const diff = await loadPart<DiffPart>("diff");
  if (!diff) return empty("No comparison");
  const link = ({ site }: DiffRow) => (site === null ? null : siteAddress(site));
  return grid(
    !diff.costs_compare &&
      notice("The profiles are of different samplers, so only their shares compare."),
    !diff.baseline_is_complete && notice("The baseline was cut short."),
    hero(selection, diff),
    card(
      "Allocation sites",
      { id: "diff", hint: "Matched across rebuilds and shifted lines, as numaprof diff does" },
      diff.rows.length
        ? table(diff.rows, columns(selection, diff), { sortParameter: "sort", link })
        : empty("No sites"),
    ),
  );
}
