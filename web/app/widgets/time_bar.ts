// The strip above every page that shows the run and selects a stretch of it.

import { selectRange, sliceBars, timeAxis, timeBrush, timeScale } from "../charts/time";
import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { Selection, sliceRange } from "../selection";

const BARS_HEIGHT = 26;

function secondsInput(label: string, key: string, seconds: number): HTMLInputElement {
  const attributes = { type: "number", min: 0, step: "any", "aria-label": label, "data-key": key };
  return h("input", { ...attributes, value: seconds }) as HTMLInputElement;
}

/** The way to select a range without a pointer. Nothing changes until both ends are confirmed. */
function rangeForm(selection: Selection): Child {
  const { profile } = selection;
  const { first, end } = selection.range ?? { first: 0, end: profile.slice_count };
  const from = secondsInput("From, in seconds", "first", (first * profile.slice_ns) / 1e9);
  const until = secondsInput("Until, in seconds", "end", (end * profile.slice_ns) / 1e9);
  const apply = h("button.button", { type: "submit", "data-key": "apply" }, "Apply");
  const form = h("form.time-inputs", {}, from, "to", until, "s", apply);

  function problem(): string {
    if (from.valueAsNumber * 1e9 >= profile.duration_ns)
      return `The run ends at ${format.instant(profile.duration_ns)}.`;
    return from.valueAsNumber >= until.valueAsNumber ? "The start must come before the end." : "";
  }

  form.addEventListener("input", () => from.setCustomValidity(problem()));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    selectRange(selection, sliceRange(profile, from.valueAsNumber, until.valueAsNumber));
  });
  return form;
}

export function timeBar(selection: Selection): Child {
  const { profile, range } = selection;
  if (profile.slice_count < 2 || !profile.timeline.rows) return null;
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
  // The hint shares the button's key, so that the focus has somewhere to stay when the button goes.
  const onclick = () => selectRange(selection, null);
  const control = range
    ? h("button.text", { onclick, id: "clear-range", "data-key": "range" }, "Show all")
    : h("span", { tabindex: -1, "data-key": "range" }, "Drag to filter");
  return h(
    range ? "div.time-bar.active" : "div.time-bar",
    { role: "group", "aria-label": "Time range" },
    h(
      "div.time-label",
      {},
      h("strong", {}, range ? "Part of the run" : selection.wholeName()),
      control,
    ),
    chart,
    rangeForm(selection),
  );
}
