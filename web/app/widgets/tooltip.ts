// The one tooltip, which follows the pointer or stands beside the focused element.

import { Child, h, replace } from "../dom";

const GAP = 14;
const box = h("div.tooltip", { role: "tooltip", id: "tooltip", hidden: "" });
let owner: Element | null = null;
let usesKeyboard = false;

export function installTooltip(): void {
  document.body.append(box);
  document.addEventListener("pointerdown", () => (usesKeyboard = false));
  document.addEventListener("keydown", ({ key }) => {
    usesKeyboard = true;
    if (key === "Escape") hideTooltip();
  });
}

export function hideTooltip(): void {
  box.hidden = true;
  owner?.removeAttribute("aria-describedby");
  owner = null;
}

function place(x: number, top: number, bottom: number): void {
  const { width, height } = box.getBoundingClientRect();
  const left = x + GAP + width < innerWidth ? x + GAP : x - GAP - width;
  const y = bottom + GAP + height < innerHeight ? bottom + GAP : top - GAP - height;
  box.style.left = `${Math.max(4, left)}px`;
  box.style.top = `${Math.max(4, y)}px`;
}

function show(element: Element, content: Child): boolean {
  hideTooltip();
  if (!content) return false;
  owner = element;
  element.setAttribute("aria-describedby", box.id);
  replace(box, content);
  box.hidden = false;
  return true;
}

export function showTooltipAt(element: Element, content: Child, x: number, y: number): void {
  if (show(element, content)) place(x, y, y);
}

export function showTooltipBeside(element: Element, content: Child): void {
  if (!show(element, content)) return;
  const { left, width, top, bottom } = element.getBoundingClientRect();
  place(left + Math.min(width / 2, 280), top + GAP / 2, bottom - GAP / 2);
}

/** Shows `content` while the element is under the pointer, or has the keyboard's focus. */
export function withTooltip<E extends HTMLElement | SVGElement>(
  element: E,
  content: () => Child,
): E {
  const target: GlobalEventHandlers = element;
  target.addEventListener("pointermove", ({ clientX, clientY }) => {
    if (owner === element || show(element, content())) place(clientX, clientY, clientY);
  });
  target.addEventListener("focus", () =>
    // By the next frame the browser has scrolled the element into view.
    requestAnimationFrame(() => {
      if (usesKeyboard && document.activeElement === element) showTooltipBeside(element, content());
    }),
  );
  for (const type of ["pointerleave", "blur"])
    target.addEventListener(type, () => owner === element && hideTooltip());
  return element;
}

export function tip(title: string, ...rows: ([string, Child] | false)[]): Child {
  return [
    h("div.tooltip-title", {}, title),
    h(
      "dl.figures",
      {},
      rows.map((row) => row && [h("dt", {}, row[0]), h("dd", {}, row[1])]),
    ),
  ];
}
