// Source and assembly, linked, beside a list of functions.

import { Child, h, replace } from "../dom";
import * as format from "../format";
import { loadPart } from "../parts";
import { AssemblyPart, SourcePart } from "../profile";
import { indexParameter, parameter, remember } from "../route";
import { Selection } from "../selection";
import { Choice, chosen, empty, grid, card, segmented } from "../widgets/layout";
import { assemblyListing } from "./source_assembly";
import { functionList, RoutineRow, routineRows } from "./source_functions";
import { sourceListing } from "./source_listing";
import { Metric } from "./source_metric";

const PANES: Choice[] = [
  ["source", "Source"],
  ["both", "With assembly"],
];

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
  const functions = functionList(rows, selection, metric, routine);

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
    functions.mark(routine);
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
    functions.element,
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
