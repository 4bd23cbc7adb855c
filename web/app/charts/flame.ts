// A flame graph of the call paths that allocated a site, with the outermost caller on top.

import { hierarchy, HierarchyRectangularNode, partition } from "d3-hierarchy";

import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { SourcePoint } from "../profile";
import { go, indexParameter } from "../route";
import { Selection } from "../selection";
import { remoteShare } from "../shares";
import { noSums, Sums, total } from "../sums";
import { bytesFigure, counterFigure, countFigure, remoteFigure } from "../widgets/figures";
import { arrowKeys } from "../widgets/keys";
import { codeLink, functionOf, sourceAddress } from "../widgets/links";
import { tip, withTooltip } from "../widgets/tooltip";

const ROW = 28;
const CHARACTER_WIDTH = 7.3;

export interface CallPath {
  frames: SourcePoint[];
  sums: Sums;
}

interface Call {
  /** In the order of the paths, and 0 for the root. */
  id: number;
  frame: SourcePoint;
  /** Of the paths through this call, and of those that end in it. */
  sums: Sums;
  own: Sums;
  callees: Map<string, Call>;
}

function newCall(id: number, frame: SourcePoint): Call {
  return { id, frame, sums: noSums(), own: noSums(), callees: new Map() };
}

function callTree(paths: CallPath[]): Call {
  const root = newCall(0, { name: "", function: null, file: null, line: 0 });
  let calls = 1;
  for (const { frames, sums } of paths) {
    let call = root;
    for (const frame of frames) {
      const key = JSON.stringify(frame);
      const callee = call.callees.get(key) ?? newCall(calls++, frame);
      call.callees.set(key, callee);
      call = callee;
      call.sums = total([call.sums, sums]);
    }
    call.own = total([call.own, sums]);
  }
  return root;
}

/** The line comes first, since a long function name would push it out of the box. */
function frameLabel({ name, function: routine }: SourcePoint): string {
  return routine && name.split("+")[0] !== routine ? `${name}  ${routine}` : name;
}

type CallNode = HierarchyRectangularNode<Call>;

/** `zoomed` fills the width of the chart. */
function frameBox(selection: Selection, node: CallNode, zoomed: CallNode, chartWidth: number) {
  const { id, frame, sums } = node.data;
  const scale = (at: number) =>
    chartWidth * Math.max(0, Math.min(1, (at - zoomed.x0) / (zoomed.x1 - zoomed.x0)));
  const [x, y] = [scale(node.x0), (node.depth - 1) * ROW];
  const width = scale(node.x1) - x - 1;
  const remoteWidth = width * (remoteShare(selection.rules, sums) || 0);
  const remote = { x, width: remoteWidth, style: { fill: "var(--remote)" } };
  const element = svg(
    node.depth < zoomed.depth ? "g.frame.caller" : "g.frame",
    {
      role: "button",
      "aria-label": frameLabel(frame),
      "aria-current": node === zoomed || null,
      "data-key": `frame=${id}`,
      onclick: () => go({ zoom: node === zoomed ? null : id }),
    },
    svg("rect.well", { x, y, width, height: ROW - 3, rx: 3 }),
    remoteWidth > 0 && [
      svg("rect", { ...remote, y, height: ROW - 3, opacity: 0.18 }),
      svg("rect", { ...remote, y: y + ROW - 6, height: 3 }),
    ],
    svg(
      "text.code.strong",
      { x: x + 8, y: y + ROW / 2 - 2 },
      format.ellipsis(frameLabel(frame), Math.floor((width - 12) / CHARACTER_WIDTH)),
    ),
  );
  return withTooltip(element, () =>
    tip(
      frameLabel(frame),
      ["Cost", counterFigure(selection, "cost", sums)],
      ["Remote share", remoteFigure(selection, sums)],
      ["Samples", countFigure("samples", sums.samples)],
      ["Allocated", bytesFigure("bytes", sums.bytes)],
      ["Blocks", countFigure("allocations", sums.allocations)],
    ),
  );
}

function zoomBar({ data: { id, frame } }: CallNode): Child {
  if (id === 0) return h("p.hint.zoom", {}, "Choose a call to zoom in on it.");
  const onclick = () => go({ zoom: null });
  return h(
    "p.zoom",
    {},
    h("button.text", { onclick, id: "zoom-out" }, "Zoom out"),
    h("span.story-line", {}, codeLink(frame.name, sourceAddress(frame)), functionOf(frame)),
  );
}

/** Widths follow the counter `measure`. */
export function flameChart(selection: Selection, paths: CallPath[], measure: string): Child {
  const tree = hierarchy(callTree(paths), (call) => [...call.callees.values()])
    .sum((call) => call.own[measure])
    .sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const root = partition<Call>()(tree);
  const wanted = indexParameter("zoom", Infinity);
  const zoomed = root.descendants().find(({ data, value }) => data.id === wanted && value) ?? root;
  const nodes = [...zoomed.ancestors().slice(1).reverse(), ...zoomed.descendants()].slice(1);

  const chart = responsive((width) => {
    const drawn = nodes.filter(({ x0, x1 }) => (width * (x1 - x0)) / (zoomed.x1 - zoomed.x0) >= 2);
    const boxes = drawn.map((node) => frameBox(selection, node, zoomed, width));
    const height = (drawn[drawn.length - 1]?.depth ?? 0) * ROW;
    const element = svg(
      "svg.chart",
      { width, height, role: "group", "aria-label": "Call paths" },
      boxes,
    );
    arrowKeys(element, boxes);
    return element;
  });
  return [zoomBar(zoomed), chart];
}
