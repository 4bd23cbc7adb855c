// A lane for each thread: its affinity, the node that it ran on, and its memory policy.

import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { BINDING } from "../palette";
import { History, Thread } from "../profile";
import { Selection } from "../selection";
import { greatest } from "../sums";
import { arrowKeys } from "../widgets/keys";
import { showTooltipAt, tip, withTooltip } from "../widgets/tooltip";
import { legend } from "./bars";
import { nodeLabel } from "./matrix";
import { timeAxis, timeBrush, TimeScale, timeScale } from "./time";

const TOP = 4;
const BAND = 17;
const LANE_GAP = 9;
const CHARACTER_WIDTH = 6.4;

interface Stretch {
  begin: number;
  end: number;
  labels: string[];
  colour: string;
  detail: [string, string][];
}

/** Each change lasts until the next. */
function lasting<T extends { time_ns: number }>(changes: T[], thread: Thread) {
  return changes.map((change, i) => ({
    change,
    begin: Math.max(change.time_ns, thread.begin_ns),
    end: changes[i + 1]?.time_ns ?? thread.end_ns,
  }));
}

function tracks(thread: Thread, { affinities, stays, policies }: History): Stretch[][] {
  const affinity = lasting(affinities, thread).map(({ change, begin, end }): Stretch => {
    const { label, colour } = BINDING[change.binding];
    const detail: [string, string][] = [
      ["Affinity", `${label}: CPUs ${change.cpus}, nodes ${change.nodes}`],
      ["Set", `at ${format.instant(change.time_ns)} (${change.cause})`],
    ];
    return { begin, end, colour, detail, labels: [`${label} · CPUs ${change.cpus}`, label] };
  });
  const actual = stays.map(({ begin_ns, end_ns, node, mixed }): Stretch => {
    const short = node === null ? "?" : nodeLabel(node);
    const name = `${mixed ? "mostly " : ""}node ${short}`;
    const colour = `var(--shade-${((node ?? 0) % 2) * 2 + 2})`;
    return {
      begin: begin_ns,
      end: end_ns,
      colour,
      labels: [`on ${name}`, short],
      detail: [["Ran on", name]],
    };
  });
  const policy = lasting(policies, thread)
    .filter(({ change }) => !change.is_default)
    .map(({ change: { text }, begin, end }): Stretch => {
      const colour = "var(--policy)";
      return { begin, end, colour, labels: [`Policy: ${text}`], detail: [["Memory policy", text]] };
    });
  return [affinity, actual, policy].filter((track) => track.length);
}

function band({ begin, end, labels, colour }: Stretch, x: TimeScale, y: number): Child {
  const width = Math.max(1, x(end) - x(begin) - 0.5);
  const label = labels.find((text) => text.length * CHARACTER_WIDTH + 10 < width);
  const box = { x: x(begin), y, width, style: { fill: colour } };
  return [
    svg("rect", { ...box, height: BAND - 1, opacity: 0.3 }),
    svg("rect", { ...box, height: 2.5, y: y + BAND - 3.5 }),
    label && svg("text.strong.small", { x: x(begin) + 6, y: y + BAND / 2 - 1.5 }, label),
  ];
}

export function historyChart(selection: Selection, threads: number[], histories: History[]): Child {
  const lanes = threads.map((index) => ({
    name: selection.threadName(index),
    tracks: tracks(selection.profile.threads[index], histories[index]),
  }));
  type Lane = (typeof lanes)[number];

  function laneTip({ name, tracks }: Lane, time: number): Child {
    const now = tracks.map((track) => track.find(({ begin, end }) => begin <= time && time <= end));
    return tip(
      `${name} at ${format.instant(time)}`,
      ...now.flatMap((stretch) => stretch?.detail ?? []),
    );
  }

  function draw(width: number): Child {
    const left = Math.min(width / 4, 20 + 6.8 * greatest(lanes.map(({ name }) => name.length)));
    const x = timeScale(selection, left, width);
    const tops = [TOP];
    const items = lanes.map((lane, i) => {
      const y = tops[i];
      tops.push(y + Math.max(1, lane.tracks.length) * BAND + LANE_GAP);
      const element = svg(
        "g.lane",
        { role: "img", "aria-label": lane.name },
        svg(
          "text.end",
          { x: left - 12, y: y + BAND / 2 },
          format.ellipsis(lane.name, Math.floor(left / 6.8)),
        ),
        lane.tracks.map((track, row) => track.map((stretch) => band(stretch, x, y + row * BAND))),
      );
      const { begin_ns, end_ns } = selection.profile.threads[threads[i]];
      return withTooltip(element, () => laneTip(lane, (begin_ns + end_ns) / 2));
    });
    const height = tops[lanes.length];
    const brush = timeBrush(selection, x, 0, height) as SVGGElement;
    const chart = svg(
      "svg.chart",
      { width, height, role: "group", "aria-label": "History of each thread" },

      items,
      brush,
    );
    // The brush lies over the lanes, so it has to show their tooltips.
    withTooltip(brush, () => null).addEventListener("pointermove", ({ clientX, clientY }) => {
      const origin = chart.getBoundingClientRect();
      const lane = lanes[tops.findIndex((top) => top > clientY - origin.top) - 1];
      showTooltipAt(
        brush,
        lane && laneTip(lane, x.invert(clientX - origin.left)),
        clientX,
        clientY,
      );
    });
    arrowKeys(chart, items);
    return [
      svg("svg.chart.axis", { width, height: 20, "aria-hidden": true }, timeAxis(x, 8)),
      chart,
    ];
  }

  const colours = new Set(lanes.flatMap(({ tracks }) => tracks.flat().map(({ colour }) => colour)));
  const keys = [...BINDING, { label: "Memory policy", colour: "var(--policy)" }].filter(
    ({ colour }) => colours.has(colour),
  );
  return [
    h("div.lanes.scroller", { "data-key": "lanes" }, responsive(draw)),
    legend([...keys, { label: "Node that it ran on", colour: "var(--shade-3)" }]),
  ];
}
