// Arrow keys within a group of elements, which is then a single stop for the Tab key.

type Focusable = HTMLElement | SVGElement;

/** With `columns`, the items form a grid, row by row. */
export function arrowKeys(container: Focusable, items: Focusable[], columns = 1): void {
  const steps: Record<string, number> = {
    ArrowDown: columns,
    ArrowUp: -columns,
    j: columns,
    k: -columns,
    Home: -items.length,
    End: items.length,
    ...(container instanceof SVGElement || columns > 1 ? { ArrowRight: 1, ArrowLeft: -1 } : {}),
  };
  let current = Math.max(
    0,
    items.findIndex((item) => item.hasAttribute("aria-current")),
  );
  items.forEach((item, i) => item.setAttribute("tabindex", i === current ? "0" : "-1"));

  const target: GlobalEventHandlers = container;
  container.addEventListener("focusin", (event) => {
    const focused = items.indexOf(event.target as Focusable);
    if (focused < 0) return;
    items[current].setAttribute("tabindex", "-1");
    items[(current = focused)].setAttribute("tabindex", "0");
  });
  target.addEventListener("keydown", (event) => {
    if (event.target !== items[current] || event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.key === "Enter" && !(event.target instanceof HTMLAnchorElement))
      items[current].dispatchEvent(new MouseEvent("click", { bubbles: true }));
    else if (event.key in steps)
      items[Math.max(0, Math.min(items.length - 1, current + steps[event.key]))].focus();
    else return;
    event.preventDefault();
  });
}
