// The strip above every page that shows the run and selects a stretch of it.

import { selectRange, sliceBars, timeAxis, timeBrush, timeScale } from "../charts/time";
import { Child, h, responsive, svg } from "../dom";
import { Selection } from "../selection";

const BARS_HEIGHT = 26;

/** The way to select a range without a pointer. */
function rangeInputs(selection: Selection): Child {
  const { slice_ns, slice_count } = selection.profile;
  const range = selection.range ?? { first: 0, end: slice_count };
  const seconds = (slice: number) => (slice * slice_ns) / 1e9;

  function input(edge: "first" | "end", label: string, min: number, max: number): Child {
    const element = h("input", {
      type: "number",
      "aria-label": label,
      "data-key": edge,
      min: seconds(min),
      max: seconds(max),
      step: seconds(1),
      value: seconds(range[edge]),
    }) as HTMLInputElement;
    element.addEventListener("change", () => {
      const slice = Math.round((element.valueAsNumber * 1e9) / slice_ns);
      const valid = isNaN(slice) ? range[edge] : Math.max(min, Math.min(max, slice));
      element.valueAsNumber = seconds(valid);
      selectRange(selection, { ...range, [edge]: valid });
    });
    return element;
  }

  return [
    input("first", "From, in seconds", 0, range.end - 1),
    "to",
    input("end", "Until, in seconds", range.first + 1, slice_count),
    "s",
  ];
}

export function timeBar(selection: Selection): Child {
  if (selection.profile.slice_count < 2 || !selection.profile.timeline.rows) return null;
  const chart = responsive((width) => {
    const x = timeScale(selection, 0, width);
    return svg(
      "svg.chart",
      { width, height: BARS_HEIGHT + 16, role: "img", "aria-label": "Samples over time" },
      sliceBars(selection, x, BARS_HEIGHT),
      timeAxis(x, BARS_HEIGHT + 10),
      timeBrush(selection, x, 0, BARS_HEIGHT),
    );
  });
  return h(
    selection.range ? "div.time-bar.active" : "div.time-bar",
    { role: "group", "aria-label": "Time range" },
    h(
      "div.time-label",
      {},
      h("strong", {}, selection.range ? "Part of the run" : "Whole run"),
      selection.range
        ? h(
            "button.text",
            { onclick: () => selectRange(selection, null), id: "clear-range" },
            "Show all",
          )
        : h("span", {}, "Drag to filter"),
    ),
    chart,
    h("div.time-inputs", {}, rangeInputs(selection)),
  );
}
