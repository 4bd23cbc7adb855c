// The advice: each finding with its evidence, its sites, its lines and its fix.

import { Child, h } from "../dom";
import * as format from "../format";
import { Finding } from "../profile";
import { Selection } from "../selection";
import { groupBy } from "../sums";
import { secondsFigure, shareFigure } from "./figures";
import { disclosure, folded } from "./folding";
import { card, empty, wholeRunBadge } from "./layout";
import { codeLink, siteAddress, sourceAddress } from "./links";
import { copyable, downloadLink } from "./take_away";

const FIRST_FINDINGS = 4;
const FIRST_SITES = 6;

/** As in a terminal, an indented line is code or a command. */
function prose(text: string): Child {
  return text
    .split(/((?:^ {2,}.*\n?)+)/m)
    .map((piece, i) =>
      i % 2
        ? copyable(piece.replace(/^ {2}/gm, "").trimEnd())
        : piece.trim() && h("p", {}, piece.trim()),
    );
}

function summary({ profile }: Selection, finding: Finding): Child {
  const { title, sites, cost_share, share_basis, gain_high, gain_high_s } = finding;
  return [
    h(
      "span.finding-title",
      {},
      h("strong", {}, title),
      " ",
      sites.length > 0 && h("span.context.code", {}, profile.sites[sites[0]].name),
      " ",
      sites.length > 1 && h("span.context", {}, `and ${sites.length - 1} more`),
    ),
    cost_share !== null &&
      h("span.stake", {}, shareFigure("cost_share", cost_share), ` of the ${share_basis}`),
    gain_high !== null &&
      h(
        "span.stake.gain",
        { title: "Of the run time, by a model and not measured" },
        "wins at most ",
        shareFigure("gain_high", gain_high),
        [" (", secondsFigure("gain_high_s", gain_high_s), ")"],
      ),
  ];
}

function chip(role: string, link: Child): Child {
  return h("span.place", {}, role && h("span.role", {}, role), link);
}

function whereabouts({ profile }: Selection, { sites, places }: Finding, index: number): Child {
  const siteChip = (site: number) =>
    chip("", codeLink(profile.sites[site].name, siteAddress(site)));
  const fold = { key: `sites-of-${index}`, limit: FIRST_SITES, noun: "site" };
  return [
    sites.length > 0 && [
      h("h3", {}, sites.length > 1 ? "Sites" : "Site"),
      folded(sites, fold, (shown) => h("div.places.sites", {}, shown.map(siteChip))),
    ],
    places.length > 0 && [
      h("h3", {}, "Lines"),
      h(
        "div.places.lines",
        {},
        places.map((point) =>
          chip(point.role.replace("-", " "), codeLink(point.name, sourceAddress(point))),
        ),
      ),
    ],
  ];
}

/** `index` is in Profile.findings. */
export function findingBox(selection: Selection, index: number, startsOpen: boolean): Child {
  const finding = selection.profile.findings[index];
  const key = `finding:${index}`;
  return disclosure(
    "details.finding",
    { key, startsOpen, "data-row": key, "data-rule": finding.rule },
    summary(selection, finding),
    h(
      "div.finding-body",
      {},
      h(
        "div.evidence",
        {},
        h("h3", {}, "Evidence"),
        prose(finding.evidence),
        whereabouts(selection, finding, index),
      ),
      h("div.fix", {}, h("h3", {}, "Fix"), prose(finding.fix)),
    ),
  );
}

function uncheckedRules({ profile }: Selection): Child {
  const { findings, unchecked_rules: unchecked } = profile;
  const reasons = [...groupBy(unchecked, ({ reason }) => reason)].map(([reason, rules]) =>
    h("li", {}, `${rules.map(({ rule }) => rule).join(", ")}: ${reason}.`),
  );
  return (
    unchecked.length > 0 &&
    disclosure(
      "details.unchecked",
      { key: "unchecked", startsOpen: !findings.length },
      `${format.plural(unchecked.length, "rule")} could not be checked, or only in part`,
      h("ul", {}, reasons),
    )
  );
}

export function planDownload({ profile }: Selection): Child {
  return (
    profile.plan !== null && [
      h("span.hint.code", {}, "numaprof run --plan numaprof.plan -- COMMAND"),
      downloadLink("Download the plan", "numaprof.plan", profile.plan),
    ]
  );
}

export function adviceCard(selection: Selection): Child {
  const { findings, unchecked_rules: unchecked, tuning } = selection.profile;
  const fold = { key: "findings", limit: FIRST_FINDINGS, noun: "finding" };
  return card(
    "Advice",
    { id: "advice", aside: [wholeRunBadge(selection), !tuning && planDownload(selection)] },
    findings.length
      ? folded([...findings.keys()], fold, (shown) =>
          shown.map((index) => findingBox(selection, index, index === 0)),
        )
      : empty(
          "No findings",
          unchecked.length ? "But not every rule could be checked." : "No rule found a fault.",
        ),
    uncheckedRules(selection),
  );
}
