// The lower cards of the overview: distances, pages, the run, and the quality of the data.

import { legend, meter, present, stackedBar } from "../charts/bars";
import { distance } from "../charts/matrix";
import { Child, h } from "../dom";
import * as format from "../format";
import { PLACES } from "../palette";
import { Selection } from "../selection";
import { greatest, groupBy, noSums, sumBy, Sums, total } from "../sums";
import { wholeRunBadge } from "../widgets/findings";
import { badge, card, empty, facts } from "../widgets/layout";

const SAMPLERS: Record<string, string> = {
  timer: "Timer, with addresses from the registers",
  pebs: "Intel PEBS",
  ibs: "AMD IBS",
};

function barRow(label: string, bar: Child, ...values: string[]): Child {
  return h(
    "div.bar-row",
    {},
    h("span", {}, label),
    bar,
    values.map((text) => h("span.value", {}, text)),
  );
}

export function distancesCard(selection: Selection, cells: Sums[]): Child {
  const byDistance = groupBy(cells, (cell) => distance(selection, cell.cpu_node, cell.page_node));
  const all = selection.total.samples;
  const rows = [...byDistance]
    .sort(([a], [b]) => (a || Infinity) - (b || Infinity))
    .map(([value, group]) => {
      const places = noSums();
      for (const cell of group)
        places[selection.place(cell.cpu_node, cell.page_node)] += cell.samples;
      const { samples } = total(group);
      const label = value ? `Distance ${value}` : "Unknown";
      return barRow(
        label,
        stackedBar(PLACES, places, all),
        format.count(samples),
        format.percent(samples / all),
      );
    });
  return card(
    "Distances",
    { span: 6, hint: "Accesses by the firmware's distance, where 10 is local", id: "distances" },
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
      `Node ${node.id}${node.kind === "hbm" ? " (HBM)" : ""}`,
      meter(values[i] / most),
      format.bytes(values[i]),
      ...(isResident ? [format.bytes(node.touched_bytes)] : []),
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
      aside: wholeRunBadge(selection.range !== null),
    },
    most ? h(nodes.length > 8 ? "div.two-columns" : "div", {}, rows) : empty("Not recorded"),
    quality.migrated_pages > 0 &&
      h(
        "p.hint",
        {},
        `${format.bytes(quality.migrated_pages * 4096)} migrated, ` +
          `${format.bytes(quality.balancer_migrated_pages * 4096)} of it by the NUMA balancer.`,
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
  const loss = (lost: number) => (lost ? badge(format.count(lost), "warning") : "none");
  const coverage = Object.entries(quality.coverage).map(([name, value]) =>
    badge(
      `${name.replace("_", " ")}: ${value === "none" ? "unknown" : value}`,
      value === "exact" ? "" : "warning",
    ),
  );
  return card(
    "Quality of the data",
    { span: 6, id: "quality", aside: wholeRunBadge(selection.range !== null) },
    facts([
      [
        "Sampler",
        [SAMPLERS[sampler] ?? sampler, quality.reason && h("p.hint", {}, quality.reason)],
      ],
      ["Rate", quality.frequency_hz > 0 && `${format.count(quality.frequency_hz)} Hz`],
      ["Events", quality.events.join(", ")],
      ["Samples", h("span", { id: "taken", "data-value": taken }, format.count(taken))],
      [
        "With an address",
        taken > 0 && `${format.count(samples)} (${format.percent(samples / taken)})`,
      ],
      ["Lost samples", loss(quality.lost_samples)],
      ["Lost events", loss(quality.lost_events)],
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
