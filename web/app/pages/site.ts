// The story of one allocation site: allocated here, first touched there, used by these lines.

import { legend } from "../charts/bars";
import { CallPath, flameChart } from "../charts/flame";
import { matrixChart } from "../charts/matrix";
import { usageMap } from "../charts/usage_map";
import { Child, h } from "../dom";
import { PLACE } from "../palette";
import { loadPart } from "../parts";
import { SitePart, SiteTables } from "../profile";
import { expectReturn } from "../reading_place";
import { Narrowed, Selection } from "../selection";
import { indexBy, total } from "../sums";
import { counterPanel } from "../widgets/counters";
import {
  bytesFigure,
  counterFigure,
  countFigure,
  intervalFigures,
  remoteFigure,
  shareFigure,
} from "../widgets/figures";
import { findingBox } from "../widgets/findings";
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
  wholeRunBadge,
} from "../widgets/layout";
import { siteAddress } from "../widgets/links";
import { outlierList } from "./ranks";
import { fieldsCard } from "./site_fields";
import { storyCards } from "./site_story";

function heading(selection: Selection, index: number): Child {
  const site = selection.profile.sites[index];
  const sums = selection.site(index);
  const isReused = site.peak_bytes > 0 && site.peak_bytes < site.bytes;
  const spread = selection.profile.spreads.find((row) => row.site === index);
  return h(
    "section.card.hero",
    { id: "site" },
    h(
      "div.verdict",
      {},
      h(
        "a",
        { href: siteAddress(null), onclick: expectReturn, id: "all-sites" },
        "← All allocation sites",
      ),
      h("h1.code", {}, site.name),
      h(
        "div.badges",
        {},
        [site.kind, ...site.traits].map((text) => badge(text)),
        site.function && h("span.context", {}, `in ${site.function}`),
      ),
      spread && h("p", {}, spread.text, ". ", wholeRunBadge(selection)),
      spread && outlierList(selection, spread, "outliers"),
    ),
    h(
      "div.stats",
      {},
      stat(
        "Memory cost",
        shareFigure("memory_share_of_whole", sums.memory_cost / selection.total.cost),
        counterFigure(selection, "memory_cost", sums),
      ),
      stat("Remote", remoteFigure(selection, sums), intervalFigures(selection, sums)),
      stat("Samples", countFigure("samples", sums.samples), [
        countFigure("stores", sums.stores),
        sums.stores === 1 ? " store" : " stores",
      ]),
      stat(
        isReused ? "Size at once" : "Size",
        isReused ? bytesFigure("peak_bytes", site.peak_bytes) : bytesFigure("bytes", site.bytes),
        isReused && [bytesFigure("bytes", site.bytes), " in all"],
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
    { id: "usage-map", hint, aside: wholeRunBadge(selection, detail.ignoresRange) },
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
      aside: [wholeRunBadge(selection, detail.ignoresRange), segmented("width", "Width", measures)],
    },
    flameChart(selection, paths, chosen("width", measures)),
    all.remote_cost > 0 &&
      legend([{ ...PLACE.remote, label: "Remote share of the path's memory cost" }]),
  );
}

export async function sitePage(selection: Selection, index: number): Promise<Child> {
  const part = await loadPart<SitePart>(`site/${index}`);
  const detail = part && selection.narrow(part);
  const findings = [...selection.profile.findings.entries()].filter(([, { sites }]) =>
    sites.includes(index),
  );

  const page = grid(
    heading(selection, index),
    !part &&
      notice(
        "To stay small, this page has less detail on its lesser sites. numaprof view has all of it.",
      ),
    await storyCards(selection, index, part, detail),
    findings.length > 0 &&
      card(
        "Advice",
        { aside: wholeRunBadge(selection) },
        findings.map(([finding]) => findingBox(selection, finding, findings.length === 1)),
      ),
    part && fieldsCard(selection, part.fields),
    part && detail && [mapCard(selection, index, part, detail), flameCard(selection, part, detail)],
    detail &&
      card(
        "Access matrix",
        { span: 5, aside: wholeRunBadge(selection, detail.ignoresRange) },
        matrixChart(selection, detail.sumBy(detail.tables.traffic, ["cpu_node", "page_node"])),
      ),
    card(
      "Counters",
      { span: detail ? 7 : 12, id: "site-counters" },
      counterPanel(selection, selection.site(index)),
    ),
  );
  page.dataset.row = `site:${index}`;
  return page;
}
