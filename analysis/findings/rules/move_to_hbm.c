/* Costly data sits in DRAM while high-bandwidth memory beside its users has room. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

/* Smaller data is served by the caches, and gains nothing. */
#define LEAST_BYTES (4 * 1024 * 1024)
#define MOST_LEFT_OUT_NAMED 3

/* For each CPU node, the HBM that is local to it. */
typedef struct {
    uint16_t node[ADVICE_MAX_NODES];
    double free_bytes[ADVICE_MAX_NODES]; /* by HBM node */
} HbmBudget;

/* A finding claims only the local part, since the other rules claim the remote one. */
static double dram_cost(const Model *model, const SiteUse *use, bool with_remote)
{
    double cost = 0;
    for (size_t i = 0; i < use->site->matrix.count; i++) {
        const MatrixCell *cell = &use->site->matrix.at[i];
        const Np__Node *node = model_node(model, cell->page_node);
        if (node && node->kind != NP__NODE__KIND__HBM)
            cost += cell->weight.memory_cost - (with_remote ? 0 : cell->weight.remote_cost);
    }
    return cost;
}

static void budget_begin(HbmBudget *budget, const Model *model)
{
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++) {
        budget->node[node] = NODE_UNKNOWN;
        budget->free_bytes[node] = 0;
    }
    for (size_t i = 0; i < model->topology->n_nodes; i++) {
        const Np__Node *hbm = model->topology->nodes[i];
        if (hbm->kind != NP__NODE__KIND__HBM || hbm->id >= ADVICE_MAX_NODES)
            continue;
        budget->free_bytes[hbm->id] = run_room_on_node(model, (uint16_t)hbm->id);
        for (size_t n = 0; n < model->topology->n_nodes; n++) {
            uint32_t cpu_node = model->topology->nodes[n]->id;
            if (cpu_node < ADVICE_MAX_NODES &&
                model_place(model, cpu_node, hbm->id) == PLACE_HBM_LOCAL)
                budget->node[cpu_node] = (uint16_t)hbm->id;
        }
    }
}

typedef enum { FITS, TOO_LARGE, NO_HBM_NEARBY } Fit;

/* Books room for each user node's part, and marks the HBM nodes. */
static Fit budget_book(HbmBudget *budget, const SiteUse *use, NodeShares *booked_nodes)
{
    HbmBudget booked = *budget;
    for (size_t user = 0; user < ADVICE_MAX_NODES; user++) {
        if (!shares_includes(&use->users, user))
            continue;
        uint16_t hbm = budget->node[user];
        if (hbm == NODE_UNKNOWN)
            return NO_HBM_NEARBY;
        booked.free_bytes[hbm] -= use->bytes / (double)use->users.count;
        if (booked.free_bytes[hbm] < 0)
            return TOO_LARGE;
    }
    for (size_t hbm = 0; hbm < ADVICE_MAX_NODES; hbm++) {
        if (booked.free_bytes[hbm] < budget->free_bytes[hbm])
            booked_nodes->share[hbm] = 1;
    }
    *budget = booked;
    return use->users.count ? FITS : NO_HBM_NEARBY;
}

static int densest_first(const void *a, const void *b)
{
    const SiteUse *left = *(SiteUse *const *)a;
    const SiteUse *right = *(SiteUse *const *)b;
    double difference = right->memory_cost / right->bytes - left->memory_cost / left->bytes;
    return (difference > 0) - (difference < 0);
}

static void add_call(CallList *calls, const HbmBudget *budget, const SiteUse *use)
{
    g_autoptr(GString) nodes = g_string_new(NULL);
    const Sharing *sharing = &use->sharing;
    bool is_split = sharing->piece_count > 0;
    for (size_t i = 0; i < sharing->piece_count; i++) {
        is_split &= budget->node[sharing->pieces[i]] != NODE_UNKNOWN;
        phrase_add(nodes, ",", "%u", budget->node[sharing->pieces[i]]);
    }
    if (!is_split)
        g_string_truncate(nodes, 0);
    for (size_t user = 0; !is_split && user < ADVICE_MAX_NODES; user++) {
        if (shares_includes(&use->users, user))
            phrase_add(nodes, ",", "%u", budget->node[user]);
    }
    call_list_add(calls, use->site, is_split || use->users.count == 1 ? "place" : "interleave",
                  nodes->str);
}

static bool whole_run_fits(const Model *model, const NodeShares *hbm_nodes)
{
    double room = 0;
    for (uint16_t node = 0; node < ADVICE_MAX_NODES; node++)
        room += shares_includes(hbm_nodes, node) ? run_room_on_node(model, node) : 0;
    return run_peak_bytes(model) <= room;
}

static Finding *advise(Inquiry *inquiry, const SiteGroup *group, const HbmBudget *budget,
                       const NodeShares *hbm_nodes)
{
    const Model *model = inquiry->model;
    Finding *finding = finding_add(inquiry, 0, "Costly data would fit in high-bandwidth memory");
    finding->stake = STAKE_DRAM;
    g_autoptr(CallList) calls = call_list_new();
    double outside = 0;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        finding_add_site(finding, use->site, dram_cost(model, use, false), &use->sharing);
        finding->cost += dram_cost(model, use, false);
        outside += dram_cost(model, use, true);
        for (size_t u = 0; u < use->site->users.count; u++)
            finding_add_line(finding, "used", use->site->users.at[u].location->line);
        add_call(calls, budget, use);
    }
    g_autofree char *subject = finding_subject(finding);
    g_autofree char *nodes = shares_node_list(hbm_nodes);
    finding_evidence(finding,
                     "%s of the cost falls outside HBM on %s (%s). The HBM beside the users (node "
                     "%s) has room for that, after what the program keeps there.",
                     format_percent(outside / inquiry->total_cost).text, subject,
                     format_bytes(group->bytes).text, nodes);
    finding_add_action(finding, ACTION_PREFER_HBM, nodes);
    finding_fix(finding, "HBM speeds up loops that are bound by bandwidth, not those that wait on "
                         "latency. Put the data there.");
    fix_with_calls(finding, calls);
    fix_with_plan(finding, model);
    if (whole_run_fits(model, hbm_nodes) && !run_has_numactl_option(model, "--preferred")) {
        finding_add_run_action(finding, ACTION_PREFER_HBM, nodes);
        finding_fix(finding, "All of the program's memory would fit too:");
        finding_fix_code(finding, "numactl --%s=%s COMMAND",
                         hbm_nodes->count > 1 ? "preferred-many" : "preferred", nodes);
    }
    return finding;
}

static bool is_candidate(const Inquiry *inquiry, const SiteUse *use)
{
    double cost = dram_cost(inquiry->model, use, true);
    return use->bytes >= LEAST_BYTES && use->site->kind != SITE_FILE &&
           !site_has_small_blocks(use->site) && cost > use->memory_cost / 2 &&
           use->memory_cost > 0 && cost >= inquiry->total_cost / 500;
}

static void examine_run(Inquiry *inquiry)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (size_t i = 0; i < inquiry->site_count; i++) {
        if (is_candidate(inquiry, &inquiry->sites[i]))
            g_ptr_array_add(candidates, &inquiry->sites[i]);
    }
    g_ptr_array_sort(candidates, densest_first);

    g_autofree HbmBudget *budget = g_new(HbmBudget, 1);
    budget_begin(budget, inquiry->model);
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();
    g_autoptr(GString) left_out = g_string_new(NULL);
    NodeShares hbm_nodes = {0};
    for (size_t i = 0, named = 0; i < candidates->len; i++) {
        SiteUse *use = candidates->pdata[i];
        Fit fit = budget_book(budget, use, &hbm_nodes);
        if (fit == FITS)
            g_ptr_array_add(fitting, use);
        else if (fit == TOO_LARGE && named++ < MOST_LEFT_OUT_NAMED)
            phrase_add(left_out, ", ", "%s (%s)", use->site->label, format_bytes(use->bytes).text);
    }
    if (fitting->len == 0)
        return;
    shares_normalise(&hbm_nodes);
    g_autoptr(SiteGroup) group = site_group_new(g_steal_pointer(&fitting));
    if (group->weight.samples < ENOUGH_SAMPLES ||
        group->weight.memory_cost < inquiry->total_cost / 20)
        return;
    Finding *finding = advise(inquiry, group, budget, &hbm_nodes);
    if (left_out->len)
        finding_evidence(finding, "No room is left for %s.", left_out->str);
}

const Rule rule_move_to_hbm = {.name = "move-to-hbm", .examine_run = examine_run};
