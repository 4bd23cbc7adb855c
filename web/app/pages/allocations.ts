// The table of allocation sites.

import { stackedBar } from "../charts/bars";
import { Child, h, replace } from "../dom";
import * as format from "../format";
import { PLACES } from "../palette";
import { Site, SourcePoint } from "../profile";
import { indexParameter, parameter } from "../route";
import { Selection } from "../selection";
import { costliestFirst, groupBy, Sums } from "../sums";
import {
  costColumns,
  costLegend,
  counterColumn,
  counterTip,
  meanLatency,
} from "../widgets/counters";
import { bytesFigure, countFigure, figure, shareFigure } from "../widgets/figures";
import { badge, card, empty, grid } from "../widgets/layout";
import { hereLink, named, siteAddress } from "../widgets/links";
import { searchBox, searched } from "../widgets/search";
import { Column, table, TableOptions } from "../widgets/table";
import { sitePage } from "./site";

const TOP_SITES = 10;

export interface SiteRow {
  index: number;
  site: Site;
  sums: Sums;
}

/** Costliest first. Within a time range, only the sites that were in use. */
export function siteRows(selection: Selection): SiteRow[] {
  return selection.profile.sites
    .map((site, index) => ({ index, site, sums: selection.site(index) }))
    .filter(({ sums }) => !selection.range || sums.samples || sums.first_touch_bytes)
    .sort((a, b) => costliestFirst(a.sums, b.sums));
}

/** With --stacks, many sites have one name. For each of those, the callers that set it apart. */
function tellingCallers(sites: Site[]): Map<Site, string> {
  const callers = new Map<Site, string>();
  for (const group of groupBy(sites, (site) => `${site.name} ${site.function ?? ""}`).values()) {
    if (group.length < 2) continue;
    const isCommon = ({ name }: SourcePoint, depth: number) =>
      group.every((site) => site.callers[depth]?.name === name);
    for (const site of group) {
      const own = site.callers.filter((caller, depth) => !isCommon(caller, depth));
      if (own.length) callers.set(site, own.map(({ name }) => name).join(" < "));
    }
  }
  return callers;
}

function nameColumn({ profile }: Selection): Column<SiteRow> {
  const callers = tellingCallers(profile.sites);
  return {
    key: "name",
    title: "Site",
    kind: "name",
    cell: ({ site, index }) => {
      const path = callers.get(site);
      return [
        named(site, siteAddress(index)),
        path && h("div.callers.code", { title: path }, `from ${path}`),
      ];
    },
    sortBy: ({ site }) => site.name,
  };
}

/** A site whose blocks come and go is as large as they are at once. */
const SIZE: Column<SiteRow> = {
  key: "size",
  title: "Size",
  help: "The most that was allocated at once, over the whole run",
  kind: "number",
  cell: ({ site }) => bytesFigure("size", site.peak_bytes || site.bytes),
  sortBy: ({ site }) => site.peak_bytes || site.bytes,
};

function rowOptions(selection: Selection): TableOptions<SiteRow> {
  return {
    key: "sites",
    name: ({ index }) => `site:${index}`,
    link: ({ index }) => siteAddress(index),
    tooltip: ({ site, sums }) => counterTip(selection, site.name, sums),
  };
}

export function topSitesTable(selection: Selection, rows: SiteRow[]): Child {
  const used = rows.slice(0, TOP_SITES).filter(({ sums }) => sums.samples);
  const [cost, remote] = costColumns(selection, selection.total, rows);
  if (!used.length) return empty("No site was sampled");
  return table(used, [nameColumn(selection), cost, remote, SIZE], rowOptions(selection));
}

function allColumns(selection: Selection, rows: SiteRow[]): Column<SiteRow>[] {
  const { total, profile } = selection;
  const unpinned = ({ sums }: SiteRow) =>
    (sums.unpinned_thread + sums.unpinned_page + sums.unpinned_both) / sums.samples;
  const columns: (Column<SiteRow> | false)[] = [
    nameColumn(selection),
    {
      key: "kind",
      title: "Kind",
      kind: "text",
      cell: ({ site }) => badge(site.kind),
      sortBy: ({ site }) => site.kind,
    },
    ...costColumns(selection, total, rows),
    total.store_weight > 0 && counterColumn(selection, "store_weight", "Store weight"),
    total.latency_samples > 0 && {
      key: "latency",
      title: "Latency",
      help: "Mean, in cycles",
      kind: "number",
      cell: ({ sums }) =>
        sums.latency_samples ? countFigure("latency_mean", meanLatency(sums)) : "–",
      sortBy: ({ sums }) => meanLatency(sums),
    },
    profile.nodes.length > 2 && {
      key: "places",
      title: "Place of the page",
      kind: "chart",
      cell: ({ sums }) => stackedBar(PLACES, sums),
    },
    {
      key: "unpinned",
      title: "Unpinned",
      help: "Share of the samples whose thread or page was unpinned",
      kind: "number",
      cell: (row) => shareFigure("unpinned_part", unpinned(row)),
      sortBy: unpinned,
    },
    counterColumn(selection, "first_touch_bytes", "First touched"),
    SIZE,
    {
      key: "bytes",
      title: "In all",
      help: "Bytes of all its blocks, over the whole run",
      kind: "number",
      cell: ({ site }) => bytesFigure("bytes", site.bytes),
      sortBy: ({ site }) => site.bytes,
    },
    {
      key: "allocations",
      title: "Blocks",
      kind: "number",
      cell: ({ site }) =>
        site.allocations
          ? figure("allocations", site.allocations, format.compact(site.allocations))
          : "–",
      sortBy: ({ site }) => site.allocations,
    },
  ];
  return columns.filter((column) => column !== false);
}

function searchText(site: Site): string {
  const points = [site, ...site.through, ...site.callers];
  const words = points.flatMap((point) => [point.name.replace(/[()]/g, ""), point.function ?? ""]);
  return [site.name, site.kind, ...words].join(" ");
}

/** The address may name a line, as FILE:LINE with the number of the file, whose sites are wanted. */
function lineFilter(selection: Selection) {
  const { lines, files } = selection.profile;
  const [file, line] = (parameter("uses") ?? "").split(":").map(Number);
  if (!files[file] || !line) return null;
  const uses = selection
    .sumBy(selection.tables.uses, ["line", "site"])
    .filter((row) => lines[row.line].file === file && lines[row.line].line === line);
  const name = `${format.baseName(files[file])}:${line}`;
  return { name, sites: new Set(uses.map(({ site }) => site)) };
}

export function allocationsPage(selection: Selection): Child | Promise<Child> {
  const site = indexParameter("site", selection.profile.sites.length);
  if (site !== null) return sitePage(selection, site);

  const usedAt = lineFilter(selection);
  const rows = siteRows(selection).filter(({ index }) => usedAt?.sites.has(index) ?? true);
  const columns = allColumns(selection, rows);
  const body = h("div");
  function drawTable(): void {
    const found = searched(rows, ({ site }) => searchText(site));
    const options = { ...rowOptions(selection), sortParameter: "sort", defaultSort: "-cost" };
    replace(body, found.length ? table(found, columns, options) : empty("No allocation sites"));
  }
  drawTable();

  return grid(
    card(
      usedAt ? `Sites that ${usedAt.name} uses` : "Allocation sites",
      {
        id: "sites",
        hint: `${format.plural(rows.length, "site")}. Choose one for its story.`,
        aside: [
          usedAt && hereLink({ uses: null }, {}, "Show all sites"),
          costLegend(selection),
          searchBox("Search sites and callers", drawTable),
        ],
      },
      body,
    ),
  );
}
