// A box that narrows a list as the reader types.

import { h } from "../dom";
import { parameter, remember } from "../route";

function hasPhrase(text: string, phrase: string): boolean {
  return ` ${text.replace(/\s+/g, " ")} `.includes(` ${phrase} `);
}

/** The items that hold every word of the present search. Where some hold its several words whole
 * and in order, only those: "rank 2" is then not every rank with a 2 in its thread's id. */
export function searched<T>(items: T[], textOf: (item: T) => string): T[] {
  const words = (parameter("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return items;
  const found = items
    .map((item) => ({ item, text: textOf(item).toLowerCase() }))
    .filter(({ text }) => words.every((word) => text.includes(word)));
  const exact = found.filter(({ text }) => words.length > 1 && hasPhrase(text, words.join(" ")));
  return (exact.length ? exact : found).map(({ item }) => item);
}

export function searchBox(label: string, onChange: () => void): HTMLElement {
  const input = h("input.search", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    "data-key": "search",
    spellcheck: false,
    value: parameter("q"),
  }) as HTMLInputElement;
  input.addEventListener("input", () => {
    remember({ q: input.value });
    onChange();
  });
  return input;
}
