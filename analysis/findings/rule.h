/* What an advice rule is. Each is one file in rules/, and one row of the table in advice.c. */
#pragma once

#include "analysis/findings/advice.h"
#include "analysis/findings/site_use.h"

/* Less of the run's cost than this is not worth a change to the program. */
#define LEAST_COST_SHARE 0.02

typedef struct {
    const Model *model;
    const char *rule; /* the one that is running */
    GPtrArray *findings;
    SiteUse *sites; /* those with enough cost and samples to judge, costliest first */
    size_t site_count;
    bool threads_explain; /* unpinned threads have claimed the remote cost that sites left */
} Inquiry;

typedef struct {
    const char *name;
    /* Why the profile cannot clear the program of this fault, or NULL. May be NULL itself. */
    const char *(*blind_spot)(const Model *model);
    /* Looks at a site whose remote cost no earlier rule has explained, and returns whether it
     * does. A rule has this or the next. */
    bool (*explain_site)(Inquiry *inquiry, const SiteUse *use);
    void (*examine_run)(Inquiry *inquiry);
} Rule;

extern const Rule rule_contended_cache_line, rule_contradicting_policy, rule_shared_huge_page,
    rule_used_from_all_nodes, rule_serial_first_touch, rule_misplaced_pages, rule_unpinned_threads,
    rule_overloaded_node, rule_move_to_hbm;

/* Adds a finding, with the site's allocating line if there is a site. */
Finding *finding_add(Inquiry *inquiry, const SiteUse *use, double cost, const char *title, ...)
    G_GNUC_PRINTF(4, 5);

/* Adds a finding that claims the site's remote cost, with the evidence and lines of where its
 * pages live, who put them there and who uses them. */
Finding *finding_add_placement(Inquiry *inquiry, const SiteUse *use, const char *title);

/* Add the best first. The first is for the finding's sites, and the second for the whole run. */
void finding_add_action(Finding *finding, ActionKind kind, const char *nodes);
void finding_add_run_action(Finding *finding, ActionKind kind, const char *nodes);

void finding_add_line(Finding *finding, const char *role, const ModelLine *line);

/* Each appends to what is there. */
void finding_evidence(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_fix(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void finding_fix_code(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The fix that several rules share: first touch by the threads that use the data. */
void finding_fix_parallel_touch(Finding *finding, const SiteUse *use);

/* Whether the sampler saw stores at all. */
bool model_samples_stores(const Model *model);

/* Whether a fair part of the samples fell on pages that are older than the recording. */
bool model_lacks_page_history(const Model *model);
