/* The fixes that several rules share. None can change a program's results: they are placing calls,
 * settings and plans, and never a change to the program's own loops or allocations. */
#pragma once

#include "analysis/findings/finding.h"

/* The placing calls for the sites of one finding. */
typedef struct {
    GPtrArray *lines;
    GString *left_out; /* the sites for which no call can be written */
    size_t left_out_count;
    unsigned languages; /* a bit for each */
    const char *release;
    bool needs_openmp;
} CallList;

CallList *call_list_new(void);
void call_list_free(CallList *calls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallList, call_list_free)

/* Takes what source_call() does. */
void call_list_add(CallList *calls, const ModelSite *site, const char *function, const char *nodes);

/* Adds the call that puts the site's pages where its users are. */
void call_list_add_placement(CallList *calls, const Model *model, const SiteUse *use);

/* Says where the calls go, and lists them. */
void fix_with_calls(Finding *finding, const CallList *calls);

/* Gives the commands that do the same through a plan. */
void fix_with_plan(Finding *finding, const Model *model);

/* Gives the numactl command that interleaves everything, unless the run did that. */
void fix_with_interleaved_run(Finding *finding, const Model *model, const char *nodes);

/* Where a cpuset forbids memory on a node of the group's users, says so as the fix. */
bool fix_is_ruled_out(Finding *finding, const SiteGroup *group);

/* Says that the thread's cpuset lacks the node, and how to add it. */
void fix_cpuset(Finding *finding, const ModelThread *thread, uint16_t node);

/* A number above 0 that is the same for sites that fix_placement() treats alike. */
unsigned placement_class(const SiteUse *use);

/* Whether the best that fix_placement() can do for it is to spread its pages evenly. */
bool placement_is_interleaving(const SiteUse *use);

/* Adds the actions and the fix that bring the pages of such sites to their users. */
void fix_placement(Finding *finding, const Model *model, const SiteGroup *group);
