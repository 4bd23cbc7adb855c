// Builds elements. Strings only ever become text nodes or attribute values, never markup.

export type Child = Node | string | null | undefined | false | Child[];

export interface Attributes {
  style?: Record<string, string>;
  onclick?: (event: Event) => void;
  [name: string]: unknown;
}

function append(parent: Element | DocumentFragment, children: Child[]): void {
  for (const child of children) {
    if (Array.isArray(child)) append(parent, child);
    else if (child) parent.append(child);
  }
}

function fill<E extends HTMLElement | SVGElement>(
  element: E,
  classes: string[],
  { style = {}, onclick, ...attributes }: Attributes,
  children: Child[],
): E {
  element.classList.add(...classes.filter(Boolean));
  // The page's security policy forbids style attributes, but not this.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  if (onclick) element.addEventListener("click", onclick);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string" || typeof value === "number" || typeof value === "boolean")
      element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

/** `selector` is a tag with classes, such as "div.card.wide". */
export function h(selector: string, attributes: Attributes = {}, ...children: Child[]) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

export function svg(selector: string, attributes: Attributes = {}, ...children: Child[]) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

export function replace(parent: Element, ...children: Child[]): void {
  const fragment = document.createDocumentFragment();
  append(fragment, children);
  parent.replaceChildren(fragment);
}

/** A box that draws its content once its width is known, and again when that changes. */
export function responsive(draw: (width: number) => Child): HTMLElement {
  const box = h("div.responsive");
  let drawnWidth = 0;
  const observer = new ResizeObserver(() => {
    if (!box.isConnected) observer.disconnect();
    // Drawing changes the height, which an observer may not do from within its own call.
    else requestAnimationFrame(redraw);
  });
  function redraw() {
    if (box.clientWidth === 0 || box.clientWidth === drawnWidth) return;
    drawnWidth = box.clientWidth;
    replace(box, draw(drawnWidth));
  }
  box.addEventListener("shown", () => {
    redraw();
    observer.observe(box);
  });
  return box;
}

/** Draws the responsive boxes of content that has just entered the document. */
export function announceShown(root: Element): void {
  for (const box of root.querySelectorAll(".responsive")) box.dispatchEvent(new Event("shown"));
}
