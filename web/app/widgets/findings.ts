// The advice: each finding with its evidence, its lines and its fix.

import { Child, h } from "../dom";
import * as format from "../format";
import { Finding } from "../profile";
import { pageName } from "../route";
import { Selection } from "../selection";
import { groupBy } from "../sums";
import { badge, card, empty } from "./layout";
import { codeLink, siteAddress, sourceAddress } from "./links";

const FIRST_FINDINGS = 4;

export function wholeRunBadge(isNeeded: boolean): Child {
  return isNeeded && badge("Whole run");
}

/** As in a terminal, an indented line is code or a command. */
function prose(text: string): Child {
  return text
    .split(/((?:^ {2,}.*\n?)+)/m)
    .map((piece, i) =>
      i % 2
        ? h("pre.code", {}, piece.replace(/^ {2}/gm, "").trimEnd())
        : piece.trim() && h("p", {}, piece.trim()),
    );
}

export function findingBox(selection: Selection, finding: Finding, isOpen: boolean): Child {
  const { site, sites, places, cost_share, share_basis } = finding;
  const place = (role: string, link: Child) => h("span.place", {}, h("span", {}, role), link);
  return h(
    "details.finding",
    { open: isOpen ? "" : null, "data-rule": finding.rule },
    h(
      "summary",
      {},
      h("strong", {}, finding.title),
      site !== null && h("span.context.code", {}, selection.profile.sites[site].name),
      sites.length > 1 && h("span.context", {}, `and ${sites.length - 1} more`),
      cost_share >= 0.005 && h("span.stake", {}, `${format.percent(cost_share)} of ${share_basis}`),
    ),
    h("div.evidence", {}, prose(finding.evidence)),
    h(
      "div.places",
      {},
      places.map((point) =>
        place(point.role.replace("-", " "), codeLink(point.name, sourceAddress(point))),
      ),
      site !== null &&
        pageName() === "overview" &&
        h("a.story", { href: siteAddress(site) }, "Whole story →"),
    ),
    h("div.fix", {}, h("h3", {}, "Fix"), prose(finding.fix)),
  );
}

export function adviceCard(selection: Selection): Child {
  const { findings, unchecked_rules: unchecked } = selection.profile;
  const boxes = findings.map((finding, i) => findingBox(selection, finding, i === 0));
  const rest = boxes.slice(FIRST_FINDINGS);
  return card(
    "Advice",
    { span: 6, id: "advice", aside: wholeRunBadge(selection.range !== null) },
    h("div.findings", {}, boxes.slice(0, FIRST_FINDINGS)),
    rest.length > 0 &&
      h(
        "details.more-findings",
        {},
        h("summary", {}, format.plural(rest.length, "more finding")),
        h("div.findings", {}, rest),
      ),
    !findings.length &&
      empty(
        "No findings",
        unchecked.length ? "But not every rule could be checked." : "No rule found a fault.",
      ),
    unchecked.length > 0 &&
      h(
        "details.unchecked",
        { open: findings.length ? null : "" },
        h(
          "summary",
          {},
          `${format.plural(unchecked.length, "rule")} could not be checked, or only in part`,
        ),
        h(
          "ul",
          {},
          [...groupBy(unchecked, ({ reason }) => reason)].map(([reason, rules]) =>
            h("li", {}, `${rules.map(({ rule }) => rule).join(", ")}: ${reason}.`),
          ),
        ),
      ),
  );
}
