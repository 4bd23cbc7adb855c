// A lane for each thread: its affinity, the node that it ran on, and its memory policy.

import { Child, h, responsive, svg } from "../dom";
import * as format from "../format";
import { BINDING } from "../palette";
import { History, Thread } from "../profile";
import { Selection } from "../selection";
import { greatest } from "../sums";
import { arrowKeys } from "../widgets/keys";
import { showTooltipAt, showTooltipBeside, tip, withTooltip } from "../widgets/tooltip";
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

interface Lane {
  name: string;
  tracks: Stretch[][];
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

/** What holds at an instant. `chosen` is shown for its track, however short it is. */
function laneTip({ name, tracks }: Lane, time: number, chosen?: Stretch): Child {
  const holds = ({ begin, end }: Stretch) => begin <= time && time <= end;
  const now = tracks.map((track) =>
    chosen && track.includes(chosen) ? chosen : track.filter(holds).pop(),
  );
  return tip(
    `${name} at ${format.instant(time)}`,
    ...now.flatMap((stretch) => stretch?.detail ?? []),
  );
}

/** Lets the left and right keys step through a lane's changes. */
function steppable(element: SVGElement, lane: Lane, x: TimeScale, top: number): SVGElement {
  const steps = lane.tracks.flat().sort((a, b) => a.begin - b.begin);
  const bottom = top + lane.tracks.length * BAND;
  const cursor = element.appendChild(svg("line.cursor", { y1: top - 2, y2: bottom + 2 }));
  let step = 0;

  function content(): Child {
    const time = steps[step]?.begin ?? 0;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, String(x(time)));
    const position = `Change ${step + 1} of ${steps.length}. The left and right keys move on.`;
    return [laneTip(lane, time, steps[step]), steps.length > 1 && h("p.hint", {}, position)];
  }

  element.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    step = Math.max(0, Math.min(steps.length - 1, step + move));
    showTooltipBeside(element, content());
  });
  return withTooltip(element, content);
}

export function historyChart(selection: Selection, threads: number[], histories: History[]): Child {
  const lanes = threads.map((index) => ({
    name: selection.threadName(index),
    tracks: tracks(selection.profile.threads[index], histories[index]),
  }));

  function draw(width: number): Child {
    const left = Math.min(width / 3, 20 + 6.8 * greatest(lanes.map(({ name }) => name.length)));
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
          format.middleEllipsis(lane.name, Math.floor((left - 12) / 6.6)),
        ),
        lane.tracks.map((track, row) => track.map((stretch) => band(stretch, x, y + row * BAND))),
      );
      return steppable(element, lane, x, y);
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
