// A flame graph of the call paths that allocated a site, with the outermost caller on top.

import { hierarchy, HierarchyRectangularNode, partition } from "d3-hierarchy";

import { Child, responsive, svg } from "../dom";
import * as format from "../format";
import { SourcePoint } from "../profile";
import { Selection } from "../selection";
import { noSums, remoteShare, Sums, total } from "../sums";
import { arrowKeys } from "../widgets/keys";
import { sourceAddress } from "../widgets/links";
import { tip, withTooltip } from "../widgets/tooltip";

const ROW = 28;
const CHARACTER_WIDTH = 7.3;

export interface CallPath {
  frames: SourcePoint[];
  sums: Sums;
}

interface Call {
  frame: SourcePoint;
  /** Of the paths through this call, and of those that end in it. */
  sums: Sums;
  own: Sums;
  callees: Map<string, Call>;
}

function newCall(frame: SourcePoint): Call {
  return { frame, sums: noSums(), own: noSums(), callees: new Map() };
}

function callTree(paths: CallPath[]): Call {
  const root = newCall({ name: "", function: null, file: null, line: 0 });
  for (const { frames, sums } of paths) {
    let call = root;
    for (const frame of frames) {
      const key = JSON.stringify(frame);
      const callee = call.callees.get(key) ?? newCall(frame);
      call.callees.set(key, callee);
      call = callee;
      call.sums = total([call.sums, sums]);
    }
    call.own = total([call.own, sums]);
  }
  return root;
}

function frameLabel({ name, function: routine }: SourcePoint): string {
  return routine && name.split("+")[0] !== routine ? `${routine}  ${name}` : name;
}

function frameBox(selection: Selection, node: HierarchyRectangularNode<Call>) {
  const { frame, sums } = node.data;
  const [x, y, width] = [node.x0, (node.depth - 1) * ROW, node.x1 - node.x0 - 1];
  const remoteWidth = width * (remoteShare(sums) || 0);
  const href = sourceAddress(frame);
  const remote = { x, width: remoteWidth, style: { fill: "var(--remote)" } };
  const element = svg(
    href ? "a.frame" : "g.frame",
    { href, "aria-label": frameLabel(frame) },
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
      ["Cost", selection.cost(sums.cost)],
      ["Remote share", format.percent(remoteShare(sums))],
      ["Samples", format.count(sums.samples)],
      ["Allocated", `${format.bytes(sums.bytes)} in ${format.plural(sums.allocations, "block")}`],
    ),
  );
}

/** Widths follow the counter `measure`. */
export function flameChart(selection: Selection, paths: CallPath[], measure: string): Child {
  const tree = hierarchy(callTree(paths), (call) => [...call.callees.values()])
    .sum((call) => call.own[measure])
    .sort((a, b) => (b.value ?? 0) - (a.value ?? 0));

  return responsive((width) => {
    const nodes = partition<Call>()
      .size([width, 1])(tree)
      .descendants()
      .filter((node) => node.depth > 0 && node.x1 - node.x0 >= 2);
    const boxes = nodes.map((node) => frameBox(selection, node));
    const height = (nodes[nodes.length - 1]?.depth ?? 0) * ROW;
    const chart = svg(
      "svg.chart",
      { width, height, role: "group", "aria-label": "Call paths" },
      boxes,
    );
    arrowKeys(chart, boxes);
    return chart;
  });
}
