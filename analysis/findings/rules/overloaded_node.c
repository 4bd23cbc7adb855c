/* One node's memory serves far more than its own CPUs' part of the work. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

#define MOST_SITES_NAMED 3

static double remote_cost_on(const Matrix *matrix, uint16_t node)
{
    double cost = 0;
    for (size_t i = 0; i < matrix->count; i++) {
        if (matrix->at[i].page_node == node)
            cost += matrix->at[i].weight.remote_cost;
    }
    return cost;
}

static void name_sites(Finding *finding, const Inquiry *inquiry, uint16_t node)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0, named = 0; i < inquiry->site_count && named < MOST_SITES_NAMED; i++) {
        const SiteUse *use = &inquiry->sites[i];
        if (use->homes.top != node || use->remote.low < 0.1)
            continue;
        g_string_append_printf(names, "%s%s", named++ ? ", " : "", use->site->label);
        if (use->toucher)
            finding_add_line(finding, "first-touched", use->toucher->location->line);
    }
    if (names->len)
        finding_evidence(finding, "The costliest data there: %s.", names->str);
}

static void examine_run(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    NodeShares users;
    NodeShares homes;
    shares_from_matrix(&users, &homes, &model->matrix);
    uint16_t node = homes.top;
    double total_cost = inquiry->total_cost;
    double cost = remote_cost_on(&model->matrix, node);
    for (size_t i = 0; i < inquiry->site_count; i++) {
        if (inquiry->sites[i].memory_cost == 0)
            cost -= remote_cost_on(&inquiry->sites[i].site->matrix, node);
    }
    const Np__Node *memory = model_node(model, node);
    Share served = share_of(homes.share[node], 1,
                            counters_remote_memory_share(&model->total).effective_samples);
    if (users.count < 2 || !memory || memory->kind != NP__NODE__KIND__DRAM ||
        served.low < users.share[node] + 0.2 || cost < total_cost / 10)
        return;

    for (size_t i = 0; i < inquiry->site_count; i++) {
        if (inquiry->sites[i].explained && inquiry->sites[i].memory_cost > 0)
            cost -= remote_cost_on(&inquiry->sites[i].site->matrix, node);
    }
    /* Where the other findings explain it, it has only one thing to add. */
    bool is_explained = inquiry->threads_explain || cost < total_cost * LEAST_COST_SHARE;
    bool can_shrink =
        run_fits_on_node(model, node) && !run_has_numactl_option(model, "--cpunodebind");
    if (is_explained && !can_shrink)
        return;
    Finding *finding = finding_add(inquiry, inquiry->threads_explain ? 0 : cost,
                                   "Node %u serves most of the memory", node);
    g_autofree char *running = shares_describe(&users);
    g_autofree char *nodes = shares_node_list(&users);
    finding_evidence(finding,
                     "%s of the memory cost falls on pages of node %u, while the work runs on %s.",
                     format_percent(homes.share[node]).text, node, running);
    name_sites(finding, inquiry, node);
    if (is_explained)
        finding_fix(finding, "The other findings are its cause, and their fixes come first.");
    else
        finding_fix(finding,
                    "No one site is the cause; --by-first-touch shows who placed the pages.");
    if (can_shrink) {
        finding_add_run_action(finding, ACTION_RUN_ON_NODE, short_text("%u", node).text);
        finding_fix(finding, "The threads and the memory would fit on that node alone:");
        finding_fix_code(finding, "numactl --cpunodebind=%u COMMAND", node);
    }
    fix_with_interleaved_run(finding, model, nodes);
}

const Rule rule_overloaded_node = {.name = "overloaded-node", .examine_run = examine_run};
