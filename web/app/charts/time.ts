// The time axis, and the brush that selects a range on it.

import { brushX, D3BrushEvent } from "d3-brush";
import { ScaleLinear, scaleLinear } from "d3-scale";
import * as d3 from "d3-selection";

import { Child, svg } from "../dom";
import * as format from "../format";
import { PLACES } from "../palette";
import { go } from "../route";
import { Selection } from "../selection";
import { greatest, SliceRange, sumBy } from "../sums";

export type TimeScale = ScaleLinear<number, number>;

export function timeScale({ profile }: Selection, left: number, right: number): TimeScale {
  return scaleLinear()
    .domain([0, Math.max(1, profile.duration_ns)])
    .range([left, right])
    .clamp(true);
}

export function selectRange({ profile }: Selection, range: SliceRange | null): void {
  const seconds = (slice: number) => (slice * profile.slice_ns) / 1e9;
  go({ from: range && seconds(range.first), to: range && seconds(range.end) });
}

export function timeAxis(x: TimeScale, y: number): Child {
  const [left, right] = x.range();
  return x.ticks(Math.max(2, (right - left) / 110)).map((ns) => {
    const anchor = x(ns) < left + 20 ? "" : x(ns) > right - 24 ? "end" : "middle";
    return svg(`text.${anchor}`, { x: x(ns), y }, format.duration(ns));
  });
}

/** The samples of each slice, stacked by place. */
export function sliceBars(selection: Selection, x: TimeScale, height: number): Child {
  const { profile, range } = selection;
  const slices = sumBy(profile.timeline, ["slice"], null);
  const ends = (slice: number) => [slice, slice + 1].map((edge) => x(edge * profile.slice_ns));
  const most = greatest(slices.map(({ samples }) => samples));

  return slices.map((sums) => {
    const [left, right] = ends(sums.slice);
    const isOutside = range && (sums.slice < range.first || sums.slice >= range.end);
    let y = height;
    return svg(
      "g",
      { opacity: isOutside ? 0.25 : 1 },
      PLACES.filter((place) => place.of(sums) > 0).map((place) => {
        const part = (height * place.of(sums)) / most;
        const width = Math.max(0.5, right - left - 1);
        return svg("rect", {
          x: left,
          y: (y -= part),
          width,
          height: part,
          style: { fill: place.colour },
        });
      }),
    );
  });
}

/** Dragging selects whole slices, and a click selects the whole run again. */
export function timeBrush(selection: Selection, x: TimeScale, top: number, bottom: number): Child {
  const { profile, range } = selection;
  const [left, right] = x.range();
  const layer = svg("g.brush") as SVGGElement;
  const brush = brushX().extent([
    [left, top],
    [right, bottom],
  ]);

  const group = d3.select(layer).call(brush);
  if (range)
    brush.move(group, [x(range.first * profile.slice_ns), x(range.end * profile.slice_ns)]);
  brush.on("end", () => {
    const pixels = (d3.event as D3BrushEvent<unknown>).selection as [number, number] | null;
    if (!pixels) return selectRange(selection, null);
    const [from, to] = pixels.map((pixel) => x.invert(pixel) / profile.slice_ns);
    const first = Math.min(Math.round(from), profile.slice_count - 1);
    const end = pixels[1] >= right ? profile.slice_count : Math.max(first + 1, Math.round(to));
    selectRange(selection, { first, end });
  });
  return layer;
}
