// Other ways to run the program: those that the model works out, and those that `tune` has timed.

import { Child, h } from "../dom";
import { Candidate, WhatIf } from "../profile";
import { Selection } from "../selection";
import { figure, secondsFigure, shareFigure } from "../widgets/figures";
import { planDownload } from "../widgets/findings";
import { badge, card, wholeRunBadge } from "../widgets/layout";
import { Column, table } from "../widgets/table";

export function whatIfCard(selection: Selection): Child {
  const { what_if: whatIf, share_rules: rules } = selection.profile;
  if (!whatIf) return null;
  const share = (key: "remote_memory_share" | "busiest_node_share", title: string) =>
    ({
      key,
      title,
      kind: "number",
      cell: (row) => (row[key] === null ? rules.unknown : shareFigure(key, row[key])),
    }) as Column<WhatIf>;
  const columns: Column<WhatIf>[] = [
    { key: "name", title: "Placement", kind: "text", cell: ({ title }) => title },
    share("remote_memory_share", "Remote"),
    share("busiest_node_share", "Busiest node"),
    {
      key: "gain",
      title: "Wins at most",
      kind: "number",
      cell: ({ gain_high, gain_text }) => figure("gain_high", gain_high, gain_text),
    },
  ];
  return card(
    "What if",
    { span: 5, id: "what-if", aside: wholeRunBadge(selection) },
    table(whatIf.rows, columns, { key: "what-if", name: ({ name }) => `what-if:${name}` }),
    h("p.hint.below-table", {}, whatIf.limits),
  );
}

function speedup(row: Candidate, key: "speedup" | "speedup_low" | "speedup_high"): Child {
  const value = row[key];
  return figure(key, value, value === null ? "–" : `${value.toFixed(2)}x`);
}

export function tuningCard(selection: Selection): Child {
  const { tuning } = selection.profile;
  if (!tuning) return null;
  const badges: Record<string, string> = { faster: "better", slower: "worse", failed: "warning" };
  const columns: Column<Candidate>[] = [
    {
      key: "name",
      title: "Candidate",
      kind: "name",
      cell: ({ name, failure }) => [
        name,
        failure && h("span.context", { title: failure }, failure),
      ],
    },
    {
      key: "time",
      title: "Time",
      kind: "number",
      cell: ({ time_s }) => secondsFigure("time_s", time_s),
    },
    { key: "speedup", title: "Speed-up", kind: "number", cell: (row) => speedup(row, "speedup") },
    {
      key: "interval",
      title: `${Math.round(100 * tuning.confidence)}% interval`,
      kind: "number",
      cell: (row) =>
        row.speedup_low === null
          ? "–"
          : [speedup(row, "speedup_low"), " to ", speedup(row, "speedup_high")],
    },
    {
      key: "verdict",
      title: "Verdict",
      kind: "text",
      cell: ({ verdict }) => badge(verdict, badges[verdict]),
    },
  ];
  return card(
    "Measured by tune",
    { id: "tuning", row: "tuning", aside: planDownload(selection) },
    h(
      "p.lead",
      {},
      tuning.conclusion,
      tuning.baseline_s !== null && [
        " The baseline takes ",
        secondsFigure("baseline_s", tuning.baseline_s),
        ".",
      ],
    ),
    table(tuning.rows, columns, { key: "tuning", name: ({ name }) => `candidate:${name}` }),
  );
}
