// Each thread's cost, its accesses by node, and its history of pinning and policy.

import { legend, present, swatch } from "../charts/bars";
import { HeatRow, heatRows, rowHeightFor } from "../charts/heat_rows";
import { historyChart } from "../charts/history";
import { matrixChart, nodeAxis, nodeLabel } from "../charts/matrix";
import { announceShown, Child, h, replace, responsive, svg } from "../dom";
import * as format from "../format";
import { BINDING, COSTS, intensity, MIXED, MOSTLY, PLACE, PLACES } from "../palette";
import { loadPart } from "../parts";
import { History, Thread } from "../profile";
import { indexParameter, linkHere } from "../route";
import { Selection } from "../selection";
import { groupBy, Sums, total } from "../sums";
import { counterPanel, counterTip, workerColumns } from "../widgets/counters";
import { card, empty, grid } from "../widgets/layout";
import { searchBox, searchMatcher } from "../widgets/search";
import { Column, table } from "../widgets/table";
import { tip } from "../widgets/tooltip";

const MAX_LANES = 64;
const MAX_MAP_ROWS = 512;

interface ThreadRow {
  index: number;
  thread: Thread;
  sums: Sums;
}

function columns(selection: Selection, rows: ThreadRow[]): Column<ThreadRow>[] {
  return [
    {
      key: "name",
      title: "Thread",
      kind: "name",
      cell: ({ index, thread }) =>
        h("span", { "data-tid": thread.tid }, selection.threadName(index)),
      sortBy: ({ index }) => selection.threadName(index),
    },
    {
      key: "binding",
      title: "Affinity",
      help: "During most of its samples, over the whole run",
      kind: "text",
      cell: ({ thread }) => [swatch(BINDING[thread.binding].colour), BINDING[thread.binding].label],
      sortBy: ({ thread }) => thread.binding,
    },
    {
      key: "node",
      title: "Main node",
      help: "Where most of its samples ran, over the whole run",
      kind: "number",
      cell: ({ thread }) => String(thread.main_node ?? "–"),
      sortBy: ({ thread }) => thread.main_node ?? NaN,
    },
    {
      key: "moves",
      title: "Moves",
      help: "Changes of node between one sample and the next, over the whole run",
      kind: "number",
      cell: ({ thread }) => format.count(thread.node_changes),
      sortBy: ({ thread }) => thread.node_changes,
    },
    ...workerColumns(selection, rows),
  ];
}

/** A few, in their own order: those that changed nodes, and then the costliest. */
function busiest(rows: ThreadRow[], limit: number): number[] {
  const moved = ({ thread }: ThreadRow) => Math.sign(thread.node_changes);
  return [...rows]
    .sort((a, b) => moved(b) - moved(a) || b.sums.cost - a.sums.cost)
    .slice(0, limit)
    .map(({ index }) => index)
    .sort((a, b) => a - b);
}

function threadMatrix(selection: Selection, threads: number[]): Child {
  const cells = selection.sumBy(selection.tables.traffic, ["thread", "cpu_node", "page_node"]);
  const byThread = groupBy(cells, ({ thread }) => thread);
  const nodes = nodeAxis(
    selection.profile.nodes.map(({ id }) => id),
    cells,
    "page_node",
  );

  const kinds = new Set<typeof MIXED>();

  function row(thread: number): HeatRow {
    const byPage = groupBy(byThread.get(thread) ?? [], ({ page_node }) => page_node);
    const { samples } = selection.thread(thread);
    return {
      label: selection.threadName(thread),
      cells: [...byPage].map(([node, group]) => {
        const main = group.reduce((a, b) => (b.samples > a.samples ? b : a));
        const isMixed = main.samples < MOSTLY * total(group).samples;
        const kind = isMixed ? MIXED : PLACE[selection.place(main.cpu_node, node)];
        kinds.add(kind);
        return {
          column: nodes.indexOf(node),
          colour: kind.colour,
          opacity: intensity(total(group).samples, samples),
        };
      }),
      tooltip(column) {
        const shown =
          column === null ? [...byPage.values()].flat() : (byPage.get(nodes[column]) ?? []);
        const lines = shown
          .sort((a, b) => b.samples - a.samples)
          .slice(0, 12)
          .map((cell): [string, string] => [
            `From ${selection.nodeName(cell.cpu_node)} to ${selection.nodeName(cell.page_node)}`,
            `${format.count(cell.samples)} (${format.percent(cell.samples / samples)})`,
          ]);
        return tip(selection.threadName(thread), ...lines);
      },
    };
  }

  const rows = threads.filter((thread) => byThread.has(thread)).map(row);
  if (!rows.length) return empty("No accesses");
  const chart = responsive((width) => {
    const labelWidth = Math.min(160, width / 3);
    const step = (width - labelWidth) / nodes.length;
    const label = (node: number, i: number) =>
      i % Math.ceil(16 / step) === 0 &&
      svg(
        "text.middle.strong",
        { x: labelWidth + (i + 0.5) * step, y: 9 },
        step > 60 && "Node ",
        nodeLabel(node),
      );
    return [
      svg("svg.chart", { width, height: 22, "aria-hidden": true }, nodes.map(label)),
      heatRows("Threads by memory node", rows, {
        width,
        labelWidth,
        columns: nodes.length,
        rowHeight: rowHeightFor(rows.length),
      }),
    ];
  });
  return [chart, legend([...kinds])];
}

function chosenThreadCards(selection: Selection, thread: number): Child {
  const cells = selection.sumBy(selection.tables.traffic, ["cpu_node", "page_node"], { thread });
  const close = h("a", { href: linkHere({ thread: null }) }, "Close");
  return [
    card(
      selection.threadName(thread),
      { span: 7, id: "thread", aside: close },
      counterPanel(selection, selection.thread(thread)),
    ),
    card("Its access matrix", { span: 5 }, matrixChart(selection, cells)),
  ];
}

export async function threadsPage(selection: Selection): Promise<Child> {
  const { threads } = selection.profile;
  if (!threads.length)
    return grid(card("Threads", {}, empty("No threads", "The profile names none.")));

  const histories = (await loadPart<History[]>("histories")) ?? [];
  const rows = threads.map((thread, index) => ({ index, thread, sums: selection.thread(index) }));
  const current = indexParameter("thread", threads.length);
  const [tableBox, historyBox, matrixBox] = [h("div"), h("div"), h("div")];

  function draw(): void {
    const matches = searchMatcher();
    const found = rows.filter(({ index }) => matches(selection.threadName(index)));
    const limited = (limit: number) =>
      found.length > limit &&
      h(
        "p.hint",
        {},
        `${limit} of ${format.count(found.length)} threads: those that moved, then the costliest. Search for others.`,
      );
    replace(
      tableBox,
      table(found, columns(selection, rows), {
        sortParameter: "sort",
        defaultSort: "-cost",
        pageSize: 12,
        link: ({ index }) => linkHere({ thread: index }),
        tooltip: ({ index, sums }) => counterTip(selection, selection.threadName(index), sums),
        isCurrent: ({ index }) => index === current,
      }),
    );
    replace(
      historyBox,
      historyChart(selection, busiest(found, MAX_LANES), histories),
      limited(MAX_LANES),
    );
    replace(
      matrixBox,
      threadMatrix(selection, busiest(found, MAX_MAP_ROWS)),
      limited(MAX_MAP_ROWS),
    );
    [historyBox, matrixBox].forEach(announceShown);
  }
  draw();

  const keys = present(selection.total.samples ? PLACES : COSTS, selection.total);
  return grid(
    card(
      "Threads",
      {
        id: "threads",
        hint: `${format.plural(threads.length, "thread")}. Choose one for its matrix.`,
        aside: [legend(keys), searchBox("Search threads", draw)],
      },
      tableBox,
    ),
    current !== null && chosenThreadCards(selection, current),
    card(
      "Pinning and policy over time",
      { span: 8, id: "history", hint: "Drag across the lanes to filter every page by time" },
      historyBox,
    ),
    card(
      "Whose memory each thread uses",
      { span: 4, id: "thread-matrix", hint: "Share of the thread's own accesses" },
      matrixBox,
    ),
  );
}
