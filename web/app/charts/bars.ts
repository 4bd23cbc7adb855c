// Stacked bars and their legends.

import { Child, h } from "../dom";
import * as format from "../format";
import { Category } from "../palette";
import { Sums } from "../sums";
import { figure, shareFigure } from "../widgets/figures";

export function swatch(colour: string): HTMLElement {
  return h("i.swatch", { style: { background: colour } });
}

export function legend(items: { label: string; colour: string }[]): HTMLElement {
  return h(
    "div.legend",
    {},
    items.map(({ label, colour }) => h("span", {}, swatch(colour), label)),
  );
}

export function present(categories: Category[], sums: Sums): Category[] {
  return categories.filter((category) => category.of(sums) > 0);
}

function sumOf(categories: Category[], sums: Sums): number {
  return categories.reduce((sum, category) => sum + category.of(sums), 0);
}

/** `full` is the value that fills the bar; by default, the sum of the categories. */
export function stackedBar(categories: Category[], sums: Sums, full?: number): HTMLElement {
  const sum = sumOf(categories, sums);
  const shown = present(categories, sums);
  const words = shown.map(({ label }, i) => `${label} ${format.percent(shown[i].of(sums) / sum)}`);
  return h(
    "div.bar",
    { role: "img", "aria-label": words.join(", ") || "none" },
    shown.map((category) =>
      h("i", {
        style: {
          width: `${(100 * category.of(sums)) / (full ?? sum)}%`,
          background: category.colour,
        },
      }),
    ),
  );
}

export function meter(share: number, colour = "var(--shade-4)"): HTMLElement {
  const width = `${100 * Math.min(1, share || 0)}%`;
  return h("div.bar", { "aria-hidden": true }, h("i", { style: { width, background: colour } }));
}

/** A bar with the value and the share of each category below it. */
export function breakdown(
  title: string,
  categories: Category[],
  sums: Sums,
  formatValue = format.count,
): Child {
  const sum = sumOf(categories, sums);
  const row = ({ name, label, colour, of }: Category) =>
    h(
      "div.breakdown-row",
      {},
      h("span", {}, swatch(colour), label),
      h("span.value", {}, figure(name, of(sums), formatValue(of(sums)))),
      h("span.share", {}, shareFigure(`${name}_part`, of(sums) / sum)),
    );
  return (
    sum > 0 &&
    h(
      "div.breakdown",
      {},
      h("h3", {}, title),
      stackedBar(categories, sums),
      present(categories, sums).map(row),
    )
  );
}
