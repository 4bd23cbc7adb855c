// A drawing of the machine: sockets, their nodes, and each node's CPUs and memory.

import { Child, h } from "../dom";
import * as format from "../format";
import { MemoryNode } from "../profile";
import { Selection } from "../selection";
import { groupBy, indexBy, Sums } from "../sums";
import { shareFigure } from "../widgets/figures";
import { badge, empty } from "../widgets/layout";
import { tip, withTooltip } from "../widgets/tooltip";
import { meter } from "./bars";

const MAX_CPUS_DRAWN = 128;

function nodeTip(node: MemoryNode, running: number, serving: number): Child {
  return tip(
    `Node ${node.id}`,
    ["CPUs", format.ranges(node.cpus) || "none"],
    node.bytes > 0 && ["Memory", `${format.bytes(node.bytes)} ${node.subtype}`],
    node.bandwidth_mib_s > 0 && ["Bandwidth", `${format.bytes(node.bandwidth_mib_s * 2 ** 20)}/s`],
    node.latency_ns > 0 && ["Latency", format.duration(node.latency_ns)],
    ["Accesses made here", format.percent(running)],
    ["Accesses to this memory", format.percent(serving)],
  );
}

function gauge(label: string, name: string, share: number): Child {
  return h(
    "div.gauge",
    {},
    h("span", {}, label),
    meter(share),
    h("b", {}, shareFigure(name, share)),
  );
}

export function topologyChart(selection: Selection): Child {
  const { nodes } = selection.profile;
  if (!nodes.length) return empty("The profile does not describe its machine");
  const samplesBy = (key: string): ((node: number) => Sums) =>
    indexBy(selection.sumBy(selection.tables.traffic, [key]), key);
  const [byCpu, byPage] = [samplesBy("cpu_node"), samplesBy("page_node")];

  function box(node: MemoryNode): Child {
    const running = byCpu(node.id).traffic / selection.total.traffic;
    const serving = byPage(node.id).traffic / selection.total.traffic;
    const element = h(
      `div.node.${node.kind}`,
      { tabindex: 0, "data-row": `node:${node.id}` },
      h(
        "div.node-title",
        {},
        h("strong", {}, `Node ${node.id}`),
        node.kind !== "dram" && badge(node.kind === "hbm" ? "HBM" : "Expander", node.kind),
        node.bytes > 0 && h("span", {}, format.bytes(node.bytes)),
      ),
      h(
        "div.cpus",
        {},
        node.cpus.length <= MAX_CPUS_DRAWN && node.cpus.map(() => h("i")),
        h("span", {}, node.cpus.length ? format.plural(node.cpus.length, "CPU") : "No CPUs"),
      ),
      node.cpus.length > 0 && gauge("Makes", "makes", running),
      gauge("Serves", "serves", serving),
    );
    return withTooltip(element, () => nodeTip(node, running, serving));
  }

  const sockets = [...groupBy(nodes, ({ socket }) => (socket < 0 ? Infinity : socket))];
  return h(
    nodes.length > 8 ? "div.topology.dense" : "div.topology",
    {},
    sockets
      .sort(([a], [b]) => a - b)
      .map(([socket, members]) =>
        h(
          "div.socket",
          { style: { "--nodes": String(members.length) } },
          h("h3", {}, socket === Infinity ? "No socket" : `Socket ${socket}`),
          h("div.nodes", {}, members.map(box)),
        ),
      ),
  );
}
