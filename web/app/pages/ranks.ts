// The ranks of a merged profile: their spread, and those that stand out.

import { scaleLinear } from "d3-scale";

import { legend, present } from "../charts/bars";
import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { COSTS } from "../palette";
import { Rank } from "../profile";
import { Selection } from "../selection";
import { greatest, groupBy, Sums, total } from "../sums";
import { counterTip, workerColumns } from "../widgets/counters";
import { wholeRunBadge } from "../widgets/findings";
import { arrowKeys } from "../widgets/keys";
import { badge, card, grid, stat } from "../widgets/layout";
import { named, siteAddress } from "../widgets/links";
import { Column, table } from "../widgets/table";
import { withTooltip } from "../widgets/tooltip";

const MAX_OUTLIERS_NAMED = 4;

interface RankRow {
  rank: Rank;
  sums: Sums;
}

function rankRows(selection: Selection): RankRow[] {
  const { threads, ranks } = selection.profile;
  const members = groupBy([...threads.keys()], (thread) => threads[thread].rank);
  return ranks.map((rank, i) => ({
    rank,
    sums: total((members.get(i) ?? []).map(selection.thread)),
  }));
}

function listed(names: string[]): string {
  const hidden = names.length - MAX_OUTLIERS_NAMED;
  return names.slice(0, MAX_OUTLIERS_NAMED).join("; ") + (hidden > 0 ? ` and ${hidden} more` : "");
}

function summary(selection: Selection, rows: RankRow[]): Child {
  const { least, median, most } = selection.profile.rank_spread;
  const outliers = rows.map(({ rank }) => rank).filter(({ outlier_in }) => outlier_in);
  const names = listed(outliers.map(({ label, outlier_in }) => `${label}, in its ${outlier_in}`));
  const headline = outliers.length
    ? `${format.count(outliers.length)} of ${format.count(rows.length)} ranks ${outliers.length === 1 ? "stands" : "stand"} out`
    : `None of the ${format.count(rows.length)} ranks stands out`;
  return h(
    "section.card.hero",
    { id: "spread" },
    h(
      "div.verdict",
      {},
      h("h1", {}, headline),
      h("p", {}, names, " ", wholeRunBadge(selection.range !== null)),
    ),
    h(
      "div.stats",
      {},
      stat("Least remote", format.percent(least)),
      stat("Median", format.percent(median)),
      stat("Most remote", format.percent(most)),
    ),
  );
}

function rankChart(selection: Selection, rows: RankRow[], width: number): Child {
  const [left, top, bottom] = [76, 18, 200];
  const y = scaleLinear()
    .domain([0, greatest(rows.map(({ sums }) => sums.cost)) || 1])
    .range([bottom, top])
    .nice(4);
  const step = (width - left) / rows.length;
  const barWidth = Math.min(64, step > 4 ? step * 0.8 : step);

  const bars = rows.map(({ rank, sums }, i) => {
    const middle = left + (i + 0.5) * step;
    let below = 0;
    const parts = present(COSTS, sums).map(({ of, colour }) => {
      const height = y(0) - y(of(sums));
      return svg("rect", {
        x: middle - barWidth / 2,
        y: y((below += of(sums))),
        width: barWidth,
        height,
        style: { fill: colour },
      });
    });
    const element = svg(
      "g.lane",
      { role: "img", "aria-label": rank.label },
      parts,
      rank.outlier_in && svg("text.middle.strong", { x: middle, y: y(below) - 9 }, "▼"),
      i % Math.ceil(64 / step) === 0 &&
        svg(
          "text.middle",
          { x: middle, y: bottom + 14 },
          format.ellipsis(rank.label, Math.max(10, step / 7)),
        ),
    );
    return withTooltip(element, () => counterTip(selection, rank.label, sums));
  });
  const gridLine = (cost: number) => [
    svg("line", { x1: left, x2: width, y1: y(cost), y2: y(cost) }),
    svg("text.end", { x: left - 8, y: y(cost) }, selection.cost(cost)),
  ];
  const chart = svg(
    "svg.chart",
    { width, height: bottom + 24, role: "group", "aria-label": "Cost of each rank" },
    y.ticks(4).map(gridLine),
    bars,
  );
  arrowKeys(chart, bars);
  return chart;
}

function rankTable(selection: Selection, rows: RankRow[]): Child {
  const columns: Column<RankRow>[] = [
    {
      key: "name",
      title: "Rank",
      kind: "name",
      cell: ({ rank }) => [
        rank.label,
        h("span.context", {}, rank.path, " "),
        rank.outlier_in && badge("outlier", "warning"),
        rank.damage && badge("incomplete", "warning"),
      ],
      sortBy: ({ rank }) => rank.label,
    },
    {
      key: "host",
      title: "Host",
      kind: "text",
      cell: ({ rank }) => rank.host,
      sortBy: ({ rank }) => rank.host,
    },
    {
      key: "duration",
      title: "Duration",
      kind: "number",
      cell: ({ rank }) => format.duration(rank.duration_ns),
      sortBy: ({ rank }) => rank.duration_ns,
    },
    ...workerColumns(selection, rows),
  ];
  return table(rows, columns, {
    sortParameter: "sort",
    defaultSort: "-remote_share",
    pageSize: 16,
    tooltip: ({ rank, sums }) => counterTip(selection, rank.label, sums),
  });
}

function siteSpreadTable({ profile }: Selection): Child {
  type Row = (typeof profile.spreads)[number];
  const share = (key: "least" | "median" | "most", title: string): Column<Row> => ({
    key,
    title,
    kind: "number",
    cell: (row) => format.percent(row[key]),
  });
  const span = ({ least, most }: Row) =>
    h(
      "div.bar",
      {},
      h("i", {
        style: {
          "margin-left": `${99 * least}%`,
          width: `${1 + 99 * (most - least)}%`,
          background: "var(--remote)",
        },
      }),
    );
  const columns: Column<Row>[] = [
    {
      key: "name",
      title: "Site",
      kind: "name",
      cell: ({ site }) => named(profile.sites[site], siteAddress(site)),
    },
    { key: "ranks", title: "Ranks", kind: "number", cell: ({ ranks }) => format.count(ranks) },
    share("least", "Least remote"),
    { key: "span", title: "Spread, 0 to 100%", kind: "chart", cell: span },
    share("most", "Most remote"),
    share("median", "Median"),
    {
      key: "outliers",
      title: "Outliers",
      kind: "text",
      cell: ({ outliers }) => listed(outliers.map((rank) => profile.ranks[rank].label)),
    },
  ];
  return table(profile.spreads, columns, { pageSize: 12, link: ({ site }) => siteAddress(site) });
}

export function ranksPage(selection: Selection): Child {
  const rows = rankRows(selection);
  return grid(
    summary(selection, rows),
    card(
      "Cost of each rank",
      { hint: "A triangle marks an outlier", aside: legend(present(COSTS, selection.total)) },
      responsive((width) => rankChart(selection, rows, width)),
    ),
    card("Ranks", { id: "ranks" }, rankTable(selection, rows)),
    selection.profile.spreads.length > 0 &&
      card(
        "Sites across the ranks",
        {
          id: "spreads",
          hint: "The remote share of each site, from the best rank to the worst",
          aside: wholeRunBadge(selection.range !== null),
        },
        siteSpreadTable(selection),
      ),
  );
}
