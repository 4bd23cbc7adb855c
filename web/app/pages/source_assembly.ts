// The instructions of one function, each linked to its line of source.

import { Child, h } from "../dom";
import * as format from "../format";
import { assembly, highlight } from "../highlight";
import { AssemblyPart, Instruction } from "../profile";
import { Selection } from "../selection";
import { greatest, indexBy } from "../sums";
import { counterTip } from "../widgets/counters";
import { arrowKeys } from "../widgets/keys";
import { empty, notice } from "../widgets/layout";
import { withTooltip } from "../widgets/tooltip";
import { Listing, markRows } from "./source_listing";
import { Metric } from "./source_metric";

function absent(routine: number | null, part: AssemblyPart | null): Child {
  if (routine === null)
    return empty("No assembly", "Choose a line in a function that was sampled.");
  return empty(
    "No assembly",
    part?.problem ??
      "To stay small, this page leaves out its lesser functions. numaprof view has them all.",
  );
}

/** `file` is the one that the source pane shows. */
export function assemblyListing(
  selection: Selection,
  metric: Metric,
  routine: number | null,
  part: AssemblyPart | null,
  file: number | null,
  choose: (line: number) => void,
): Listing {
  if (!part?.instructions.length) return { element: absent(routine, part), mark: () => undefined };

  const { instructions } = part;
  const detail = selection.narrow(part);
  const locations = detail.sumBy(detail.tables.locations, ["location"]);
  const sumsAt = indexBy(locations, "location");
  const most = greatest(locations.map((sums) => metric.of(sums)));
  const code = highlight(instructions.map(({ text }) => text).join("\n"), assembly);
  const stops: HTMLElement[] = [];

  function origin({ file: index, line }: Instruction): string {
    if (index === null || !line) return "";
    return index === file
      ? `line ${line}`
      : `${format.baseName(selection.profile.files[index])}:${line}`;
  }

  function row(instruction: Instruction, i: number): HTMLElement {
    const sums = sumsAt(instruction.location ?? -1);
    const isCounted = sums.samples > 0 || sums.first_touch_bytes > 0;
    const line = instruction.file === file && instruction.line ? instruction.line : null;
    const isNewLine = i === 0 || origin(instructions[i - 1]) !== origin(instruction);
    const element = h(
      isCounted ? "div.row.counted" : "div.row",
      {
        "data-line": line,
        "data-costliest": most > 0 && metric.of(sums) === most ? "" : null,
        "data-row": isCounted ? `instruction:${instruction.address}` : null,
        onclick: () => line && choose(line),
        style: isCounted ? metric.tint(sums, most) : {},
      },
      metric.gutter(sums, most),
      h("span.line-number.address", {}, instruction.address),
      h("code", {}, code(i)),
      isNewLine && h("span.origin", {}, origin(instruction)),
    );
    if (isCounted)
      stops.push(withTooltip(element, () => counterTip(selection, instruction.text, sums)));
    return element;
  }

  const listing = h(
    "div.listing.scroller",
    { id: "assembly", "data-key": `assembly=${routine}` },
    h("div", {}, instructions.map(row)),
  );
  arrowKeys(listing, stops);
  return {
    element: [
      part.problem && notice(h("strong", {}, "No instructions: "), part.problem),
      detail.ignoresRange && notice("These figures are of the whole run."),
      listing,
    ],
    mark: (line, scrollsToIt) => markRows(listing, line, scrollsToIt),
  };
}
