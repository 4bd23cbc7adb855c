/* Several nodes use the same pages, so that no single home is right. */
#include "analysis/findings/rule.h"
#include "base/format.h"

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

static void advise_copies(Finding *finding, const SiteUse *use)
{
    finding_evidence(finding, "Next to no stores were sampled after its initialisation.");
    finding_fix(finding,
                "If it is indeed only read, replicate it (%s for each node), and let each thread "
                "read its own node's copy:",
                format_bytes(use->bytes).text);
    finding_fix_code(finding, "copy[node] = memcpy(numa_alloc_onnode(bytes, node), p, bytes);");
    finding_fix_code(finding, "mine = copy[numa_node_of_cpu(sched_getcpu())];");
}

static void advise_interleaving(Finding *finding, const SiteUse *use)
{
    g_autofree char *nodes = shares_node_list(&use->users);
    finding_fix(finding, "%s That evens the load on the nodes, though the remote share stays:",
                finding->fix->len ? "Otherwise interleave it." : "Interleave it.");
    finding_fix_code(finding, "p = numa_alloc_interleaved(bytes);");
    finding_fix(finding, "or, for all of the program's memory:");
    finding_fix_code(finding, "numactl --interleave=%s COMMAND", nodes);
}

static bool explain_site(Inquiry *inquiry, const SiteUse *use)
{
    if (use->sharing != SHARING_EVERYWHERE)
        return false;
    bool read_only = seems_read_only(inquiry->model, use);
    bool lopsided = use->homes.share[use->homes.top] > 1.5 / (double)MAX(use->users.count, 2);
    if (!read_only && !lopsided)
        return true; /* written by all and evenly spread: as good as it gets */

    Finding *finding = finding_add_placement(inquiry, use, "Several nodes use the same data");
    finding_evidence(
        finding, "When a page was sampled again, it was from another node %s of the time.",
        format_percent(use->site->shared_page_revisits / use->site->page_revisits).text);
    g_autofree char *nodes = shares_node_list(&use->users);
    if (lopsided)
        finding_add_action(finding, ACTION_INTERLEAVE, nodes);
    if (read_only)
        finding_add_action(finding, ACTION_REPLICATE, nodes);
    if (read_only)
        advise_copies(finding, use);
    if (lopsided)
        advise_interleaving(finding, use);
    return true;
}

const Rule rule_used_from_all_nodes = {"used-from-all-nodes", NULL, explain_site};
