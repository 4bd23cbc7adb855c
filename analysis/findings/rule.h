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
    SiteUse *sites; /* costliest first */
    size_t site_count;
    double total_cost;    /* without the cost of waiting */
    bool threads_explain; /* unpinned threads have claimed the remote cost that sites left */
} Inquiry;

/* A rule on remote sites has cause_of() and report(). Any other has examine_run(). */
typedef struct {
    const char *name;
    bool needs_no_nodes; /* it also runs on one node, and where the pages' nodes are unknown */
    /* Why the profile cannot clear the program of this fault, or NULL. May be NULL itself. */
    const char *(*blind_spot)(const Model *model);
    /* Looks at a site for which no earlier rule has a cause. Returns 0 where this rule has none
     * either, and otherwise a number that is the same for the sites of one finding. */
    unsigned (*cause_of)(const Inquiry *inquiry, const SiteUse *use);
    /* Gets the sites of one cause, if their remote cost matters in sum. */
    void (*report)(Inquiry *inquiry, const SiteGroup *group);
    void (*examine_run)(Inquiry *inquiry);
} Rule;

extern const Rule rule_contended_cache_line;
extern const Rule rule_contradicting_policy;
extern const Rule rule_crowded_cpus;
extern const Rule rule_misplaced_pages;
extern const Rule rule_move_to_hbm;
extern const Rule rule_needs_huge_pages;
extern const Rule rule_overloaded_node;
extern const Rule rule_page_cache;
extern const Rule rule_placement_refused;
extern const Rule rule_prefaulted;
extern const Rule rule_recycled_pages;
extern const Rule rule_refaulting;
extern const Rule rule_serial_first_touch;
extern const Rule rule_shared_huge_page;
extern const Rule rule_unpinned_threads;
extern const Rule rule_used_from_all_nodes;

/* Whether the sampler saw stores at all. */
bool model_samples_stores(const Model *model);

/* Why a fair part of the samples are on pages without a known first touch, or NULL. */
const char *model_lacks_page_history(const Model *model);
