/* Costly data sits in DRAM while high-bandwidth memory beside its users has room. */
#include "analysis/findings/rule.h"
#include "base/format.h"

/* Smaller data is served by the caches, and gains nothing. */
#define LEAST_BYTES (4 * 1024 * 1024)
#define USABLE_CAPACITY 0.9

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
            cost += cell->weight.cost - (with_remote ? 0 : cell->weight.remote_cost);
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
        budget->free_bytes[hbm->id] = (double)hbm->bytes * USABLE_CAPACITY;
        for (size_t n = 0; n < model->topology->n_nodes; n++) {
            uint32_t cpu_node = model->topology->nodes[n]->id;
            if (cpu_node < ADVICE_MAX_NODES &&
                model_place(model, cpu_node, hbm->id) == PLACE_HBM_LOCAL)
                budget->node[cpu_node] = (uint16_t)hbm->id;
        }
    }
    for (size_t i = 0; i < model->node_pages.count; i++) {
        const NodePages *pages = &model->node_pages.at[i];
        if (pages->node < ADVICE_MAX_NODES)
            budget->free_bytes[pages->node] -=
                pages->peak_bytes > 0 ? pages->peak_bytes : pages->touched_bytes;
    }
}

typedef enum { FITS, TOO_LARGE, NO_HBM_NEARBY } Fit;

/* Books room for each user node's part, and lists the nodes. */
static Fit budget_book(HbmBudget *budget, const SiteUse *use, GString *nodes, double *free_bytes)
{
    HbmBudget booked = *budget;
    for (size_t user = 0; user < ADVICE_MAX_NODES; user++) {
        if (!shares_includes(&use->users, user))
            continue;
        uint16_t hbm = budget->node[user];
        if (hbm == NODE_UNKNOWN)
            return NO_HBM_NEARBY;
        if (booked.free_bytes[hbm] == budget->free_bytes[hbm]) {
            g_string_append_printf(nodes, "%s%u", nodes->len ? "," : "", hbm);
            *free_bytes += budget->free_bytes[hbm];
        }
        booked.free_bytes[hbm] -= use->bytes / (double)use->users.count;
        if (booked.free_bytes[hbm] < 0)
            return TOO_LARGE;
    }
    *budget = booked;
    return nodes->len ? FITS : NO_HBM_NEARBY;
}

static int densest_first(const void *a, const void *b)
{
    const SiteUse *left = *(SiteUse *const *)a;
    const SiteUse *right = *(SiteUse *const *)b;
    double difference = right->weight.cost / right->bytes - left->weight.cost / left->bytes;
    return (difference > 0) - (difference < 0);
}

static Finding *advise(Inquiry *inquiry, const SiteUse *use, const char *nodes, double free_bytes)
{
    const Model *model = inquiry->model;
    Finding *finding = finding_add(inquiry, use, dram_cost(model, use, false),
                                   "Costly data would fit in high-bandwidth memory");
    finding->stake = STAKE_DRAM;
    finding_add_action(finding, ACTION_PREFER_HBM, nodes);
    finding_evidence(
        finding,
        "%s (%s) takes %s of the cost outside HBM. The HBM beside its users (node "
        "%s) has room for %s, after what the program keeps there and data that "
        "costs more for its size.",
        use->site->name, format_bytes(use->bytes).text,
        format_percent(dram_cost(model, use, true) / model->total.value[COUNTER_COST]).text, nodes,
        format_bytes(free_bytes).text);
    for (size_t i = 0; i < use->site->users.count; i++)
        finding_add_line(finding, "used", use->site->users.at[i].location->line);
    finding_fix(finding, "HBM speeds up loops that are bound by bandwidth, not those that wait on "
                         "latency. Allocate it with memkind:");
    finding_fix_code(finding, "p = hbw_malloc(bytes);");
    finding_fix(finding, "or, if all of the program's memory fits:");
    finding_fix_code(finding, "numactl --%s=%s COMMAND",
                     strchr(nodes, ',') ? "preferred-many" : "preferred", nodes);
    return finding;
}

static void examine_run(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (size_t i = 0; i < inquiry->site_count; i++) {
        SiteUse *use = &inquiry->sites[i];
        double cost = dram_cost(model, use, true);
        if (use->bytes >= LEAST_BYTES && use->site->kind != SITE_FILE &&
            cost > use->weight.cost / 2 && cost >= model->total.value[COUNTER_COST] / 20)
            g_ptr_array_add(candidates, use);
    }
    g_ptr_array_sort(candidates, densest_first);

    g_autofree HbmBudget *budget = g_new(HbmBudget, 1);
    budget_begin(budget, model);
    g_autoptr(GString) left_out = g_string_new(NULL);
    Finding *first = NULL;
    for (size_t i = 0; i < candidates->len; i++) {
        const SiteUse *use = candidates->pdata[i];
        g_autoptr(GString) nodes = g_string_new(NULL);
        double free_bytes = 0;
        Fit fit = budget_book(budget, use, nodes, &free_bytes);
        if (fit == FITS) {
            Finding *finding = advise(inquiry, use, nodes->str, free_bytes);
            first = first ? first : finding;
        } else if (fit == TOO_LARGE) {
            g_string_append_printf(left_out, "%s%s (%s)", left_out->len ? ", " : "",
                                   use->site->name, format_bytes(use->bytes).text);
        }
    }
    if (first && left_out->len)
        finding_evidence(first, "No room is left for %s.", left_out->str);
}

const Rule rule_move_to_hbm = {"move-to-hbm", NULL, NULL, examine_run};
