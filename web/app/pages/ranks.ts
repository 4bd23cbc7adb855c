// The ranks of a merged profile: their spread, and those that stand out.

import { scaleLinear } from "d3-scale";

import { legend, present } from "../charts/bars";
import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { COSTS } from "../palette";
import { Rank, Spread } from "../profile";
import { Selection } from "../selection";
import { greatest, groupBy, Sums, total } from "../sums";
import { counterTip, workerColumns } from "../widgets/counters";
import { countFigure, figure, secondsFigure } from "../widgets/figures";
import { folded } from "../widgets/folding";
import { arrowKeys } from "../widgets/keys";
import { badge, card, grid, stat, wholeRunBadge } from "../widgets/layout";
import { named, siteAddress } from "../widgets/links";
import { Column, table } from "../widgets/table";
import { withTooltip } from "../widgets/tooltip";

const FIRST_OUTLIERS = 3;

interface RankRow {
  index: number;
  rank: Rank;
  sums: Sums;
  /** Why it stands out over the whole run, if it does. */
  outlier?: string;
}

function rankRows(selection: Selection): RankRow[] {
  const { threads, ranks, rank_spread } = selection.profile;
  const members = groupBy([...threads.keys()], (thread) => threads[thread].rank);
  const reasons = new Map(rank_spread.outliers.map(({ rank, reason }) => [rank, reason]));
  return ranks.map((rank, index) => ({
    index,
    rank,
    sums: total((members.get(index) ?? []).map(selection.thread)),
    outlier: reasons.get(index),
  }));
}

export function outlierList({ profile }: Selection, { outliers }: Spread, key: string): Child {
  const item = ({ rank, reason }: Spread["outliers"][number]) =>
    badge(`${profile.ranks[rank].label}: ${reason}`, "warning");
  return (
    outliers.length > 0 &&
    folded(outliers, { key, limit: FIRST_OUTLIERS, noun: "rank" }, (shown) =>
      h("div.badges.outliers", {}, shown.map(item)),
    )
  );
}

function spreadFigure(spread: Spread, name: "min" | "median" | "max"): Child {
  const share = spread[name];
  const mark = spread.has_too_few_samples ? "~" : "";
  return figure(name, share, share === null ? "–" : mark + format.percent(share));
}

function summary(selection: Selection): Child {
  const spread = selection.profile.rank_spread;
  const [count, ranks] = [spread.outliers.length, format.count(spread.ranks)];
  const headline = count
    ? `${format.count(count)} of ${ranks} ranks ${count === 1 ? "stands" : "stand"} out`
    : `None of the ${ranks} ranks stands out`;
  return h(
    "section.card.hero",
    { id: "spread", "data-row": "spread" },
    h(
      "div.verdict",
      {},
      h("h1", {}, headline, " ", wholeRunBadge(selection)),
      h("p", {}, spread.text, "."),
      outlierList(selection, spread, "outliers"),
    ),
    h(
      "div.stats",
      {},
      stat("Least remote", spreadFigure(spread, "min"), "of all cost"),
      stat("Median", spreadFigure(spread, "median")),
      stat("Most remote", spreadFigure(spread, "max")),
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

  const bars = rows.map(({ rank, sums, outlier }, i) => {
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
      { role: "img", "aria-label": rank.label, "data-row": `rank:${i}` },
      parts,
      outlier && svg("text.middle.strong", { x: middle, y: y(below) - 9 }, "▼"),
      i % Math.ceil(64 / step) === 0 &&
        svg(
          "text.middle",
          { x: middle, y: bottom + 14 },
          format.middleEllipsis(rank.label, Math.max(10, Math.floor(step / 7))),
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
      cell: ({ rank, outlier }) => [
        rank.label,
        " ",
        outlier && badge("outlier", "warning"),
        rank.damage && badge("incomplete", "warning"),
        rank.path !== rank.label && h("span.context", {}, rank.path),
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
      cell: ({ rank }) => secondsFigure("duration_s", rank.duration_ns / 1e9),
      sortBy: ({ rank }) => rank.duration_ns,
    },
    ...workerColumns(selection, rows),
  ];
  return table(rows, columns, {
    key: "ranks",
    name: ({ index }) => `rank:${index}`,
    sortParameter: "sort",
    defaultSort: "-remote_share",
    pageSize: 16,
    tooltip: ({ rank, sums }) => counterTip(selection, rank.label, sums),
  });
}

function siteSpreadTable(selection: Selection): Child {
  const { profile } = selection;
  type Row = (typeof profile.spreads)[number];
  const share = (key: "min" | "median" | "max", title: string): Column<Row> => ({
    key,
    title,
    kind: "number",
    cell: (row) => spreadFigure(row, key),
  });
  const span = ({ min, max }: Row) =>
    min !== null &&
    max !== null &&
    h(
      "div.bar",
      {},
      h("i", {
        style: {
          "margin-left": `${99 * min}%`,
          width: `${1 + 99 * (max - min)}%`,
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
    {
      key: "ranks",
      title: "Ranks",
      kind: "number",
      cell: ({ ranks }) => countFigure("ranks", ranks),
    },
    {
      key: "left_out",
      title: "Left out",
      help: "Ranks with too few placed samples to count in the spread",
      kind: "number",
      cell: ({ left_out }) => countFigure("left_out", left_out),
    },
    share("min", "Least"),
    { key: "span", title: "Spread, 0 to 100%", kind: "chart", cell: span },
    share("max", "Most"),
    share("median", "Median"),
    {
      key: "outliers",
      title: "Outliers",
      kind: "text",
      cell: (row) => outlierList(selection, row, `outliers-of-${row.site}`),
    },
  ];
  return table(profile.spreads, columns, {
    key: "spreads",
    name: ({ site }) => `spread:${site}`,
    pageSize: 12,
    link: ({ site }) => siteAddress(site),
  });
}

export function ranksPage(selection: Selection): Child {
  const rows = rankRows(selection);
  return grid(
    summary(selection),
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
          hint: "The remote part of each site's cost, from the best rank to the worst",
          aside: wholeRunBadge(selection),
        },
        siteSpreadTable(selection),
      ),
  );
}
