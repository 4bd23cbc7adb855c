// Puts into words the verdict that numaprof reached on the whole run. A time range gets its
// figures, and no verdict of its own.

import { Child, h } from "../dom";
import * as format from "../format";
import { Selection } from "../selection";
import { remoteShare } from "../sums";
import { intervalText } from "../widgets/counters";
import { codeLink, siteAddress } from "../widgets/links";

type Text = [headline: Child, detail: Child];

function unplacedText({ total }: Selection): string {
  const share = format.percent(total.unplaced_memory_cost / total.memory_cost);
  return `${share} of the memory cost is on pages whose node is unknown.`;
}

function shareText(selection: Selection, remark: Child, color?: "local" | "remote"): Text {
  const { total, profile } = selection;
  const share = remoteShare(total);
  const value = h(
    "span.verdict-share",
    { "data-value": share, style: color ? { color: `var(--${color})` } : {} },
    format.percent(share),
  );
  return [
    [value, ` of the memory cost ${profile.prediction ? "would be" : "is"} remote`],
    [
      remark,
      `The 95% interval is ${intervalText(total)}. `,
      total.unplaced_memory_cost > 0 && unplacedText(selection),
    ],
  ];
}

function blame({ profile }: Selection): Child {
  const { worst_site: index, worst_site_share: share } = profile.verdict;
  return (
    index !== null && [
      codeLink(profile.sites[index].name, siteAddress(index)),
      ` accounts for ${format.percent(share)} of that. `,
    ]
  );
}

export function verdictText(selection: Selection): Text {
  const { total, profile, range } = selection;
  if (!total.samples && range) return ["No accesses in this part of the run", ""];
  if (!total.samples && profile.verdict.placement !== "no-traffic")
    return ["No memory access was sampled", "Record a longer run, or raise the rate with -F."];

  switch (profile.verdict.placement) {
    case "too-few-samples":
      return [
        "Too few samples to judge the placement",
        remoteShare(total) >= 0 && `The remote share may be anywhere from ${intervalText(total)}.`,
      ];
    case "one-node":
      return [
        "One node, so no memory is remote",
        "Add --emulate-nodes 2 to predict the placement on a larger machine.",
      ];
    case "no-traffic":
    case "minor":
      return ["The placement hardly matters", profile.verdict.sentence];
    case "unknown":
      return ["The placement cannot be judged", unplacedText(selection)];
  }
  if (range) return shareText(selection, "This is the chosen part of the run. ");
  if (profile.verdict.placement === "remote")
    return shareText(selection, blame(selection), "remote");
  const isGood = profile.verdict.placement === "good";
  return shareText(selection, isGood && "The memory is well placed. ", "local");
}
