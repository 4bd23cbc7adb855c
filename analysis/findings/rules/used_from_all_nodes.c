/* Several nodes use the same pages, so that no single home is right. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

/* A first touch within memset and its like is credited to the call, and their stores are not. */
static bool initialises(const ModelSite *site, const ModelLocation *location)
{
    for (size_t i = 0; i < site->touchers.count; i++) {
        if (site->touchers.at[i].location->line == location->line)
            return true;
    }
    return location->module && location->module->is_system;
}

static bool touched_first(const ModelSite *site, const ModelThread *thread)
{
    for (size_t i = 0; i < site->touchers.count; i++) {
        if (site->touchers.at[i].thread == thread)
            return true;
    }
    return false;
}

/* Stores by the lines and threads that first touch it pass for initialisation while
 * they are few. */
static bool seems_read_only(const Model *model, const SiteUse *use)
{
    const ModelSite *site = use->site;
    double by_other_lines = 0;
    for (size_t i = 0; i < site->users.count; i++) {
        const SiteUser *user = &site->users.at[i];
        if (user->weight.stores > 0 && !initialises(site, user->location))
            by_other_lines += user->weight.stores;
    }
    double by_other_threads = 0;
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (user->weight.stores > 0 && !touched_first(site, user->thread))
            by_other_threads += user->weight.stores;
    }
    return model_samples_stores(model) &&
           MAX(by_other_lines, by_other_threads) <= use->weight.samples / 500 &&
           use->weight.stores <= use->weight.samples / 4;
}

static bool is_lopsided(const NodeShares *homes, const NodeShares *users)
{
    return homes->share[homes->top] > 1.5 / (double)MAX(users->count, 2);
}

static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    enum { READ_AND_SPREAD = 1, WRITTEN_AND_SPREAD, LOPSIDED };
    if (use->sharing.kind != SHARING_EVERYWHERE)
        return 0;
    if (!is_lopsided(&use->homes, &use->users))
        return seems_read_only(inquiry->model, use) ? READ_AND_SPREAD : WRITTEN_AND_SPREAD;
    if (site_has_small_blocks(use->site) && !placement_is_interleaving(use))
        return 0;
    return LOPSIDED + placement_class(use);
}

/* The bytes that seem to be only read, if they bear most of the cost and each node has room. */
static double bytes_to_copy(const Model *model, const SiteGroup *group)
{
    double bytes = 0;
    double cost = 0;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        if (seems_read_only(model, use) && !site_is_short_lived(use->site)) {
            bytes += use->bytes;
            cost += use->weight.remote_cost;
        }
    }
    for (uint16_t node = 0; node < ADVICE_MAX_NODES; node++) {
        if (shares_includes(&group->users, node) &&
            bytes * (1 - group->homes.share[node]) > run_room_on_node(model, node))
            return 0;
    }
    return cost > group->weight.remote_cost / 2 ? bytes : 0;
}

/* No code is given: a copy goes stale at the first write, and samples can miss rare writes. */
static void advise_copies(Finding *finding, const SiteGroup *group, double bytes)
{
    g_autofree char *nodes = shares_node_list(&group->users);
    finding_add_action(finding, ACTION_REPLICATE, nodes);
    finding_evidence(finding, "Next to no stores were sampled after the initialisation of %s.",
                     bytes < group->bytes ? "most of it" : "the data");
    finding_fix(finding,
                "If the source shows that it is only read from then on, a copy on each node (%s "
                "each) would make the reads local. One process a node, such as an MPI rank, has "
                "that effect too.",
                format_bytes(bytes).text);
}

/* Data that all nodes write and that is evenly spread is placed as well as it can be. */
static void report(Inquiry *inquiry, const SiteGroup *group)
{
    const SiteUse *costliest = site_group_at(group, 0);
    bool lopsided = is_lopsided(&costliest->homes, &costliest->users);
    double copied_bytes = bytes_to_copy(inquiry->model, group);
    if (!lopsided && copied_bytes == 0)
        return;
    Finding *finding = finding_add_placement(inquiry, group, "Several nodes use the same data");
    finding_evidence(finding,
                     "When a page was sampled again, it was from another node %s of the time.",
                     format_percent(costliest->sharing.mixing).text);
    if (lopsided)
        fix_placement(finding, inquiry->model, group);
    if (copied_bytes > 0)
        advise_copies(finding, group, copied_bytes);
}

const Rule rule_used_from_all_nodes = {
    .name = "used-from-all-nodes",
    .cause_of = cause_of,
    .report = report,
};
