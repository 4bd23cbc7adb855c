// Where the reader is within a view: the scroll positions, the focus and what has been opened.
// The address does not hold these, so they are kept here for when the reader comes back.

import { addressKey, subjectOf } from "./route";

interface Place {
  top: number;
  /** By each scroller's data-key. */
  scrollers: Map<string, number>;
  focusKey: string | null;
  /** The index of each child on the way from the root to the focused element. */
  focusPath: number[];
  opened: Map<string, number>;
  revealed: string | null;
}

/** Whether the reader has come back to a view, has changed its settings, or is new to it. */
type Arrival = "back" | "same" | "new";

const places = new Map<string, Place>();
let place: Place = {
  top: 0,
  scrollers: new Map(),
  focusKey: null,
  focusPath: [],
  opened: new Map(),
  revealed: null,
};
let subject = "";
let arrival: Arrival = "new";
let expectsReturn = false;

history.scrollRestoration = "manual";

/** How far a list or a box is open. */
export function opened(key: string, otherwise: number): number {
  return place.opened.get(key) ?? otherwise;
}

export function setOpened(key: string, value: number): void {
  place.opened.set(key, value);
}

/** Makes the link that is being followed return as the back button does. */
export function expectReturn(): void {
  expectsReturn = true;
}

function keyOf(element: Element | null): string | null {
  return element?.getAttribute("data-key") ?? element?.getAttribute("data-row") ?? null;
}

function pathTo(root: Element, element: Element | null): number[] {
  if (element === root || !element?.parentElement || !root.contains(element)) return [];
  const { parentElement } = element;
  return [...pathTo(root, parentElement), [...parentElement.children].indexOf(element)];
}

/** Notes the place in the view that `root` still shows, whose address was `hash`. */
export function leave(root: Element, hash: string): void {
  const scrollers = [...root.querySelectorAll(".scroller")];
  place = {
    top: scrollY,
    scrollers: new Map(scrollers.map((scroller) => [keyOf(scroller) ?? "", scroller.scrollTop])),
    focusKey: keyOf(document.activeElement),
    focusPath: pathTo(root, document.activeElement),
    opened: place.opened,
    revealed: keyOf(root.querySelector("[data-reveal]")),
  };
  places.set(addressKey(hash), place);
  subject = subjectOf(hash);
}

/** Chooses the place in the view of the present address, before that is drawn. */
export function arrive(): void {
  const wasVisited = history.state !== null || expectsReturn;
  const earlier = wasVisited ? places.get(addressKey(location.hash)) : undefined;
  arrival = earlier ? "back" : subject === subjectOf(location.hash) ? "same" : "new";
  const start = earlier ?? place;
  place = { ...start, opened: new Map(arrival === "new" ? [] : start.opened) };
  expectsReturn = false;
  history.replaceState("visited", "");
}

/** Of several marked rows, the sampled ones are what the reader is after.
 * Without a mark, as in code without source, it is the costliest row. */
function revealCurrent(scroller: Element): void {
  const current =
    scroller.querySelector(".counted[aria-current]") ??
    scroller.querySelector("[aria-current]") ??
    scroller.querySelector("[data-costliest]");
  if (!current) return;
  const top = current.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  if (top < 0 || top > scroller.clientHeight - 40)
    scroller.scrollTop += top - scroller.clientHeight / 3;
}

function restoreFocus(root: Element): void {
  const keyed = [...root.querySelectorAll("[data-key], [data-row]")];
  const atPath = place.focusPath.reduce<Element | undefined>((at, i) => at?.children[i], root);
  const candidates = [
    ...keyed.filter((element) => keyOf(element) === place.focusKey),
    arrival !== "new" && place.focusKey === null && atPath,
    root.querySelector(".listing [aria-current]"),
    root.querySelector("main"),
  ];
  for (const candidate of candidates) {
    if (candidate) (candidate as HTMLElement).focus({ preventScroll: true });
    if (document.activeElement === candidate) return;
  }
}

/** Goes to the chosen place, once `root` shows the view. */
export function settle(root: Element): void {
  for (const scroller of root.querySelectorAll(".scroller")) {
    const top = place.scrollers.get(keyOf(scroller) ?? "");
    scroller.scrollTop = top ?? 0;
    if (top === undefined || arrival === "new") revealCurrent(scroller);
  }
  scrollTo({ top: arrival === "new" ? 0 : place.top });
  restoreFocus(root);

  const opening = root.querySelector<HTMLElement>("[data-reveal]");
  if (opening && keyOf(opening) !== place.revealed) {
    opening.focus({ preventScroll: true });
    opening.scrollIntoView({ block: "nearest" });
  }
}
