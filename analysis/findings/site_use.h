/* How the sites are used, boiled down to what the rules ask. */
#pragma once

#include "analysis/findings/node_shares.h"
#include "analysis/findings/sharing.h"

typedef struct {
    const ModelSite *site;
    Weight weight;
    Share remote;
    double memory_cost; /* leaves out what the caches served */
    double bytes;       /* live at once */
    NodeShares users;   /* by the node of the CPU */
    NodeShares homes;   /* by the node of the page */
    /* A site with too few samples is taken to be used like the others of its function or, failing
     * that, of the program. */
    Sharing sharing;

    /* Of the pages' first touches. `toucher` is the one whose pages cost most, and is NULL where
     * too few are known. */
    const SiteToucher *toucher;
    const ModelThread *main_toucher; /* the thread that touched most */
    double main_toucher_share;       /* summed over the profiles, for the top thread of each */
    bool has_inherited_pages; /* most samples are on pages first touched for something else */

    bool has_cause; /* a rule knows why its accesses are remote */
    bool explained; /* and a finding has claimed that cost */
} SiteUse;

/* The sites that go to memory at all, costliest first, for g_free(). */
SiteUse *site_uses_measure(const Model *model, size_t *count);

bool site_was_touched_serially(const SiteUse *use);

/* Its blocks come and go so often that placing each would cost more than it wins. */
bool site_is_short_lived(const ModelSite *site);

/* Its blocks are a few pages or less, so that they share pages with their neighbours. */
bool site_has_small_blocks(const ModelSite *site);

/* Sites with one cause, and their sums. */
typedef struct {
    GPtrArray *uses; /* of SiteUse */
    Weight weight;
    Share remote;
    double bytes;
    NodeShares users;
    NodeShares homes;
} SiteGroup;

/* Takes `uses`, which is not empty. */
SiteGroup *site_group_new(GPtrArray *uses);
void site_group_free(SiteGroup *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteGroup, site_group_free)

static inline SiteUse *site_group_at(const SiteGroup *group, size_t index)
{
    return group->uses->pdata[index];
}

/* The threads with a real part in the group's cost, as a list of ModelThread. */
GPtrArray *site_group_threads(const SiteGroup *group);
