// The three steps of a site's story, each with its lines of source.

import { stackedBar } from "../charts/bars";
import { Child, h } from "../dom";
import * as format from "../format";
import { grammarFor, highlight } from "../highlight";
import { COSTS } from "../palette";
import { loadPart } from "../parts";
import { Site, SitePart, SiteTables, SourcePart, SourcePoint } from "../profile";
import { Narrowed, Selection, UNKNOWN_NODE } from "../selection";
import { shareWord } from "../shares";
import { costliestFirst, groupBy, Sums, total } from "../sums";
import { bytesFigure, countFigure, remoteFigure, shareFigure } from "../widgets/figures";
import { folded } from "../widgets/folding";
import { card, wholeRunBadge } from "../widgets/layout";
import { codeLink, functionOf, lineAddress, sourceAddress } from "../widgets/links";

const FIRST_LINES = 4;

/** What the three steps are told from. */
interface Story {
  selection: Selection;
  index: number;
  /** By the number of the file: its lines, or null where it has changed since the build. */
  sources: Map<number | null, string[] | null>;
}

async function loadSources(points: SourcePoint[]): Promise<Story["sources"]> {
  const files = new Set(points.flatMap(({ file, line }) => (file !== null && line ? [file] : [])));
  const entries = [...files].map(async (file) => {
    const source = await loadPart<SourcePart>(`source/${file}`);
    return [file, source?.is_newer ? null : (source?.text?.split("\n") ?? [])] as const;
  });
  return new Map(await Promise.all(entries));
}

/** `statement` is the text as it was when the profile was recorded, where that is known. */
function quote({ selection, sources }: Story, point: SourcePoint, statement?: string | null) {
  const lines = sources.get(point.file);
  const text = statement ?? lines?.[point.line - 1]?.trim();
  if (!text || point.file === null)
    return lines === null && h("p.hint", {}, "Not quoted: the file is newer than the binary.");
  const path = selection.profile.files[point.file];
  // Without its indentation, a line of fixed-form Fortran could pass for a comment.
  const grammar = grammarFor(path.replace(/\.(f|for|ftn|f77)$/i, ".f90"));
  return h("pre.code", {}, highlight(text, grammar)(0));
}

function heading(point: SourcePoint, href: string | null): Child {
  return h("div.story-line", {}, codeLink(point.name, href), functionOf(point));
}

function lineEntry(story: Story, role: string, line: number, ...detail: Child[]): Child {
  const point = story.selection.profile.lines[line];
  return h(
    "div.story-entry",
    { "data-row": `${role}:${point.name}:${point.function ?? ""}` },
    heading(point, lineAddress(story.selection, line)),
    quote(story, point),
    detail,
  );
}

function callList(label: string, points: SourcePoint[]): Child {
  const entry = (point: SourcePoint) => heading(point, sourceAddress(point));
  const fold = { key: label, limit: FIRST_LINES, noun: "call" };
  return (
    points.length > 0 &&
    h(
      "div.story-entry.calls",
      {},
      h("h3", {}, label),
      folded(points, fold, (shown) => shown.map(entry)),
    )
  );
}

function sizeText({ bytes, peak_bytes, allocations, allocator }: Site): Child {
  return [
    h("b", {}, bytesFigure("bytes", bytes)),
    allocations > 1 && [" in ", countFigure("allocations", allocations), " blocks"],
    allocator && `, by ${allocator}`,
    allocations > 1 &&
      peak_bytes > 0 && ["; at most ", bytesFigure("peak_bytes", peak_bytes), " at once"],
  ];
}

function allocated(story: Story, part: SitePart | null): Child {
  const site = story.selection.profile.sites[story.index];
  const hasManyPaths = (part?.stacks.length ?? 0) > 1;
  return [
    h(
      "div.story-entry",
      {},
      heading(site, sourceAddress(site)),
      quote(story, site, site.statement),
      site.bytes > 0 && h("p", {}, sizeText(site)),
      part?.policies.map(({ text, samples }) =>
        h("p", {}, `Policy ${text}, for ${format.plural(samples, "sample")}`),
      ),
    ),
    callList("Through the wrappers", site.through),
    callList(hasManyPaths ? "Called from, on the costliest path" : "Called from", site.callers),
  ];
}

function touchedBy({ selection, index }: Story, rows: Sums[]): Child {
  const threads = [...new Set(rows.map(({ thread }) => thread))];
  const nodes = [...new Set(rows.map(({ node }) => node))].sort((a, b) => a - b);
  const known = nodes.filter((node) => node !== UNKNOWN_NODE);
  const { bytes, unpinned_bytes, remote_cost } = total(rows);
  const who =
    threads.length === 1
      ? `one thread (${selection.threadName(threads[0])})`
      : `${threads.length} threads`;
  const where = known.length > 1 ? `nodes ${format.ranges(known)}` : selection.nodeName(nodes[0]);
  const blame = remote_cost / selection.site(index).remote_cost;
  return [
    h(
      "p",
      {},
      h("b", {}, bytes ? bytesFigure("bytes", bytes) : "Earlier pages"),
      ` by ${who}, on `,
      h("strong", {}, where),
      unpinned_bytes > 0 && [
        "; ",
        shareFigure("unpinned_share", unpinned_bytes / bytes),
        " unpinned",
      ],
    ),
    remote_cost > 0 &&
      h("p", {}, "Causes ", h("b", {}, shareFigure("blame", blame)), " of its remote cost"),
  ];
}

/** The rows of each line that placed pages, those that cause the most remote cost first. */
function touchingLines(detail: Narrowed<SiteTables> | null): Sums[][] {
  const rows = detail?.sumBy(detail.tables.touches, ["line", "thread", "node"]) ?? [];
  const counted = rows.filter((row) => row.bytes || row.inherited_samples || row.remote_cost);
  return [...groupBy(counted, ({ line }) => line).values()]
    .map((group) => ({ group, sums: total(group) }))
    .sort(
      ({ sums: a }, { sums: b }) =>
        b.remote_cost - a.remote_cost ||
        b.bytes - a.bytes ||
        b.inherited_samples - a.inherited_samples,
    )
    .map(({ group }) => group);
}

function touched(story: Story, part: SitePart | null, lines: Sums[][]): Child {
  const { selection } = story;
  if (!part) return h("p.hint", {}, "Not in this page.");
  const entry = (rows: Sums[]) => lineEntry(story, "toucher", rows[0].line, touchedBy(story, rows));
  const absence = selection.range
    ? "No first touch in this part of the run."
    : "No first touch was seen.";
  return [
    lines.length
      ? folded(lines, { key: "touched", limit: FIRST_LINES, noun: "line" }, (shown) =>
          shown.map(entry),
        )
      : h("p.hint", {}, absence),
    part.resident.map(({ node, bytes }) =>
      h(
        "p",
        { "data-row": `resident:${node}` },
        h("b", {}, bytesFigure("resident_bytes", bytes)),
        ` was already on ${selection.nodeName(node)}`,
      ),
    ),
  ];
}

function usedBy({ selection, index }: Story, sums: Sums): Child {
  const { cost } = selection.site(index);
  if (!sums.cost) return h("p", {}, `${format.plural(sums.samples, "store")} of unknown latency`);
  const remote = h("b", {}, remoteFigure(selection, sums));
  return [
    h(
      "p",
      {},
      h("b", {}, shareFigure("share_of_site", sums.cost / cost)),
      " of its cost",
      shareWord(selection.rules, sums) ? ["; remote share: ", remote] : [", ", remote, " remote"],
    ),
    stackedBar(COSTS, sums, cost),
  ];
}

function used(story: Story, rows: Sums[]): Child {
  if (!rows.length) return h("p.hint", {}, "No access was sampled.");
  return folded(rows, { key: "used", limit: FIRST_LINES, noun: "line" }, (shown) =>
    shown.map((sums) => lineEntry(story, "user", sums.line, usedBy(story, sums))),
  );
}

export async function storyCards(
  selection: Selection,
  index: number,
  part: SitePart | null,
  detail: Narrowed<SiteTables> | null,
): Promise<Child> {
  const { sites, lines } = selection.profile;
  const touchers = touchingLines(detail);
  const users = selection
    .sumBy(selection.tables.uses, ["line"], { site: index })
    .sort((a, b) => b.remote_cost - a.remote_cost || costliestFirst(a, b));
  const quoted = [...users, ...touchers.map(([row]) => row)].map(({ line }) => lines[line]);
  const story = { selection, index, sources: await loadSources([sites[index], ...quoted]) };
  const threads = detail?.sumBy(detail.tables.threads, ["thread"]).length ?? 0;
  const ignoresRange = detail?.ignoresRange ?? false;
  return h(
    "div.story-steps",
    {},
    card("Allocated here", { id: "allocated" }, allocated(story, part)),
    card(
      "First touched there",
      { id: "touched", aside: wholeRunBadge(selection, ignoresRange) },
      touched(story, part, touchers),
    ),
    card(
      "Used by these lines",
      {
        id: "used",
        aside:
          threads > 0 &&
          !ignoresRange &&
          h("span.hint", {}, countFigure("threads", threads), threads > 1 ? " threads" : " thread"),
      },
      used(story, users),
    ),
  );
}
