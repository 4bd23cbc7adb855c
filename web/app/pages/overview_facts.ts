// The lower cards of the overview: distances, pages, the run, and the quality of the data.

import { legend, meter, present, stackedBar } from "../charts/bars";
import { distance } from "../charts/matrix";
import { Child, h } from "../dom";
import * as format from "../format";
import { PLACES } from "../palette";
import { Selection } from "../selection";
import { greatest, groupBy, noSums, sumBy, Sums, total } from "../sums";
import { bytesFigure, countFigure, shareFigure } from "../widgets/figures";
import { badge, card, empty, facts, wholeRunBadge } from "../widgets/layout";

const SAMPLERS: Record<string, string> = {
  timer: "Timer, with addresses from the registers",
  pebs: "Intel PEBS",
  ibs: "AMD IBS",
};

function barRow(row: string, label: string, bar: Child, ...values: Child[]): Child {
  return h(
    "div.bar-row",
    { "data-row": row },
    h("span", {}, label),
    bar,
    values.map((text) => h("span.value", {}, text)),
  );
}

export function distancesCard(selection: Selection, cells: Sums[]): Child {
  const byDistance = groupBy(cells, (cell) => distance(selection, cell.cpu_node, cell.page_node));
  const all = selection.total.traffic || 1;
  const rows = [...byDistance]
    .sort(([a], [b]) => (a || Infinity) - (b || Infinity))
    .map(([value, group]) => {
      const places = noSums();
      for (const cell of group)
        places[selection.place(cell.cpu_node, cell.page_node)] += cell.traffic;
      const { samples, traffic } = total(group);
      const label = value ? `Distance ${value}` : "Unknown";
      return barRow(
        `distance:${value}`,
        label,
        stackedBar(PLACES, places, all),
        countFigure("samples", samples),
        shareFigure("traffic_share", traffic / all),
      );
    });
  return card(
    "Distances",
    {
      span: 6,
      hint: "Samples and traffic by the firmware's distance, where 10 is local",
      id: "distances",
    },
    rows.length
      ? [h("div", {}, rows), legend(present(PLACES, selection.total))]
      : empty("No accesses"),
  );
}

export function pagesCard(selection: Selection): Child {
  const { nodes, quality } = selection.profile;
  const isResident = nodes.some(({ peak_bytes }) => peak_bytes > 0);
  const values = nodes.map((node) => (isResident ? node.peak_bytes : node.touched_bytes));
  const most = greatest(values);
  const rows = nodes.map((node, i) =>
    barRow(
      `pages:${node.id}`,
      `Node ${node.id}${node.kind === "hbm" ? " (HBM)" : ""}`,
      meter(values[i] / most),
      ...(isResident ? [bytesFigure("peak_bytes", node.peak_bytes)] : []),
      bytesFigure("first_touch_bytes", node.touched_bytes),
    ),
  );
  return card(
    "Pages per node",
    {
      span: 6,
      id: "pages",
      hint: isResident
        ? "The most that polling found resident, and then all that was first touched"
        : "First touched on each node",
      aside: wholeRunBadge(selection),
    },
    most ? h(nodes.length > 8 ? "div.two-columns" : "div", {}, rows) : empty("Not recorded"),
    quality.migrated_pages > 0 &&
      h(
        "p.hint",
        { "data-row": "quality" },
        countFigure("migrated_pages", quality.migrated_pages),
        " pages of 4 KiB migrated, ",
        countFigure("balancer_migrated_pages", quality.balancer_migrated_pages),
        " of them by the NUMA balancer.",
      ),
  );
}

export function runCard({ profile }: Selection): Child {
  const { run, machine, ranks } = profile;
  const started = new Date(run.started_unix_s * 1000).toISOString();
  const hosts = new Set(ranks.map(({ host }) => host)).size;
  return card(
    "Run",
    { span: 6, id: "run" },
    facts([
      ["Command", run.command && h("span.code", {}, run.command)],
      ["Taken by", `numaprof ${run.mode}`],
      ["Ranks", ranks.length > 1 && format.count(ranks.length)],
      ["Host", hosts > 1 ? `${run.host} and ${hosts - 1} more` : run.host],
      ["Started", run.started_unix_s > 0 && `${started.slice(0, 19).replace("T", " ")} UTC`],
      ["Ended", run.ending],
      ["Kernel", machine.kernel],
      ["NUMA balancing", machine.kernel && (machine.numa_balancing ? "on" : "off")],
      ["Huge pages", machine.huge_pages],
      [
        "Environment",
        run.environment.length > 0 && run.environment.map((setting) => h("div.code", {}, setting)),
      ],
      ["Report by", `numaprof ${profile.version}`],
    ]),
  );
}

export function qualityCard(selection: Selection): Child {
  const { quality, sampler, notes, complete, tables } = selection.profile;
  const { taken, samples } = total(sumBy(tables.threads, [], null));
  const loss = (name: string, lost: number) =>
    lost ? h("span.badge.warning", {}, countFigure(name, lost)) : "none";
  const coverage = Object.entries(quality.coverage).map(([name, value]) =>
    badge(
      `${name.replace("_", " ")}: ${value === "none" ? "unknown" : value}`,
      value === "exact" ? "" : "warning",
    ),
  );
  return card(
    "Quality of the data",
    { span: 6, id: "quality", row: "quality", aside: wholeRunBadge(selection) },
    facts([
      [
        "Sampler",
        [SAMPLERS[sampler] ?? sampler, quality.reason && h("p.hint", {}, quality.reason)],
      ],
      ["Rate", quality.frequency_hz > 0 && `${format.count(quality.frequency_hz)} Hz`],
      ["Events", quality.events.join(", ")],
      ["Samples", countFigure("samples", taken)],
      [
        "With an address",
        taken > 0 && [
          countFigure("addressed", samples),
          " (",
          shareFigure("addressed_share", samples / taken),
          ")",
        ],
      ],
      ["Lost samples", loss("lost", quality.lost_samples)],
      ["Lost events", loss("lost_events", quality.lost_events)],
      [
        "Throttled",
        quality.throttles > 0 && badge(format.plural(quality.throttles, "time"), "warning"),
      ],
      ["File", complete ? "complete" : badge("cut short", "warning")],
      ["Histories", h("div.badges", {}, coverage)],
    ]),
    notes.length > 0 &&
      h(
        "ul.notes",
        {},
        notes.map((note) => h("li", {}, note)),
      ),
  );
}
