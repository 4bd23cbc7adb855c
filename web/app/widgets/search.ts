// A box that narrows a list as the reader types.

import { h } from "../dom";
import { parameter, remember } from "../route";

/** Whether a text holds every word of the present search. */
export function searchMatcher(): (text: string) => boolean {
  const words = (parameter("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

export function searchBox(label: string, onChange: () => void): HTMLElement {
  const input = h("input.search", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    spellcheck: false,
    value: parameter("q"),
  }) as HTMLInputElement;
  input.addEventListener("input", () => {
    remember({ q: input.value });
    onChange();
  });
  return input;
}
