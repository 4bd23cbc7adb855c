// The list of functions beside the source.

import { h, replace } from "../dom";
import * as format from "../format";
import { Routine } from "../profile";
import { Selection } from "../selection";
import { greatest, groupBy, Sums, total } from "../sums";
import { folded } from "../widgets/folding";
import { arrowKeys } from "../widgets/keys";
import { hereLink } from "../widgets/links";
import { searchBox, searched } from "../widgets/search";
import { Metric } from "./source_metric";

const FIRST_FUNCTIONS = { key: "functions", limit: 300, noun: "function" };

export interface RoutineRow {
  index: number;
  routine: Routine;
  sums: Sums;
  /** The number of its line with the greatest metric. */
  hottest: number;
}

export function routineRows(selection: Selection, metric: Metric): RoutineRow[] {
  const { lines, routines } = selection.profile;
  const counted = lines.map((line, index) => ({ line, sums: selection.line(index) }));
  return [...groupBy(counted, ({ line }) => line.routine)]
    .map(([index, group]) => ({
      index,
      routine: routines[index],
      sums: total(group.map(({ sums }) => sums)),
      hottest: group.reduce((a, b) => (metric.of(b.sums) > metric.of(a.sums) ? b : a)).line.line,
    }))
    .sort(
      (a, b) =>
        metric.of(b.sums) - metric.of(a.sums) ||
        b.sums.first_touch_bytes - a.sums.first_touch_bytes,
    );
}

export function functionList(
  rows: RoutineRow[],
  selection: Selection,
  metric: Metric,
  current: number | null,
) {
  const list = h("div.functions.scroller", { "data-key": "functions" });
  const most = greatest(rows.map(({ sums }) => metric.of(sums)));
  const origin = ({ file, module }: Routine) =>
    format.baseName(file === null ? (module ?? "") : selection.profile.files[file]);

  function item({ index, routine, sums, hottest }: RoutineRow): HTMLElement {
    return hereLink(
      { function: index, file: routine.file, line: hottest || null },
      {
        "aria-current": index === current || null,
        "data-function": index,
        title: routine.name,
      },
      h("span.code", {}, routine.name),
      h("span.context", {}, origin(routine)),
      h(
        "span",
        { "data-row": `function:${origin(routine)}:${routine.name}` },
        metric.gutter(sums, most),
      ),
    );
  }

  function items(shown: RoutineRow[]): HTMLElement {
    const links = shown.map(item);
    const box = h("div", {}, links);
    arrowKeys(box, links);
    return box;
  }

  function draw(): void {
    const found = searched(rows, ({ routine }) => `${routine.name} ${origin(routine)}`);
    replace(
      list,
      found.length
        ? folded(found, FIRST_FUNCTIONS, items)
        : h("p.hint", {}, "No function matches."),
    );
  }

  function mark(routine: number | null): void {
    current = routine;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const link = list.querySelector(`[data-function="${routine}"]`);
    link?.setAttribute("aria-current", "true");
    link?.scrollIntoView({ block: "nearest" });
  }

  draw();
  const element = h(
    "nav.card.function-pane",
    { "aria-label": "Functions" },
    h("header", {}, searchBox("Search functions", draw)),
    list,
  );
  return { element, mark };
}
