/* How a rule builds a finding. */
#pragma once

#include "analysis/findings/rule.h"
#include "base/format.h"

Finding *finding_add(Inquiry *inquiry, double cost, const char *title, ...) G_GNUC_PRINTF(3, 4);
void finding_free(Finding *finding);

/* Adds the site and its part of the cost, in any order. `sharing` may be NULL. */
void finding_add_site(Finding *finding, const ModelSite *site, double cost, const Sharing *sharing);

/* Adds a finding that claims the group's remote cost, with its sites, and with the evidence and
 * lines of where the pages live, who put them there and who uses them. */
Finding *finding_add_placement(Inquiry *inquiry, const SiteGroup *group, const char *title);

/* Add the best first. The first is for the finding's sites, and the second for the whole run. */
void finding_add_action(Finding *finding, ActionKind kind, const char *nodes);
void finding_add_run_action(Finding *finding, ActionKind kind, const char *nodes);

/* Only the first few lines of a role are kept. */
void finding_add_line(Finding *finding, const char *role, const ModelLine *line);

/* The label of the only site, or such as "these 12 sites", for g_free(). */
char *finding_subject(const Finding *finding);

/* Each appends to what is there. */
void finding_evidence(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_fix(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_fix_code(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts the sites in order, and adds the lines that allocate them. */
void finding_finish(Finding *finding);
