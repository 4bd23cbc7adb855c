// A heat map of labelled rows. It stays light with thousands of cells, since a row has one handler.

import { Child, svg } from "../dom";
import * as format from "../format";
import { showTooltipAt, hideTooltip, withTooltip } from "../widgets/tooltip";
import { arrowKeys } from "../widgets/keys";

export interface HeatCell {
  column: number;
  colour: string;
  opacity: number;
}

export interface HeatRow {
  label: string;
  cells: HeatCell[];
  /** For one cell, or with null for the row as a whole. */
  tooltip(column: number | null): Child;
}

export interface HeatLayout {
  width: number;
  labelWidth: number;
  columns: number;
  rowHeight: number;
}

const MIN_LABEL_HEIGHT = 14;

function heatRow(row: HeatRow, index: number, layout: HeatLayout) {
  const { labelWidth, rowHeight } = layout;
  const step = (layout.width - labelWidth) / layout.columns;
  const gap = rowHeight >= 8 ? 1.5 : 0;
  const box = { y: index * rowHeight, height: rowHeight - gap };
  const well = svg("rect.well", { ...box, x: labelWidth, width: step * layout.columns - gap });
  const isLabelled = index % Math.ceil(MIN_LABEL_HEIGHT / rowHeight) === 0;
  const element = svg(
    "g.cell",
    { role: "img", "aria-label": row.label },
    well,
    isLabelled &&
      svg(
        "text.end",
        { x: labelWidth - 10, y: box.y + box.height / 2 },
        format.middleEllipsis(row.label, Math.floor((labelWidth - 10) / 6.2)),
      ),
    row.cells.map(({ column, colour, opacity }) =>
      svg("rect", {
        ...box,
        x: labelWidth + column * step,
        width: step - gap,
        opacity,
        style: { fill: colour },
      }),
    ),
  );
  withTooltip(element, () => row.tooltip(null));
  element.addEventListener("pointermove", ({ clientX, clientY }) => {
    const column = Math.floor((clientX - well.getBoundingClientRect().left) / step);
    const isInside = column >= 0 && column < layout.columns;
    showTooltipAt(element, row.tooltip(isInside ? column : null), clientX, clientY);
  });
  element.addEventListener("pointerleave", hideTooltip);
  return element;
}

export function heatRows(title: string, rows: HeatRow[], layout: HeatLayout): Child {
  const items = rows.map((row, i) => heatRow(row, i, layout));
  const size = { width: layout.width, height: rows.length * layout.rowHeight };
  const chart = svg("svg.chart", { ...size, role: "group", "aria-label": title }, items);
  arrowKeys(chart, items);
  return chart;
}

/** Rows shrink so that a few hundred still fit a screen. */
export function rowHeightFor(rows: number): number {
  return Math.max(2, Math.min(24, Math.floor(440 / rows)));
}
