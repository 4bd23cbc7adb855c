// Links to lines of source, allocation sites and threads.

import { Child, h } from "../dom";
import { SourcePoint } from "../profile";
import { linkTo } from "../route";
import { Selection } from "../selection";

export function sourceAddress({ file, line }: SourcePoint): string | null {
  return file === null || !line ? null : linkTo("source", { file, line });
}

/** Code without line information opens as its function. */
export function lineAddress(selection: Selection, index: number): string {
  const line = selection.profile.lines[index];
  return sourceAddress(line) ?? linkTo("source", { function: line.routine });
}

export function siteAddress(site: number): string {
  return linkTo("allocations", { site });
}

export function codeLink(text: string, href: string | null): HTMLElement {
  return href ? h("a.code", { href }, text) : h("span.code", {}, text);
}

type Named = Pick<SourcePoint, "name" | "function">;

/** In a quieter voice, and only where the name does not tell it already. */
export function functionOf(point: Named): Child {
  const isNew = point.function && point.name.split("+")[0] !== point.function;
  return isNew && h("span.context", {}, point.function);
}

/** For a table, whose row takes the focus in place of the link. */
export function named(point: Named, href: string | null): Child {
  const link = codeLink(point.name, href);
  if (href) link.tabIndex = -1;
  return [link, functionOf(point)];
}
