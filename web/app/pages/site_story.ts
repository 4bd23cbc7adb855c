// The three steps of a site's story, each with its lines of source.

import { stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { grammarFor, highlight } from "../highlight";
import { COSTS } from "../palette";
import { loadPart } from "../parts";
import { SitePart, SiteTables, SourcePart, SourcePoint } from "../profile";
import { Narrowed, Selection, UNKNOWN_NODE } from "../selection";
import { costliestFirst, groupBy, remoteShare, Sums, total } from "../sums";
import { wholeRunBadge } from "../widgets/findings";
import { card } from "../widgets/layout";
import { codeLink, functionOf, lineAddress, sourceAddress } from "../widgets/links";

const MAX_LINES = 4;

async function quote(selection: Selection, { file, line }: SourcePoint): Promise<Child> {
  if (file === null || !line) return null;
  const text = (await loadPart<SourcePart>(`source/${file}`))?.text?.split("\n")[line - 1]?.trim();
  const path = selection.profile.files[file];
  // Without its indentation, a line of fixed-form Fortran could pass for a comment.
  const grammar = grammarFor(path.replace(/\.(f|for|ftn|f77)$/i, ".f90"));
  return text && h("pre.code", {}, highlight(text, grammar)(0));
}

async function entry(
  selection: Selection,
  point: SourcePoint,
  href: string | null,
  ...detail: Child[]
) {
  return h(
    "div.story-entry",
    {},
    h("div.story-line", {}, codeLink(point.name, href), functionOf(point)),
    await quote(selection, point),
    detail,
  );
}

function lineEntry(selection: Selection, line: number, ...detail: Child[]) {
  return entry(selection, selection.profile.lines[line], lineAddress(selection, line), ...detail);
}

function more(rows: unknown[]): Child {
  return (
    rows.length > MAX_LINES &&
    h("p.hint", {}, `and ${format.plural(rows.length - MAX_LINES, "more line")}`)
  );
}

function allocated(selection: Selection, index: number, part: SitePart | null): Promise<Child> {
  const site = selection.profile.sites[index];
  const blocks = site.allocations ? ` in ${format.plural(site.allocations, "block")}` : "";
  const call = site.allocator ? `, by ${site.allocator}` : "";
  return entry(
    selection,
    site,
    sourceAddress(site),
    site.bytes > 0 && h("p", {}, h("b", {}, format.bytes(site.bytes)), `${blocks}${call}`),
    site.allocations > 1 &&
      site.peak_bytes > 0 &&
      h("p", {}, `At most ${format.bytes(site.peak_bytes)} at once`),
    part?.policies.map(({ text, samples }) =>
      h("p", {}, `Policy ${text}, for ${format.plural(samples, "sample")}`),
    ),
  );
}

function touchedBy(selection: Selection, rows: Sums[]): Child {
  const threads = [...new Set(rows.map(({ thread }) => thread))];
  const nodes = [...new Set(rows.map(({ node }) => node))].sort((a, b) => a - b);
  const known = nodes.filter((node) => node !== UNKNOWN_NODE);
  const { bytes, unpinned_bytes } = total(rows);
  const who =
    threads.length === 1
      ? `one thread (${selection.threadName(threads[0])})`
      : `${threads.length} threads`;
  const where = known.length > 1 ? `nodes ${format.ranges(known)}` : selection.nodeName(nodes[0]);
  return [
    h(
      "p",
      {},
      h("b", {}, bytes ? format.bytes(bytes) : "Reused pages"),
      ` by ${who}, on `,
      h("b", {}, where),
    ),
    unpinned_bytes > 0 && h("p", {}, `${format.percent(unpinned_bytes / bytes)} of it unpinned`),
  ];
}

async function touched(
  selection: Selection,
  part: SitePart | null,
  detail: Narrowed<SiteTables> | null,
) {
  if (!part || !detail) return h("p.hint", {}, "Not in this page.");
  const rows = detail.sumBy(detail.tables.touches, ["line", "thread", "node"]);
  const lines = [...groupBy(rows, ({ line }) => line)]
    .map(([line, group]) => ({ line, group, sums: total(group) }))
    .sort(
      (a, b) => b.sums.bytes - a.sums.bytes || b.sums.inherited_samples - a.sums.inherited_samples,
    );
  const entries = lines
    .slice(0, MAX_LINES)
    .map(({ line, group }) => lineEntry(selection, line, touchedBy(selection, group)));
  const resident = part.resident.map(({ node, bytes }) =>
    h("p", {}, h("b", {}, format.bytes(bytes)), ` was already on ${selection.nodeName(node)}`),
  );
  const absence = selection.range
    ? "No first touch in this part of the run."
    : "No first touch was seen.";
  return [
    await Promise.all(entries),
    more(lines),
    !lines.length && h("p.hint", {}, absence),
    resident,
  ];
}

async function used(selection: Selection, index: number): Promise<Child> {
  const { cost } = selection.site(index);
  const rows = selection
    .sumBy(selection.tables.uses, ["line"], { site: index })
    .sort(costliestFirst);
  const entries = rows
    .slice(0, MAX_LINES)
    .map((sums) =>
      lineEntry(
        selection,
        sums.line,
        sums.cost
          ? h(
              "p",
              {},
              h("b", {}, format.percent(sums.cost / cost)),
              " of its cost, ",
              h("b", {}, format.percent(remoteShare(sums))),
              " remote",
            )
          : h("p", {}, `${format.plural(sums.samples, "store")} of unknown latency`),
        sums.cost > 0 && stackedBar(COSTS, sums, cost),
      ),
    );
  return [
    await Promise.all(entries),
    more(rows),
    !rows.length && h("p.hint", {}, "No access was sampled."),
  ];
}

export async function storyCards(
  selection: Selection,
  index: number,
  part: SitePart | null,
  detail: Narrowed<SiteTables> | null,
): Promise<Child> {
  const threads = detail?.sumBy(detail.tables.threads, ["thread"]).length ?? 0;
  const ignoresRange = detail?.ignoresRange ?? false;
  return h(
    "div.story-steps",
    {},
    card("Allocated here", { id: "allocated" }, await allocated(selection, index, part)),
    card(
      "First touched there",
      { id: "touched", aside: wholeRunBadge(ignoresRange) },
      await touched(selection, part, detail),
    ),
    card(
      "Used by these lines",
      {
        id: "used",
        aside: threads > 0 && !ignoresRange && h("span.hint", {}, format.plural(threads, "thread")),
      },
      await used(selection, index),
    ),
  );
}
