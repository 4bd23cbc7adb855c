// Lists and boxes that open, and that are still open when the reader comes back.

import { announceShown, Attributes, Child, h, replace } from "../dom";
import * as format from "../format";
import { opened, setOpened } from "../reading_place";

export interface Fold {
  /** Unique within the view. */
  key: string;
  limit: number;
  noun: string;
}

/** Draws the first few items, with a button that opens the list in full. */
export function folded<T>(items: T[], { key, limit, noun }: Fold, draw: (shown: T[]) => Child) {
  const box = h("div.folded");
  const button = h("button.text.fold", { "data-key": `fold=${key}`, onclick: toggle });

  function fill(): void {
    const isOpen = opened(key, 0) > 0;
    const rest = format.plural(items.length - limit, `more ${noun}`);
    button.textContent = isOpen ? "Show fewer" : `Show ${rest}`;
    button.setAttribute("aria-expanded", String(isOpen));
    replace(box, draw(isOpen ? items : items.slice(0, limit)), items.length > limit && button);
  }

  function toggle(): void {
    const opens = opened(key, 0) === 0;
    setOpened(key, Number(opens));
    fill();
    announceShown(box);
    button.focus({ preventScroll: opens });
  }

  fill();
  return box;
}

/** A details element. */
export function disclosure(
  selector: string,
  attributes: Attributes & { key: string; startsOpen: boolean },
  summary: Child,
  ...body: Child[]
): HTMLElement {
  const { key, startsOpen, ...rest } = attributes;
  const box = h(
    selector,
    { ...rest, open: opened(key, Number(startsOpen)) ? "" : null },
    h("summary", { "data-key": `summary=${key}` }, summary),
    body,
  ) as HTMLDetailsElement;
  box.addEventListener("toggle", () => box.isConnected && setOpened(key, Number(box.open)));
  return box;
}
