// The table of allocation sites.

import { legend, present, stackedBar } from "../charts/bars";
import { Child, h, replace } from "../dom";
import * as format from "../format";
import { COSTS, PLACES } from "../palette";
import { Site } from "../profile";
import { indexParameter } from "../route";
import { Selection } from "../selection";
import { costliestFirst, greatest, Sums } from "../sums";
import { costColumns, counterColumn, counterTip } from "../widgets/counters";
import { badge, card, empty, grid } from "../widgets/layout";
import { named, siteAddress } from "../widgets/links";
import { searchBox, searchMatcher } from "../widgets/search";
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

const NAME: Column<SiteRow> = {
  key: "name",
  title: "Site",
  kind: "name",
  cell: ({ site, index }) => named(site, siteAddress(index)),
  sortBy: ({ site }) => site.name,
};

const BYTES: Column<SiteRow> = {
  key: "bytes",
  title: "Allocated",
  help: "Bytes of all its blocks, over the whole run",
  kind: "number",
  cell: ({ site }) =>
    h("span", { "data-value": site.bytes }, site.bytes ? format.bytes(site.bytes) : "–"),
  sortBy: ({ site }) => site.bytes,
};

function rowOptions(selection: Selection): TableOptions<SiteRow> {
  return {
    link: ({ index }) => siteAddress(index),
    tooltip: ({ site, sums }) => counterTip(selection, site.name, sums),
  };
}

function siteCostColumns(selection: Selection, rows: SiteRow[]) {
  return costColumns(selection, selection.total, greatest(rows.map(({ sums }) => sums.cost)));
}

export function topSitesTable(selection: Selection, rows: SiteRow[]): Child {
  const used = rows.slice(0, TOP_SITES).filter(({ sums }) => sums.samples);
  const [cost, remote] = siteCostColumns(selection, rows);
  if (!used.length) return empty("No site was sampled");
  return table(used, [NAME, cost, remote, BYTES], rowOptions(selection));
}

function allColumns(selection: Selection, rows: SiteRow[]): Column<SiteRow>[] {
  const { total } = selection;
  const unpinned = ({ sums }: SiteRow) =>
    (sums.unpinned_thread + sums.unpinned_page + sums.unpinned_both) / sums.samples;
  const latency = ({ sums }: SiteRow) => sums.latency_cycles / sums.latency_period;
  const columns: (Column<SiteRow> | false)[] = [
    NAME,
    {
      key: "kind",
      title: "Kind",
      kind: "text",
      cell: ({ site }) => badge(site.kind),
      sortBy: ({ site }) => site.kind,
    },
    ...siteCostColumns(selection, rows),
    total.store_weight > 0 && counterColumn(selection, "store_weight", "Store weight"),
    total.latency_samples > 0 && {
      key: "latency",
      title: "Latency",
      help: "Mean, in cycles",
      kind: "number",
      cell: (row) => (row.sums.latency_samples ? format.count(latency(row)) : "–"),
      sortBy: latency,
    },
    {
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
      cell: (row) => format.percent(unpinned(row)),
      sortBy: unpinned,
    },
    counterColumn(selection, "first_touch_bytes", "First touched"),
    BYTES,
    {
      key: "allocations",
      title: "Blocks",
      kind: "number",
      cell: ({ site }) => (site.allocations ? format.compact(site.allocations) : "–"),
      sortBy: ({ site }) => site.allocations,
    },
  ];
  return columns.filter((column) => column !== false);
}

export function allocationsPage(selection: Selection): Child | Promise<Child> {
  const site = indexParameter("site", selection.profile.sites.length);
  if (site !== null) return sitePage(selection, site);

  const rows = siteRows(selection);
  const columns = allColumns(selection, rows);
  const body = h("div");
  function drawTable(): void {
    const matches = searchMatcher();
    const found = rows.filter(({ site }) =>
      matches(`${site.name} ${site.function ?? ""} ${site.kind}`),
    );
    const options = { ...rowOptions(selection), sortParameter: "sort", defaultSort: "-cost" };
    replace(body, found.length ? table(found, columns, options) : empty("No allocation sites"));
  }
  drawTable();

  const places = present(PLACES, selection.total);
  const keys = places.length ? places : present(COSTS, selection.total);
  return grid(
    card(
      "Allocation sites",
      {
        id: "sites",
        hint: `${format.plural(rows.length, "site")}. Choose one for its story.`,
        aside: [legend(keys), searchBox("Search sites", drawTable)],
      },
      body,
    ),
  );
}
