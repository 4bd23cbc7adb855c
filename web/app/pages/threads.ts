// Each thread's cost, its accesses by node, and its history of pinning and policy.

import { legend, swatch } from "../charts/bars";
import { HeatRow, heatRows, rowHeightFor } from "../charts/heat_rows";
import { historyChart } from "../charts/history";
import { matrixChart, nodeAxis, nodeLabel } from "../charts/matrix";
import { announceShown, Child, h, replace, responsive, svg } from "../dom";
import * as format from "../format";
import { BINDING, intensity, MIXED, MOSTLY, PLACE } from "../palette";
import { loadPart } from "../parts";
import { History } from "../profile";
import { indexParameter, linkHere } from "../route";
import { Selection } from "../selection";
import { groupBy, Sums, total } from "../sums";
import { Stays, threadStays } from "../thread_stays";
import { costLegend, counterPanel, counterTip, workerColumns } from "../widgets/counters";
import { countFigure, figure } from "../widgets/figures";
import { folded } from "../widgets/folding";
import { card, empty, grid } from "../widgets/layout";
import { hereLink } from "../widgets/links";
import { searchBox, searched } from "../widgets/search";
import { Column, table } from "../widgets/table";
import { tip } from "../widgets/tooltip";

const FIRST_LANES = { key: "lanes", limit: 64, noun: "thread" };
const FIRST_MAP_ROWS = { key: "thread-matrix", limit: 512, noun: "thread" };

interface ThreadRow {
  index: number;
  stays: Stays;
  sums: Sums;
}

function columns(selection: Selection, rows: ThreadRow[]): Column<ThreadRow>[] {
  return [
    {
      key: "name",
      title: "Thread",
      kind: "name",
      cell: ({ index }) => selection.threadName(index),
      sortBy: ({ index }) => selection.threadName(index),
    },
    {
      key: "binding",
      title: "Affinity",
      help: "During most of its samples",
      kind: "text",
      cell: ({ stays: { binding } }) =>
        binding === null
          ? "–"
          : [swatch(BINDING[binding].colour), figure("binding", binding, BINDING[binding].label)],
      sortBy: ({ stays }) => stays.binding ?? NaN,
    },
    {
      key: "node",
      title: "Main node",
      help: "Where most of its samples ran",
      kind: "number",
      cell: ({ stays }) => figure("node", stays.main_node, String(stays.main_node ?? "–")),
      sortBy: ({ stays }) => stays.main_node ?? NaN,
    },
    {
      key: "moves",
      title: "Moves",
      help: "Changes of node between one sample and the next",
      kind: "number",
      cell: ({ stays }) => countFigure("node_changes", stays.node_changes),
      sortBy: ({ stays }) => stays.node_changes,
    },
    ...workerColumns(selection, rows),
  ];
}

/** Those that changed nodes, and then the costliest. */
function notableFirst(rows: ThreadRow[]): number[] {
  const moved = ({ stays }: ThreadRow) => Math.sign(stays.node_changes);
  return [...rows]
    .sort((a, b) => moved(b) - moved(a) || b.sums.cost - a.sums.cost)
    .map(({ index }) => index);
}

function inOwnOrder(threads: number[]): number[] {
  return [...threads].sort((a, b) => a - b);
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
    const { traffic } = selection.thread(thread);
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
          opacity: intensity(total(group).traffic, traffic),
        };
      }),
      tooltip(column) {
        const shown =
          column === null ? [...byPage.values()].flat() : (byPage.get(nodes[column]) ?? []);
        const lines = shown
          .sort((a, b) => b.traffic - a.traffic)
          .slice(0, 12)
          .map((cell): [string, string] => [
            `From ${selection.nodeName(cell.cpu_node)} to ${selection.nodeName(cell.page_node)}`,
            format.percent(cell.traffic / traffic),
          ]);
        return tip(selection.threadName(thread), ...lines);
      },
    };
  }

  const rows = threads.filter((thread) => byThread.has(thread)).map(row);
  if (!rows.length) return empty("No accesses");
  const chart = responsive((width) => {
    const labelWidth = Math.min(170, width / 2);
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
  const row = `thread:${thread}`;
  // With the key of the thread's row, closing takes the focus back there.
  const close = hereLink({ thread: null }, { "data-key": row, id: "close-thread" }, "Close");
  const counters = card(
    selection.threadName(thread),
    { span: 7, id: "thread", row, aside: close },
    counterPanel(selection, selection.thread(thread)),
  );
  counters.tabIndex = -1;
  counters.dataset.reveal = "";
  return [counters, card("Its access matrix", { span: 5, row }, matrixChart(selection, cells))];
}

export async function threadsPage(selection: Selection): Promise<Child> {
  const { threads } = selection.profile;
  if (!threads.length)
    return grid(card("Threads", {}, empty("No threads", "The profile names none.")));

  const histories = (await loadPart<History[]>("histories")) ?? [];
  const rows = threadStays(selection).map((stays, index) => ({
    index,
    stays,
    sums: selection.thread(index),
  }));
  const current = indexParameter("thread", threads.length);
  const [tableBox, historyBox, matrixBox] = [h("div"), h("div"), h("div")];

  function draw(): void {
    const found = searched(rows, ({ index }) => selection.threadName(index));
    replace(
      tableBox,
      table(found, columns(selection, rows), {
        key: "threads",
        name: ({ index }) => `thread:${index}`,
        sortParameter: "sort",
        defaultSort: "-cost",
        pageSize: 12,
        link: ({ index }) => linkHere({ thread: index }),
        tooltip: ({ index, sums }) => counterTip(selection, selection.threadName(index), sums),
        isCurrent: ({ index }) => index === current,
      }),
    );
    const notable = notableFirst(found);
    replace(
      historyBox,
      folded(notable, FIRST_LANES, (shown) =>
        historyChart(selection, inOwnOrder(shown), histories),
      ),
    );
    replace(
      matrixBox,
      folded(notable, FIRST_MAP_ROWS, (shown) => threadMatrix(selection, inOwnOrder(shown))),
    );
    [historyBox, matrixBox].forEach(announceShown);
  }
  draw();

  return grid(
    card(
      "Threads",
      {
        id: "threads",
        hint: `${format.plural(threads.length, "thread")}. Choose one for its matrix.`,
        aside: [costLegend(selection), searchBox("Search threads", draw)],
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
      { span: 4, id: "thread-matrix", hint: "Share of the thread's own traffic" },
      matrixBox,
    ),
  );
}
