// The access matrix: which node's CPUs use which node's memory.

import { Child, responsive, svg } from "../dom";
import * as format from "../format";
import { intensity, PLACE } from "../palette";
import { Selection, UNKNOWN_NODE } from "../selection";
import { greatest, noSums, Sums, total } from "../sums";
import { countFigure, counterFigure, shareFigure } from "../widgets/figures";
import { arrowKeys } from "../widgets/keys";
import { empty } from "../widgets/layout";
import { tip, withTooltip } from "../widgets/tooltip";
import { legend } from "./bars";

const LEFT = 46;
const TOP = 42;

export function nodeLabel(id: number): string {
  return id === UNKNOWN_NODE ? "?" : String(id);
}

/** The machine's nodes, and any others that the cells name. */
export function nodeAxis(known: number[], cells: Sums[], key: string): number[] {
  return [...new Set([...known, ...cells.map((cell) => cell[key])])].sort((a, b) => a - b);
}

export function distance(selection: Selection, cpuNode: number, pageNode: number): number {
  const column = selection.profile.nodes.findIndex(({ id }) => id === pageNode);
  return selection.node(cpuNode)?.distances[column] ?? 0;
}

/** `cells` are by cpu_node and page_node. */
export function matrixChart(selection: Selection, cells: Sums[]): Child {
  if (!cells.length) return empty("No accesses");
  const { nodes } = selection.profile;
  const withCpus = nodes.filter(({ cpus }) => cpus.length).map(({ id }) => id);
  const rows = nodeAxis(withCpus, cells, "cpu_node");
  const columns = nodeAxis(
    nodes.map(({ id }) => id),
    cells,
    "page_node",
  );
  const index = new Map(cells.map((cell) => [`${cell.cpu_node},${cell.page_node}`, cell]));
  const most = greatest(cells.map(({ traffic }) => traffic));
  const all = total(cells).traffic || 1;

  function cell(from: number, to: number, x: number, y: number, width: number, height: number) {
    const sums = index.get(`${from},${to}`) ?? noSums();
    const { samples, traffic } = sums;
    const place = PLACE[selection.place(from, to)];
    const opacity = intensity(traffic, most);
    const title = `CPUs of ${selection.nodeName(from)}, memory of ${selection.nodeName(to)}`;
    const box = { x, y, width, height, rx: Math.min(5, width / 6) };
    const share = format.percent(traffic / all);
    const element = svg(
      "g.cell",
      {
        role: "img",
        "aria-label": `${title}: ${share}`,
        "data-row": `cell:${from},${to}`,
      },
      svg("rect.well", box),
      samples > 0 && svg("rect", { ...box, opacity, style: { fill: place.colour } }),
      samples > 0 &&
        width >= 44 &&
        svg(
          opacity > 0.75 && place !== PLACE.unplaced
            ? "text.middle.on-colour"
            : "text.middle.strong",
          {
            x: x + width / 2,
            y: y + height / 2,
            "data-figure": "traffic_share",
            "data-value": traffic / all,
          },
          share,
        ),
    );
    return withTooltip(element, () =>
      tip(
        title,
        ["Place", place.label],
        ["Traffic", shareFigure("traffic_share", traffic / all)],
        ["Samples", countFigure("samples", samples)],
        ["Cost", counterFigure(selection, "cost", sums)],
        distance(selection, from, to) > 0 && ["Distance", String(distance(selection, from, to))],
      ),
    );
  }

  function draw(available: number): Child {
    const stepX = Math.max(8, Math.min(104, Math.floor((available - LEFT) / columns.length)));
    const stepY = Math.min(stepX, Math.max(28, Math.min(72, 260 / rows.length)));
    const gap = stepX > 24 ? 4 : 1;
    const [width, height] = [LEFT + stepX * columns.length, TOP + stepY * rows.length];
    const isLabelled = (_: number, i: number) => i % Math.ceil(16 / stepX) === 0;
    const isHbm = (id: number) => stepX >= 60 && selection.node(id)?.kind === "hbm";
    const items = rows.flatMap((from, row) =>
      columns.map((to, column) =>
        cell(from, to, LEFT + column * stepX, TOP + row * stepY, stepX - gap, stepY - gap),
      ),
    );
    const chart = svg(
      "svg.chart.centred",
      { width, height, role: "group", "aria-label": "Access matrix" },
      svg("text.middle", { x: (LEFT + width) / 2, y: 8 }, "Memory node"),
      svg(
        "text.middle",
        { transform: `translate(8,${(TOP + height) / 2}) rotate(-90)` },
        "CPU node",
      ),
      columns.map(
        (id, i) =>
          isLabelled(id, i) &&
          svg(
            "text.middle.strong",
            { x: LEFT + (i + 0.5) * stepX - gap / 2, y: TOP - 12 },
            nodeLabel(id),
            isHbm(id) && " (HBM)",
          ),
      ),
      rows.map(
        (id, i) =>
          isLabelled(id, i) &&
          svg(
            "text.end.strong",
            { x: LEFT - 10, y: TOP + (i + 0.5) * stepY - gap / 2 },
            nodeLabel(id),
          ),
      ),
      items,
    );
    arrowKeys(chart, items, columns.length);
    return chart;
  }

  return [responsive(draw), placeLegend(selection, cells)];
}

function placeLegend(selection: Selection, cells: Sums[]): Child {
  const used = new Set(cells.map((cell) => PLACE[selection.place(cell.cpu_node, cell.page_node)]));
  return legend(Object.values(PLACE).filter((place) => used.has(place)));
}
