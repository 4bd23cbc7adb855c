// Source and assembly, linked, beside a list of functions.

import { Child, h, replace } from "../dom";
import * as format from "../format";
import { loadPart } from "../parts";
import { AssemblyPart, Routine, SourcePart } from "../profile";
import { indexParameter, linkHere, parameter, remember } from "../route";
import { Selection } from "../selection";
import { greatest, groupBy, Sums, total } from "../sums";
import { arrowKeys } from "../widgets/keys";
import { Choice, chosen, empty, grid, card, segmented } from "../widgets/layout";
import { searchBox, searchMatcher } from "../widgets/search";
import { assemblyListing } from "./source_assembly";
import { sourceListing } from "./source_listing";
import { Metric } from "./source_metric";

const MAX_FUNCTIONS_LISTED = 300;

const PANES: Choice[] = [
  ["source", "Source"],
  ["both", "With assembly"],
];

interface RoutineRow {
  index: number;
  routine: Routine;
  sums: Sums;
  /** The number of its line with the greatest metric. */
  hottest: number;
}

function routineRows(selection: Selection, metric: Metric): RoutineRow[] {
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

function functionList(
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
    // Made on the click, since the search may have changed the address by then.
    const target = () => linkHere({ function: index, file: routine.file, line: hottest || null });
    const onclick = (event: Event) =>
      (event.currentTarget as Element).setAttribute("href", target());
    return h(
      "a",
      { href: target(), onclick, "aria-current": index === current || null, title: routine.name },
      h("span.code", {}, routine.name),
      h("span.context", {}, origin(routine)),
      metric.gutter(sums, most),
    );
  }

  function draw(): void {
    const matches = searchMatcher();
    const found = rows.filter(({ routine }) => matches(`${routine.name} ${origin(routine)}`));
    const items = found.slice(0, MAX_FUNCTIONS_LISTED).map(item);
    const box = h("div", {}, items);
    arrowKeys(box, items);
    const hidden = found.length - items.length;
    replace(
      list,
      box,
      hidden > 0 && h("p.hint", {}, `Search to find ${format.count(hidden)} more.`),
      !found.length && h("p.hint", {}, "No function matches."),
    );
  }

  draw();
  return h(
    "nav.card.function-pane",
    { "aria-label": "Functions" },
    h("header", {}, searchBox("Search functions", draw)),
    list,
  );
}

/** The function that has this line, or else the nearest one that begins above it. */
function routineAt({ profile }: Selection, file: number | null, number: number): number | null {
  const exact = profile.lines.find((line) => line.file === file && line.line === number);
  if (exact) return exact.routine;
  const above = profile.routines.filter(
    (routine) => routine.file === file && routine.line && routine.line <= number,
  );
  return above.length
    ? profile.routines.indexOf(above.reduce((a, b) => (b.line > a.line ? b : a)))
    : null;
}

/** What the address asks for, or else the costliest line. */
function subject(selection: Selection, rows: RoutineRow[]) {
  const { files, routines } = selection.profile;
  const file = indexParameter("file", files.length);
  const line = indexParameter("line", Infinity) ?? 0;
  const routine = indexParameter("function", routines.length);
  if (file !== null) return { file, line, routine: routine ?? routineAt(selection, file, line) };
  const row = rows.find(({ index }) => index === routine) ?? rows[0];
  return row && { file: row.routine.file, line: row.hottest, routine: row.index };
}

export async function sourcePage(selection: Selection): Promise<Child> {
  const metric = new Metric(selection);
  const rows = routineRows(selection, metric);
  const start = subject(selection, rows);
  if (!start)
    return grid(card("Source", {}, empty("No code to show", "The profile has no samples.")));

  const { file } = start;
  const { files, routines } = selection.profile;
  const assemblyPane = h("div.pane");
  const showsAssembly = file === null || chosen("panes", PANES) === "both";
  const source = file === null ? null : await loadPart<SourcePart>(`source/${file}`);
  const listing = file === null ? null : sourceListing(selection, metric, file, source, choose);
  let assembly: ReturnType<typeof assemblyListing> | null = null;
  let routine = start.routine;

  async function loadAssembly(): Promise<void> {
    const wanted = routine;
    const part = wanted === null ? null : await loadPart<AssemblyPart>(`assembly/${wanted}`);
    if (wanted !== routine) return;
    assembly = assemblyListing(selection, metric, routine, part, file, (line) =>
      choose(line, true),
    );
    replace(assemblyPane, assembly.element);
  }

  function choose(line: number, isFromAssembly = false): void {
    const wanted = isFromAssembly ? routine : routineAt(selection, file, line);
    const isAnother = wanted !== routine;
    routine = wanted;
    remember({ file, line, function: routine });
    listing?.mark(line, isFromAssembly);
    if (!showsAssembly) return;
    const ready = isAnother ? loadAssembly() : Promise.resolve();
    ready.then(
      () => assembly?.mark(line, !isFromAssembly),
      (cause: Error) => replace(assemblyPane, empty("No assembly", cause.message)),
    );
  }

  if (parameter("file") === null) remember({ file, line: start.line || null, function: routine });
  listing?.mark(start.line, false);
  if (showsAssembly) await loadAssembly().then(() => assembly?.mark(start.line, false));

  const path = file === null ? (routines[routine ?? 0].module ?? "No module") : files[file];
  return h(
    "div.source-page",
    {},
    functionList(rows, selection, metric, routine),
    h(
      "section.card.code-pane",
      {},
      h(
        "header",
        {},
        h(
          "div",
          {},
          h("h2.code", {}, format.baseName(path)),
          h("p.hint.path", { title: path }, path),
        ),
        h("div.aside", {}, metric.controls(), file !== null && segmented("panes", "Panes", PANES)),
      ),
      h(
        "div.panes",
        {},
        listing && h("div.pane", {}, listing.element),
        showsAssembly && assemblyPane,
      ),
    ),
  );
}
