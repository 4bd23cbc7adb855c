// The building blocks of every page: cards, figures, notices and controls.

import { Child, h } from "../dom";
import { go, parameter } from "../route";
import { Selection } from "../selection";

export interface CardOptions {
  /** Columns, of twelve. */
  span?: number;
  hint?: string;
  aside?: Child;
  id?: string;
  /** What its figures are of; see figures.ts. */
  row?: string;
}

export function card(title: string, options: CardOptions, ...body: Child[]): HTMLElement {
  return h(
    "section.card",
    { id: options.id, "data-row": options.row, style: { "--span": String(options.span ?? 12) } },
    h(
      "header",
      {},
      h("div", {}, h("h2", {}, title), options.hint && h("p.hint", {}, options.hint)),
      options.aside && h("div.aside", {}, options.aside),
    ),
    body,
  );
}

export function grid(...cards: Child[]): HTMLElement {
  return h("div.grid", {}, cards);
}

export function stat(label: string, value: Child, detail?: Child): HTMLElement {
  return h(
    "div.stat",
    {},
    h("div.stat-label", {}, label),
    h("div.stat-value", {}, value),
    detail && h("div.stat-detail", {}, detail),
  );
}

export function facts(rows: [string, Child][]): HTMLElement {
  return h(
    "dl.facts",
    {},
    rows.map(([name, value]) => !!value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function badge(text: string, kind = ""): HTMLElement {
  return h(`span.badge.${kind}`, {}, text);
}

/** Marks what cannot follow the selected range. */
export function wholeRunBadge(selection: Selection, isNeeded = selection.range !== null): Child {
  return isNeeded && badge(selection.wholeName(), "whole-run");
}

export function notice(...content: Child[]): HTMLElement {
  return h("div.notice", { role: "note" }, h("div", {}, content));
}

export function empty(title: string, ...detail: Child[]): HTMLElement {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, detail));
}

export type Choice = [value: string, label: string];

/** The choice that the address names, or else the first. */
export function chosen(name: string, choices: Choice[]): string {
  return (choices.find(([value]) => value === parameter(name)) ?? choices[0])[0];
}

export function segmented(name: string, label: string, choices: Choice[]): HTMLElement {
  const current = chosen(name, choices);
  const button = ([value, text]: Choice) =>
    h(
      "button",
      {
        "aria-pressed": value === current,
        "data-key": `${name}=${value}`,
        onclick: () => go({ [name]: value }),
      },
      text,
    );
  return h("div.segmented", { role: "group", "aria-label": label }, choices.map(button));
}

export function dropdown(name: string, label: string, choices: Choice[]): HTMLElement {
  const select = h(
    "select",
    { "aria-label": label, "data-key": name },
    choices.map(([value, text]) => h("option", { value }, text)),
  ) as HTMLSelectElement;
  select.value = chosen(name, choices);
  select.addEventListener("change", () => go({ [name]: select.value }));
  return select;
}
