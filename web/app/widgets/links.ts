// Links to lines of source, allocation sites and threads.

import { Attributes, Child, h } from "../dom";
import { SourcePoint } from "../profile";
import { Changes, linkHere, linkTo, pageName, parameter } from "../route";
import { Selection } from "../selection";

export function sourceAddress({ file, line }: SourcePoint): string | null {
  return file === null || !line ? null : linkTo("source", { file, line });
}

/** Code without line information opens as its function. */
export function lineAddress(selection: Selection, index: number): string {
  const line = selection.profile.lines[index];
  return sourceAddress(line) ?? linkTo("source", { function: line.routine });
}

/** With null, the table of sites. Between the table and a site, its search and order go along. */
export function siteAddress(site: number | null): string {
  const kept = pageName() === "allocations" ? ["q", "sort", "uses"] : [];
  const state = Object.fromEntries(kept.map((name) => [name, parameter(name)]));
  return linkTo("allocations", { ...state, site });
}

/** A link to this page as it is at the click, since typing and sorting change the address. */
export function hereLink(changes: Changes, attributes: Attributes, ...content: Child[]) {
  const onclick = (event: Event) =>
    (event.currentTarget as Element).setAttribute("href", linkHere(changes));
  return h("a", { ...attributes, href: linkHere(changes), onclick }, content);
}

export function codeLink(text: string, href: string | null): HTMLElement {
  return href ? h("a.code", { href }, text) : h("span.code", {}, text);
}

type Named = Pick<SourcePoint, "name" | "function">;

/** `Grid::sweep` for `app::solver::Grid::sweep`, since a narrow column would cut off the end. */
function withoutNamespaces(name: string): string {
  return name.replace(/^(\w+::)+(?=\w+::[^:]+$)/, "");
}

/** In a quieter voice, and only where the name does not tell it already. */
export function functionOf(point: Named): Child {
  const isNew = point.function && point.name.split("+")[0] !== point.function;
  const title = point.function ?? "";
  return isNew && h("span.context", { title }, withoutNamespaces(title));
}

/** For a table, whose row takes the focus in place of the link. */
export function named(point: Named, href: string | null): Child {
  const link = codeLink(point.name, href);
  if (href) link.tabIndex = -1;
  return [link, functionOf(point)];
}
