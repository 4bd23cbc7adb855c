/* Pages live away from their users, for a reason that no other rule knows. It needs no history, so
 * it also serves a late attach. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

/* Then the threads left the pages, and the rule on unpinned threads has the fix. */
static bool users_wander(const SiteUse *use)
{
    double wandering = 0;
    for (size_t i = 0; i < use->site->threads.count; i++) {
        const SiteThread *user = &use->site->threads.at[i];
        if (user->thread->node_changes && thread_is_unpinned(user->thread))
            wandering += user->weight.remote_cost;
    }
    return wandering > use->weight.remote_cost / 2;
}

static unsigned cause_of(const Inquiry *inquiry G_GNUC_UNUSED, const SiteUse *use)
{
    /* Evenly spread pages may be the best there is for data that all nodes turn out to use. */
    bool may_be_right =
        !sharing_is_separable(&use->sharing) && use->homes.count >= use->users.count;
    return may_be_right || users_wander(use) ? 0 : placement_class(use);
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    Finding *finding =
        finding_add_placement(inquiry, group, "Pages live away from the threads that use them");
    const SiteUse *costliest = site_group_at(group, 0);
    if (!costliest->toucher)
        finding_evidence(finding, "Who first touched them is unknown, and so is the cause.");
    else if (!site_was_touched_serially(costliest))
        finding_evidence(finding, "Several threads first touched them, but not the parts that they "
                                  "later use.");
    fix_placement(finding, inquiry->model, group);
}

const Rule rule_misplaced_pages = {
    .name = "misplaced-pages",
    .cause_of = cause_of,
    .report = report,
};
