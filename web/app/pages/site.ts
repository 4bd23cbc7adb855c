// The story of one allocation site: allocated here, first touched there, used by these lines.

import { legend } from "../charts/bars";
import { CallPath, flameChart } from "../charts/flame";
import { matrixChart } from "../charts/matrix";
import { usageMap } from "../charts/usage_map";
import { Child, h } from "../dom";
import * as format from "../format";
import { PLACE } from "../palette";
import { loadPart } from "../parts";
import { SitePart, SiteTables } from "../profile";
import { linkTo } from "../route";
import { Narrowed, Selection } from "../selection";
import { indexBy, remoteShare, total } from "../sums";
import { counterPanel, hasTooFew, intervalText } from "../widgets/counters";
import { findingBox, wholeRunBadge } from "../widgets/findings";
import {
  badge,
  card,
  Choice,
  chosen,
  empty,
  grid,
  notice,
  segmented,
  stat,
} from "../widgets/layout";
import { storyCards } from "./site_story";

function heading(selection: Selection, index: number): Child {
  const site = selection.profile.sites[index];
  const sums = selection.site(index);
  const share = remoteShare(sums);
  return h(
    "section.card.hero",
    { id: "site" },
    h(
      "div.verdict",
      {},
      h("a", { href: linkTo("allocations") }, "← All allocation sites"),
      h("h1.code", {}, site.name),
      h(
        "div.badges",
        {},
        [site.kind, ...site.traits].map((text) => badge(text)),
        site.function && h("span.context", {}, `in ${site.function}`),
      ),
    ),
    h(
      "div.stats",
      {},
      stat(
        "Share of cost",
        format.percent(sums.cost / selection.total.cost),
        selection.cost(sums.cost),
      ),
      stat(
        "Remote",
        h("span", { id: "site-remote", "data-value": share }, format.percent(share)),
        share >= 0 && (hasTooFew(selection, sums) ? "too few samples" : intervalText(sums)),
      ),
      stat("Samples", format.compact(sums.samples), `${format.compact(sums.stores)} stores`),
      stat(
        "Allocated",
        site.bytes ? format.bytes(site.bytes) : "–",
        site.allocations > 0 && format.plural(site.allocations, "block"),
      ),
    ),
  );
}

function mapCard(
  selection: Selection,
  index: number,
  part: SitePart,
  detail: Narrowed<SiteTables>,
) {
  const { allocations, bytes } = selection.profile.sites[index];
  const chart = usageMap(selection, part, detail, allocations === 1 ? bytes : null);
  const hint =
    allocations > 1
      ? "All blocks of the site, each stretched to the same length. A stronger colour has more samples."
      : "From the first byte to the last. A stronger colour has more samples.";
  return card(
    "Threads and pages",
    { id: "usage-map", hint, aside: wholeRunBadge(detail.ignoresRange) },
    chart ?? empty("No map", "No access is known by its offset in a block."),
  );
}

function flameCard(selection: Selection, part: SitePart, detail: Narrowed<SiteTables>): Child {
  const weightOf = indexBy(detail.sumBy(detail.tables.stacks, ["stack"]), "stack");
  const paths = part.stacks.map(({ frames, allocator, allocations, bytes }, i): CallPath => {
    const call = allocator ? [{ name: allocator, function: null, file: null, line: 0 }] : [];
    return { frames: [...frames, ...call], sums: total([weightOf(i), { allocations, bytes }]) };
  });
  const all = total(paths.map(({ sums }) => sums));
  const choices: Choice[] = [
    ["cost", "Cost"],
    ["bytes", "Bytes"],
    ["allocations", "Blocks"],
  ];
  const measures = choices.filter(([name]) => all[name] > 0);
  if (!measures.length || !paths.some(({ frames }) => frames.length)) return null;
  return card(
    "Call paths",
    {
      id: "flame",
      hint: "Who asked for the memory, outermost caller first",
      aside: [wholeRunBadge(detail.ignoresRange), segmented("width", "Width", measures)],
    },
    flameChart(selection, paths, chosen("width", measures)),
    all.remote_cost > 0 && legend([{ ...PLACE.remote, label: "Remote share of the path's cost" }]),
  );
}

export async function sitePage(selection: Selection, index: number): Promise<Child> {
  const part = await loadPart<SitePart>(`site/${index}`);
  const detail = part && selection.narrow(part);
  const findings = selection.profile.findings.filter(({ sites }) => sites.includes(index));

  return grid(
    heading(selection, index),
    !part &&
      notice(
        "To stay small, this page has less detail on its lesser sites. numaprof view has all of it.",
      ),
    await storyCards(selection, index, part, detail),
    findings.length > 0 &&
      card(
        "Advice",
        { aside: wholeRunBadge(selection.range !== null) },
        findings.map((finding) => findingBox(selection, finding, findings.length === 1)),
      ),
    part && detail && [mapCard(selection, index, part, detail), flameCard(selection, part, detail)],
    detail &&
      card(
        "Access matrix",
        { span: 5, aside: wholeRunBadge(detail.ignoresRange) },
        matrixChart(selection, detail.sumBy(detail.tables.traffic, ["cpu_node", "page_node"])),
      ),
    card(
      "Counters",
      { span: detail ? 7 : 12, id: "site-counters" },
      counterPanel(selection, selection.site(index)),
    ),
  );
}
