/* A first touch or a policy asked for the right node, and the kernel put the pages elsewhere. */
#include <math.h>

#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"
#include "base/id_list.h"

/* The kernel turns to the next node a little before one runs out, and the readings of free memory
 * may miss its lowest point. */
#define FULL_FREE_SHARE 0.03
#define FULL_FREE_BYTES (128.0 * 1024 * 1024)

typedef enum { REFUSED_BY_CPUSET, NO_HUGE_PAGES, NODE_IS_FULL, REASON_UNKNOWN } Reason;

/* The samples that suffer because one node was refused for one reason. */
typedef struct {
    uint16_t wanted_node;
    Reason reason;
    const SiteDisplacement *costliest;
    const ModelThread *user;
    Weight weight;
    double bytes;
    double *site_costs; /* in the order of Inquiry.sites */
} Refusal;

static void clear_refusal(void *refusal)
{
    g_free(((Refusal *)refusal)->site_costs);
}

static bool is_near(const Model *model, uint16_t cpu_node, uint32_t page_node)
{
    Place place = model_place(model, cpu_node, page_node);
    return place == PLACE_LOCAL || place == PLACE_HBM_LOCAL;
}

/* The node that was asked for and would have served these samples better, or NODE_UNKNOWN. */
static uint16_t refused_node(const Model *model, const SiteDisplacement *pages)
{
    IdSet asked;
    if (!id_set_parse(pages->policy.nodes, &asked) || id_set_count(&asked) == 0) {
        bool suffers = pages->toucher_node == pages->cpu_node &&
                       !is_near(model, pages->cpu_node, pages->page_node);
        return suffers ? pages->toucher_node : NODE_UNKNOWN;
    }
    for (size_t i = 0; !id_set_has(&asked, pages->page_node) && i < model->topology->n_nodes; i++) {
        const Np__Node *node = model->topology->nodes[i];
        if (id_set_has(&asked, node->id) && is_near(model, pages->cpu_node, node->id) &&
            (node->kind == NP__NODE__KIND__HBM ||
             !is_near(model, pages->cpu_node, pages->page_node)))
            return (uint16_t)node->id;
    }
    return NODE_UNKNOWN;
}

static Reason reason_for(const Model *model, const ModelSite *site, uint16_t node)
{
    const NodePages *pages = run_node_pages(model, node);
    if (!thread_may_use_node(site->threads.at[0].thread, node))
        return REFUSED_BY_CPUSET;
    if (site->is_hugetlb)
        return NO_HUGE_PAGES;
    double low_bytes =
        MAX(FULL_FREE_BYTES, FULL_FREE_SHARE * (double)model_node(model, node)->bytes);
    return pages && pages->spare.is_known && pages->spare.free_bytes < low_bytes ? NODE_IS_FULL
                                                                                 : REASON_UNKNOWN;
}

static Refusal *refusal_of(GArray *refusals, const Inquiry *inquiry, uint16_t node, Reason reason)
{
    for (guint i = 0; i < refusals->len; i++) {
        Refusal *known = &g_array_index(refusals, Refusal, i);
        if (known->wanted_node == node && known->reason == reason)
            return known;
    }
    Refusal refusal = {node, reason, .site_costs = g_new0(double, inquiry->site_count)};
    g_array_append_val(refusals, refusal);
    return &g_array_index(refusals, Refusal, refusals->len - 1);
}

/* Without eBPF, a policy is noticed late and a first read passes for a touch. So only a reason
 * makes it sure then that the kernel refused anything. */
static void collect(const Inquiry *inquiry, size_t index, GArray *refusals)
{
    const Model *model = inquiry->model;
    const SiteUse *use = &inquiry->sites[index];
    const ModelSite *site = use->site;
    bool is_exact = model->coverage.first_touches == NP__COVERAGE__QUALITY__EXACT &&
                    model->coverage.policy == NP__COVERAGE__QUALITY__EXACT;
    if (use->has_cause || use->memory_cost == 0 || site->threads.count == 0 ||
        (!is_exact && (site->kind == SITE_FILE || site->is_shared)))
        return;
    for (size_t i = 0; i < site->displacements.count; i++) {
        const SiteDisplacement *pages = &site->displacements.at[i];
        uint16_t node = refused_node(model, pages);
        Reason reason = node == NODE_UNKNOWN ? REASON_UNKNOWN : reason_for(model, site, node);
        if (node == NODE_UNKNOWN || (reason == REASON_UNKNOWN && !is_exact))
            continue;
        Refusal *refusal = refusal_of(refusals, inquiry, node, reason);
        if (!refusal->costliest) {
            refusal->costliest = pages;
            refusal->user = site->threads.at[0].thread;
        }
        weight_add(&refusal->weight, &pages->weight);
        refusal->site_costs[index] += pages->weight.memory_cost;
    }
}

static void advise_huge_pages(Finding *finding, const Refusal *refusal)
{
    uint16_t node = refusal->wanted_node;
    double page_bytes = ldexp(1, CLAMP(refusal->costliest->page_shift, 21, 40));
    finding_evidence(finding, "They are hugetlb pages, and that node's pool had none left.");
    finding_add_run_action(finding, ACTION_RESERVE_HUGE_PAGES, short_text("%u", node).text);
    finding_fix(finding, "As root, add to the pool of node %u before the run:", node);
    finding_fix_code(finding,
                     "pool=/sys/devices/system/node/node%u/hugepages/hugepages-%.0fkB/nr_hugepages",
                     node, page_bytes / 1024);
    finding_fix_code(finding, "echo $(($(cat $pool) + %.0f)) > $pool",
                     ceil(refusal->bytes / page_bytes));
}

static void advise_room(Finding *finding, const Model *model, const Refusal *refusal)
{
    uint16_t node = refusal->wanted_node;
    const NodePages *pages = run_node_pages(model, node);
    double cache_bytes = pages->spare.available_bytes - pages->spare.free_bytes;
    finding_evidence(finding,
                     "That node was full: of its %s, as little as %s was free, and the run kept up "
                     "to %s there.",
                     format_bytes((double)model_node(model, node)->bytes).text,
                     format_bytes(pages->spare.free_bytes).text,
                     format_bytes(pages->peak_bytes).text);
    finding_add_run_action(finding, ACTION_MAKE_ROOM, short_text("%u", node).text);
    if (cache_bytes >= refusal->bytes) {
        finding_evidence(finding,
                         "It held %s of page cache, which the kernel keeps while another node has "
                         "room.",
                         format_bytes(cache_bytes).text);
        finding_fix(finding, "As root, empty the page cache before the run. That changes no data, "
                             "but all programs then read their files again:");
        finding_fix_code(finding, "sync && echo 1 > /proc/sys/vm/drop_caches");
    } else if (model_node(model, node)->kind == NP__NODE__KIND__HBM) {
        finding_fix(finding,
                    "HBM goes to whatever is touched first. Keep it for the costliest arrays: "
                    "record without the policy, and the advice names those that fit.");
    } else {
        finding_fix(finding,
                    "Make room for %s on node %u: give it fewer threads or ranks, or free what "
                    "other programs, tmpfs files and the hugetlb pool hold there.",
                    format_bytes(refusal->bytes).text, node);
    }
}

static void advise_moving_the_run(Finding *finding, const Model *model, const Refusal *refusal)
{
    uint16_t home = refusal->costliest->page_node;
    if (refusal->costliest->policy.is_range || !run_fits_on_node(model, home))
        return;
    finding_add_run_action(finding, ACTION_RUN_ON_NODE, short_text("%u", home).text);
    finding_fix(finding, "Or run where the memory is. If the command has numactl or taskset in it, "
                         "this replaces them:");
    finding_fix_code(finding, "numactl --cpunodebind=%u --localalloc COMMAND", home);
}

static double touched_bytes_off(const SiteUse *use, uint16_t node)
{
    double bytes = 0;
    for (size_t i = 0; i < use->site->nodes.count; i++)
        bytes += use->site->nodes.at[i].node == node ? 0 : use->site->nodes.at[i].touched_bytes;
    return bytes > 0 ? MIN(bytes, use->bytes) : use->bytes;
}

static void claim_sites(Inquiry *inquiry, Finding *finding, Refusal *refusal)
{
    for (size_t i = 0; i < inquiry->site_count; i++) {
        SiteUse *use = &inquiry->sites[i];
        if (refusal->site_costs[i] == 0)
            continue;
        finding_add_site(finding, use->site, refusal->site_costs[i], NULL);
        refusal->bytes += touched_bytes_off(use, refusal->wanted_node);
        if (use->toucher)
            finding_add_line(finding, "first-touched", use->toucher->location->line);
        use->has_cause = use->explained = true;
    }
}

static void report(Inquiry *inquiry, Refusal *refusal)
{
    const Model *model = inquiry->model;
    const SiteDisplacement *pages = refusal->costliest;
    uint16_t node = refusal->wanted_node;
    Finding *finding = finding_add(inquiry, refusal->weight.memory_cost,
                                   "The kernel could not put pages on node %u", node);
    if (refusal->weight.remote_cost < refusal->weight.memory_cost / 2)
        finding->stake = STAKE_DRAM;
    claim_sites(inquiry, finding, refusal);
    g_autofree char *subject = finding_subject(finding);
    g_autofree char *request = *pages->policy.nodes
                                   ? g_strdup_printf("under the policy \"%s %s\"",
                                                     pages->policy.mode_name, pages->policy.nodes)
                                   : g_strdup_printf("from node %u", node);
    finding_evidence(finding,
                     "Pages of %s were first touched %s, and the kernel put them on node %u. %s "
                     "samples from node %u fall on them.",
                     subject, request, pages->page_node, format_count(refusal->weight.samples).text,
                     pages->cpu_node);
    if (refusal->reason == REFUSED_BY_CPUSET) {
        fix_cpuset(finding, refusal->user, node);
    } else if (refusal->reason == NO_HUGE_PAGES) {
        advise_huge_pages(finding, refusal);
    } else if (refusal->reason == NODE_IS_FULL) {
        advise_room(finding, model, refusal);
    } else {
        finding_evidence(finding, "The recording does not show why.");
        finding_fix(finding,
                    "Watch the free memory of node %u during a run, with numastat -m. For shared "
                    "memory, look for a policy that another process or the mount has set.",
                    node);
    }
    advise_moving_the_run(finding, model, refusal);
}

static void examine_run(Inquiry *inquiry)
{
    g_autoptr(GArray) refusals = g_array_new(false, false, sizeof(Refusal));
    g_array_set_clear_func(refusals, clear_refusal);
    for (size_t i = 0; i < inquiry->site_count; i++)
        collect(inquiry, i, refusals);
    for (guint i = 0; i < refusals->len; i++) {
        Refusal *refusal = &g_array_index(refusals, Refusal, i);
        if (refusal->weight.samples >= ENOUGH_SAMPLES &&
            refusal->weight.memory_cost >= inquiry->total_cost * LEAST_COST_SHARE)
            report(inquiry, refusal);
    }
}

const Rule rule_placement_refused = {.name = "placement-refused", .examine_run = examine_run};
