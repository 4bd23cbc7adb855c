// Which thread uses which part of an allocation, above where each part lives.

import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { intensity, MIXED, MOSTLY, PLACE } from "../palette";
import { SitePart, SiteTables } from "../profile";
import { Narrowed, Selection, UNKNOWN_NODE } from "../selection";
import { greatest, groupBy, indexBy, Sums, total } from "../sums";
import { folded } from "../widgets/folding";
import { tip } from "../widgets/tooltip";
import { legend } from "./bars";
import { HeatRow, heatRows, rowHeightFor } from "./heat_rows";

const FIRST_THREADS = { key: "map", limit: 256, noun: "thread" };

/** For each value of `key`, the node that has most of its samples, if one does. */
function mainNodes(cells: Sums[], key: string, nodeKey: string): Map<number, number> {
  const result = new Map<number, number>();
  for (const [value, group] of groupBy(cells, (cell) => cell[key])) {
    const { samples } = total(group);
    const main = group.find((cell) => samples > 0 && cell.samples >= MOSTLY * samples);
    if (main) result.set(value, main[nodeKey]);
  }
  return result;
}

function partName(part: number, parts: number): string {
  return `${format.percent(part / parts)} to ${format.percent((part + 1) / parts)} of the block`;
}

/** The cells of each thread, the busiest thread first. */
function byThread(cells: Sums[]): Sums[][] {
  return [...groupBy(cells, ({ thread }) => thread).values()]
    .map((group) => ({ group, samples: total(group).samples }))
    .sort((a, b) => b.samples - a.samples)
    .map(({ group }) => group);
}

function threadRows(selection: Selection, threads: Sums[][], homes: Sums[], parts: number) {
  const traffic = selection.sumBy(selection.tables.traffic, ["thread", "cpu_node"]);
  const runsOn = mainNodes(traffic, "thread", "cpu_node");
  const livesOn = mainNodes(homes, "part", "node");
  const most = greatest(threads.flat().map(({ samples }) => samples));
  const used = new Set<{ label: string; colour: string }>();
  const where = (node?: number) =>
    node === undefined ? "several nodes" : selection.nodeName(node);

  function row(group: Sums[]): HeatRow {
    const { thread } = group[0];
    const node = runsOn.get(thread);
    const at = indexBy(group, "part");
    return {
      label: `${selection.threadName(thread)}${node === undefined ? "" : ` · ${where(node)}`}`,
      cells: group.map(({ part, samples }) => {
        const home = livesOn.get(part);
        const kind =
          node === undefined || home === undefined ? MIXED : PLACE[selection.place(node, home)];
        used.add(kind);
        return { column: part, colour: kind.colour, opacity: intensity(samples, most) };
      }),
      tooltip: (part) =>
        tip(
          selection.threadName(thread),
          part !== null && ["Part", partName(part, parts)],
          ["Samples", format.count((part === null ? total(group) : at(part)).samples)],
          ["Thread runs on", where(node)],
          part !== null && at(part).samples > 0 && ["Part lives on", where(livesOn.get(part))],
        ),
    };
  }

  const rows = [...threads].sort((a, b) => a[0].thread - b[0].thread).map(row);
  return { rows, kinds: [...used] };
}

/** Samples tell where a part was when it was used; failing those, its first touch tells. */
function homeRows(selection: Selection, homes: Sums[], parts: number): HeatRow[] {
  const byPart = groupBy(homes, ({ part }) => part);
  function shareOf(cell: Sums): number {
    const whole = total(byPart.get(cell.part) ?? []);
    const name = whole.samples ? "samples" : "touched_bytes";
    return cell[name] / whole[name] || 0;
  }
  return [...groupBy(homes, ({ node }) => node)]
    .sort(([a], [b]) => a - b)
    .map(([node, group]) => {
      const label = node === UNKNOWN_NODE ? "Unplaced" : `Node ${node}`;
      const at = indexBy(group, "part");
      return {
        label: selection.node(node)?.kind === "hbm" ? `${label} (HBM)` : label,
        cells: group.map((cell) => ({
          column: cell.part,
          colour: "var(--shade-5)",
          opacity: shareOf(cell),
        })),
        tooltip(part) {
          const sums = part === null ? total(group) : at(part);
          return tip(
            label,
            part !== null && ["Part", partName(part, parts)],
            ["Samples on this node", format.count(sums.samples)],
            ["First touched here", format.bytes(sums.touched_bytes)],
          );
        },
      };
    });
}

function offsetAxis(width: number, left: number, blockBytes: number | null): Child {
  const label = (share: number) =>
    blockBytes ? format.bytes(share * blockBytes) : `${share * 100}%`;
  return svg(
    "svg.chart",
    { width, height: 22, "aria-hidden": true },
    svg("text.end", { x: left - 10, y: 13 }, "Offset"),
    [0, 0.25, 0.5, 0.75, 1].map((share) =>
      svg(
        share === 0 ? "text" : share === 1 ? "text.end" : "text.middle",
        { x: left + share * (width - left), y: 13 },
        label(share),
      ),
    ),
  );
}

/** `blockBytes` is null where the site has several blocks, which are laid over each other. */
export function usageMap(
  selection: Selection,
  { part_count: columns }: SitePart,
  detail: Narrowed<SiteTables>,
  blockBytes: number | null,
): Child {
  const cells = detail.sumBy(detail.tables.parts, ["thread", "part"]);
  const homes = detail.sumBy(detail.tables.homes, ["node", "part"]);
  if (!cells.length && !homes.length) return null;
  const nodes = homeRows(selection, homes, columns);

  return folded(byThread(cells), FIRST_THREADS, (threads) => {
    const { rows, kinds } = threadRows(selection, threads, homes, columns);
    const chart = responsive((width) => {
      const longest = greatest(rows.map(({ label }) => label.length));
      const labelWidth = Math.min(width / 3, Math.max(110, 6.4 * longest + 14));
      const section = (title: string, items: HeatRow[], rowHeight: number) =>
        items.length > 0 && [
          h("h3.chart-title", { style: { "margin-left": `${labelWidth}px` } }, title),
          heatRows(title, items, { width, labelWidth, columns, rowHeight }),
        ];
      return [
        section("Who uses each part", rows, rowHeightFor(rows.length)),
        section("Where each part lives", nodes, nodes.length > 8 ? 14 : 24),
        offsetAxis(width, labelWidth, blockBytes),
      ];
    });
    return [chart, legend(kinds)];
  });
}
