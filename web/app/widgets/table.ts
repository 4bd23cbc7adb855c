// A sortable table that draws a page of rows at a time.

import { Child, h, replace } from "../dom";
import { count } from "../format";
import { opened, setOpened } from "../reading_place";
import { parameter, remember } from "../route";
import { arrowKeys } from "./keys";
import { withTooltip } from "./tooltip";

export interface Column<Row> {
  key: string;
  title: string;
  help?: string;
  /** "name" takes the free width, "number" is aligned right, "chart" has a fixed width. */
  kind: "name" | "text" | "number" | "chart";
  cell(row: Row): Child;
  sortBy?(row: Row): number | string;
}

export interface TableOptions<Row> {
  /** Unique within the view. */
  key: string;
  /** What a row's figures are of; see figures.ts. */
  name(row: Row): string;
  /** The address parameter that holds the order. Without one the table keeps the given order. */
  sortParameter?: string;
  /** A column's key, with "-" in front for falling order. */
  defaultSort?: string;
  pageSize?: number;
  link?(row: Row): string | null;
  tooltip?(row: Row): Child;
  isCurrent?(row: Row): boolean;
}

function sorted<Row>(rows: Row[], columns: Column<Row>[], order: string): Row[] {
  const column = columns.find(({ key }) => key === order.replace(/^-/, ""));
  if (!column?.sortBy) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a: number | string, b: number | string) => {
    if (typeof a === "string" || typeof b === "string")
      return sign * collator.compare(String(a), String(b));
    // An unknown value goes last in either direction.
    return isNaN(a) || isNaN(b) ? Number(isNaN(a)) - Number(isNaN(b)) : sign * (a - b);
  };
  return rows
    .map((row) => ({ row, value: column.sortBy?.(row) ?? 0 }))
    .sort((a, b) => compare(a.value, b.value))
    .map(({ row }) => row);
}

export function table<Row>(
  rows: Row[],
  columns: Column<Row>[],
  options: TableOptions<Row>,
): HTMLElement {
  const { key, sortParameter, pageSize = 100 } = options;
  const box = h("div.table-box");
  let order = (sortParameter && parameter(sortParameter)) ?? options.defaultSort ?? "";

  function heading(column: Column<Row>): HTMLElement {
    const attributes = { scope: "col", title: column.help };
    if (!sortParameter || !column.sortBy) return h(`th.${column.kind}`, attributes, column.title);
    const [rising, falling] = [column.key, `-${column.key}`];
    const first = column.kind === "name" || column.kind === "text" ? rising : falling;
    const onclick = () => {
      order = order === rising ? falling : order === falling ? rising : first;
      remember({ [sortParameter]: order });
      draw();
      box.querySelector<HTMLElement>("th[aria-sort] button")?.focus();
    };
    const direction = { [rising]: "ascending", [falling]: "descending" }[order];
    return h(
      `th.${column.kind}`,
      { ...attributes, "aria-sort": direction },
      h("button", { onclick, "data-sort": column.key }, column.title),
    );
  }

  function line(row: Row): HTMLElement {
    const link = options.link?.(row);
    const onclick = (event: Event) => {
      if (link && !(event.target as Element).closest("a, button")) location.hash = link;
    };
    const element = h(
      link ? "tr.linked" : "tr",
      { onclick, "data-row": options.name(row), "aria-current": options.isCurrent?.(row) || null },
      columns.map((column) =>
        h(`td.${column.kind}`, { "data-column": column.key }, column.cell(row)),
      ),
    );
    return options.tooltip ? withTooltip(element, () => options.tooltip?.(row)) : element;
  }

  function draw(): HTMLElement[] {
    const shown = opened(key, pageSize);
    const lines = sorted(rows, columns, order).slice(0, shown).map(line);
    const body = h("tbody", {}, lines);
    const opener = (label: string, total: number) => {
      const onclick = () => {
        setOpened(key, total);
        draw()[shown].focus();
      };
      return h("button.text", { onclick }, label);
    };
    arrowKeys(body, lines);
    replace(
      box,
      h("table", {}, h("thead", {}, h("tr", {}, columns.map(heading))), body),
      rows.length > shown &&
        h(
          "div.more",
          {},
          rows.length > 4 * shown && opener("Show more", 4 * shown),
          opener(`Show all ${count(rows.length)}`, Infinity),
        ),
    );
    return lines;
  }

  draw();
  return box;
}
