// One source file, with heat in its gutter and every counter of a line at hand.

import { stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { grammarFor, highlight } from "../highlight";
import { COSTS } from "../palette";
import { SourcePart } from "../profile";
import { linkTo } from "../route";
import { Selection } from "../selection";
import { costliestFirst, greatest, groupBy, noSums, Sums, total } from "../sums";
import { counterPanel } from "../widgets/counters";
import { bytesFigure, shareFigure } from "../widgets/figures";
import { arrowKeys } from "../widgets/keys";
import { notice } from "../widgets/layout";
import { siteAddress } from "../widgets/links";
import { withTooltip } from "../widgets/tooltip";
import { Metric } from "./source_metric";

/** Beyond this many, a line's sites are a link to the table of them. */
const MAX_SITES = 4;

/** Lines to a block, which the browser lays out only once it comes into view. */
const BLOCK_LINES = 200;

export interface Listing {
  element: Child;
  /** Makes a line of source the current one. */
  mark(line: number, scrollsToIt: boolean): void;
}

/** Marks the rows of a line, and unmarks the others. */
export function markRows(listing: HTMLElement, line: number, scrollsToIt: boolean): void {
  for (const row of listing.querySelectorAll("[aria-current]")) row.removeAttribute("aria-current");
  const rows = [...listing.querySelectorAll(`[data-line="${line}"]`)];
  for (const row of rows) row.setAttribute("aria-current", "true");
  if (scrollsToIt)
    (rows.find((row) => row.matches(".counted")) ?? rows[0])?.scrollIntoView({ block: "center" });
}

function siteList(selection: Selection, title: string, rows: Sums[]): Child {
  const { cost } = total(rows);
  const row = (sums: Sums) =>
    h(
      "div.bar-row",
      { "data-row": `of-site:${sums.site}` },
      h("span.code", {}, selection.profile.sites[sums.site].name),
      stackedBar(COSTS, sums, cost),
      h("span.value", {}, shareFigure("share_of_line", sums.cost / cost)),
    );
  const top = rows.sort(costliestFirst).slice(0, MAX_SITES);
  return cost > 0 && h("div.tip-sites", {}, h("h3", {}, title), top.map(row));
}

/** What the profile knows of each line of one file, by line number. */
class Annotations {
  private readonly lines: Map<number, number[]>;
  private readonly sites: Map<number, number[]>;
  /** By the index of a line: the weight of each site there. */
  private readonly uses: Map<number, Sums[]>;

  constructor(
    private readonly selection: Selection,
    private readonly file: number,
  ) {
    const byNumber = (points: { file: number | null; line: number }[]) =>
      groupBy(
        [...points.keys()].filter((i) => points[i].file === file && points[i].line > 0),
        (i) => points[i].line,
      );
    this.lines = byNumber(selection.profile.lines);
    this.sites = byNumber(selection.profile.sites);
    const uses = selection.sumBy(selection.tables.uses, ["line", "site"]);
    this.uses = groupBy(uses, ({ line }) => line);
  }

  numbers(): number[] {
    return [...new Set([...this.lines.keys(), ...this.sites.keys()])].sort((a, b) => a - b);
  }

  sums(number: number): Sums {
    const rows = this.lines.get(number)?.map(this.selection.line) ?? [noSums()];
    return rows.length === 1 ? rows[0] : total(rows);
  }

  functionAt(number: number): string {
    const { lines, sites } = this.selection.profile;
    const point =
      lines[this.lines.get(number)?.[0] ?? -1] ?? sites[this.sites.get(number)?.[0] ?? -1];
    return point?.function ?? "";
  }

  /** A row for each site that the line uses. */
  private usedSites(number: number): Sums[] {
    const rows = (this.lines.get(number) ?? []).flatMap((line) => this.uses.get(line) ?? []);
    return [...groupBy(rows, ({ site }) => site)].map(([site, group]) =>
      Object.assign(total(group), { site }),
    );
  }

  private siteChip(index: number): HTMLElement {
    const { bytes, kind, variable } = this.selection.profile.sites[index];
    return h(
      "a.chip",
      { href: siteAddress(index), "data-row": `site:${index}` },
      kind === "global" ? "declares " : "allocates ",
      variable && `${variable}, `,
      bytesFigure("bytes", bytes),
      " →",
    );
  }

  chips(number: number): HTMLElement[] {
    const touched = this.sums(number).first_touch_bytes;
    const sites = this.sites.get(number) ?? [];
    const used = this.usedSites(number).length;
    const name = `${format.baseName(this.selection.profile.files[this.file])}:${number}`;
    const tableChip = (text: string, changes: Record<string, string>) =>
      h("a.chip", { href: linkTo("allocations", changes) }, `${text} →`);
    const chips = [
      ...(sites.length > MAX_SITES
        ? [tableChip(`allocates ${sites.length} sites`, { q: name })]
        : sites.map((index) => this.siteChip(index))),
      used > MAX_SITES && tableChip(`uses ${used} sites`, { uses: `${this.file}:${number}` }),
      touched > 0 &&
        h("span.chip", {}, "first touches ", bytesFigure("first_touch_bytes", touched)),
    ];
    return chips.filter((chip) => chip !== false);
  }

  tooltip(number: number): Child {
    const { selection } = this;
    const sums = this.sums(number);
    const allocated = (this.sites.get(number) ?? []).map(selection.site);
    const name = `${format.baseName(selection.profile.files[this.file])}:${number}`;
    return [
      h("div.tooltip-title", {}, name, h("span.context", {}, this.functionAt(number))),
      (sums.samples > 0 || sums.first_touch_bytes > 0) && counterPanel(selection, sums),
      siteList(selection, "Uses memory from", this.usedSites(number)),
      allocated.length > 0 && [
        h("div.tooltip-title.again", {}, "Accesses to what it allocates"),
        total(allocated).samples
          ? h("div", { "data-row": "allocated" }, counterPanel(selection, total(allocated)))
          : h("p.hint", {}, "None was sampled."),
      ],
    ];
  }
}

function problemNotice(source: SourcePart | null): Child {
  if (source?.is_newer)
    return notice("This file is newer than the binary, so its lines may have moved.");
  if (source?.text) return null;
  return notice(
    h("strong", {}, "No source: "),
    source?.problem ??
      "to stay small, this page leaves out its lesser files. numaprof view has them all.",
  );
}

export function sourceListing(
  selection: Selection,
  metric: Metric,
  file: number,
  source: SourcePart | null,
  choose: (line: number) => void,
): Listing {
  const annotations = new Annotations(selection, file);
  const known = new Set(annotations.numbers());
  const text = source?.text?.replace(/\r\n/g, "\n").replace(/\n$/, "");
  const path = selection.profile.files[file];
  const code = highlight(text ?? "", grammarFor(path));
  const length = text ? text.split("\n").length : 0;
  const most = greatest([...known].map((number) => metric.of(annotations.sums(number))));
  const stops: HTMLElement[] = [];

  function row(number: number): HTMLElement {
    const sums = annotations.sums(number);
    const chips = known.has(number) ? annotations.chips(number) : [];
    const isCounted = sums.samples > 0 || chips.length > 0;
    const element = h(
      isCounted ? "div.row.counted" : "div.row",
      {
        "data-line": number,
        "data-row": isCounted ? `line:${path}:${number}` : null,
        style: isCounted ? metric.tint(sums, most) : {},
      },
      isCounted ? metric.gutter(sums, most) : h("span.gutter"),
      h("span.line-number", {}, String(number)),
      number <= length
        ? h("code", {}, code(number - 1))
        : h("span.context", {}, annotations.functionAt(number)),
      chips,
    );
    if (isCounted) stops.push(withTooltip(element, () => annotations.tooltip(number)));
    return element;
  }

  // Lines that the text lacks still get a row, so that their counters are never lost.
  const numbers = [
    ...Array.from({ length }, (_, i) => i + 1),
    ...[...known].filter((n) => n > length),
  ];
  const blocks = [...groupBy(numbers, (number) => Math.floor(number / BLOCK_LINES)).values()].map(
    (block) =>
      h(
        length > 5 * BLOCK_LINES ? "div.lazy" : "div",
        { style: { "--rows": String(block.length) } },
        block.map(row),
      ),
  );
  const onclick = ({ target }: Event) => {
    const line = (target as Element).closest<HTMLElement>("a, .row")?.dataset.line;
    if (line) choose(Number(line));
  };
  const listing = h(
    "div.listing.scroller",
    { id: "listing", "data-key": `file=${file}`, onclick },
    h("div", {}, blocks),
  );
  arrowKeys(listing, stops);
  return {
    element: [problemNotice(source), listing],
    mark: (line, scrollsToIt) => markRows(listing, line, scrollsToIt),
  };
}
