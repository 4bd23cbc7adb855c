#include "analysis/findings/advice.h"

#include "analysis/findings/finding.h"
#include "analysis/findings/verdict.h"

#define LEAST_REMOTE_SHARE 0.1
#define LEAST_ARRAY_BYTES (64 * 1024)

/* The most specific cause comes first, and the first that fits a site claims its remote cost. */
static const Rule *const rules[] = {
    &rule_contended_cache_line, &rule_placement_refused, &rule_page_cache,
    &rule_contradicting_policy, &rule_prefaulted,        &rule_shared_huge_page,
    &rule_used_from_all_nodes,  &rule_recycled_pages,    &rule_serial_first_touch,
    &rule_misplaced_pages,      &rule_unpinned_threads,  &rule_overloaded_node,
    &rule_move_to_hbm,          &rule_needs_huge_pages,  &rule_refaulting,
    &rule_crowded_cpus,
};

bool model_samples_stores(const Model *model)
{
    return !model->is_hardware || model->total.value[COUNTER_STORES] > 0;
}

const char *model_lacks_page_history(const Model *model)
{
    if (model->coverage.first_touches != NP__COVERAGE__QUALITY__NONE &&
        model->total.value[COUNTER_HISTORY_UNKNOWN] <= model->total.value[COUNTER_SAMPLES] / 10)
        return NULL;
    if (model->run->mode != NP__RUN__MODE__RECORD)
        return "pages were first touched before the recording, or unseen; use numaprof record";
    return "some pages were filled by the kernel or by another program, so no first touch was seen";
}

/* What keeps the rules on placement from judging. */
static const char *why_blind(const Model *model)
{
    if (model->topology->n_nodes == 1)
        return "the machine has one node; --emulate-nodes 2 predicts a larger one";
    Obstacle obstacle = counters_obstacle(&model->total);
    if (obstacle == OBSTACLE_TOO_FEW_SAMPLES)
        return "too few samples have a data address; record for longer, or with a higher -F";
    if (!model->topology->n_nodes || obstacle == OBSTACLE_UNPLACED)
        return "the profile does not tell where the pages lived";
    return NULL;
}

/* A few samples on a stack or a small variable would only clutter the finding that they join. */
static bool is_negligible(const SiteUse *use)
{
    const ModelSite *site = use->site;
    bool is_no_array = site->kind == SITE_STACK || site->is_per_thread || site->is_pool ||
                       MAX(site->bytes, use->bytes) < LEAST_ARRAY_BYTES;
    return is_no_array && use->weight.samples < ENOUGH_SAMPLES;
}

/* A site with few samples may show no remote cost by chance. Where the nodes' parts overlap, some
 * remote cost remains under the best placement. */
static bool needs_cause(const SiteUse *use)
{
    double unavoidable = sharing_is_separable(&use->sharing) ? use->sharing.mixing : 0;
    double remote =
        use->remote.effective_samples < ENOUGH_SAMPLES ? use->remote.high : use->remote.value;
    return !use->has_cause && use->memory_cost > 0 && !is_negligible(use) &&
           remote >= MAX(LEAST_REMOTE_SHARE, unavoidable + LEAST_REMOTE_SHARE / 2);
}

static void report_if_costly(Inquiry *inquiry, const Rule *rule, const SiteGroup *group)
{
    if (group->weight.samples < ENOUGH_SAMPLES || group->remote.low < LEAST_REMOTE_SHARE ||
        group->weight.remote_cost < inquiry->total_cost * LEAST_COST_SHARE)
        return;
    rule->report(inquiry, group);
    for (size_t i = 0; i < group->uses->len; i++)
        site_group_at(group, i)->explained = true;
}

static int most_remote_first(const void *a, const void *b)
{
    double left = (*(SiteUse *const *)a)->weight.remote_cost;
    double right = (*(SiteUse *const *)b)->weight.remote_cost;
    return (left < right) - (left > right);
}

static void group_by_cause(Inquiry *inquiry, const Rule *rule)
{
    g_autofree unsigned *causes = g_new0(unsigned, inquiry->site_count);
    for (size_t i = 0; i < inquiry->site_count; i++) {
        if (needs_cause(&inquiry->sites[i]))
            causes[i] = rule->cause_of(inquiry, &inquiry->sites[i]);
    }
    for (size_t first = 0; first < inquiry->site_count; first++) {
        if (causes[first] == 0 || inquiry->sites[first].has_cause)
            continue;
        GPtrArray *uses = g_ptr_array_new();
        for (size_t i = first; i < inquiry->site_count; i++) {
            if (causes[i] == causes[first]) {
                inquiry->sites[i].has_cause = true;
                g_ptr_array_add(uses, &inquiry->sites[i]);
            }
        }
        g_ptr_array_sort(uses, most_remote_first);
        g_autoptr(SiteGroup) group = site_group_new(uses);
        report_if_costly(inquiry, rule, group);
    }
}

/* Returns why the rule could not be checked in full, or NULL. */
static const char *apply(Inquiry *inquiry, const Rule *rule)
{
    const Model *model = inquiry->model;
    if (!rule->needs_no_nodes && why_blind(model))
        return why_blind(model);
    inquiry->rule = rule->name;
    if (rule->examine_run)
        rule->examine_run(inquiry);
    else
        group_by_cause(inquiry, rule);
    const char *blind_spot = rule->blind_spot ? rule->blind_spot(model) : NULL;
    if (!blind_spot && !rule->needs_no_nodes &&
        model->total.value[COUNTER_UNPLACED] > model->total.value[COUNTER_SAMPLES] / 4)
        return "for over a quarter of the samples, the page's node is unknown";
    return blind_spot;
}

static int costliest_first(const void *a, const void *b)
{
    double left = (*(Finding *const *)a)->cost;
    double right = (*(Finding *const *)b)->cost;
    return (left < right) - (left > right);
}

/* What the gain's bound rests on, which may be more than the cost that the finding claims. */
static double winnable_cost(const Model *model, const Finding *finding)
{
    const double *time = model->time.share;
    /* The kernel's other time includes giving the pages back. */
    if (finding->stake == STAKE_PAGE_FAULTS)
        return finding->cost_share * model->time.cpu_ns *
               (1 + time[TIME_OTHER_KERNEL] / time[TIME_PAGE_FAULTS]);
    if (finding->stake == STAKE_CPU_WAITS)
        return finding->cost_share * (double)model->duration_ns;
    if (finding->stake != STAKE_PAGE_WALKS)
        return finding->cost;
    double cost = 0;
    for (size_t i = 0; i < finding->sites->len; i++)
        cost +=
            g_array_index(finding->sites, FindingSite, i).site->counters.value[COUNTER_MEMORY_COST];
    return cost;
}

Advice *advice_new(const Model *model)
{
    Advice *advice = g_new(Advice, 1);
    advice->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    advice->unchecked = g_array_new(false, false, sizeof(UncheckedRule));
    Inquiry inquiry = {.model = model,
                       .findings = advice->findings,
                       .total_cost = model->total.value[COUNTER_COST] -
                                     model->total.value[COUNTER_WAITING_COST]};
    inquiry.sites = site_uses_measure(model, &inquiry.site_count);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        UncheckedRule unchecked = {rules[i]->name, apply(&inquiry, rules[i])};
        if (unchecked.reason)
            g_array_append_val(advice->unchecked, unchecked);
    }
    g_free(inquiry.sites);
    for (size_t i = 0; i < advice->findings->len; i++) {
        Finding *finding = advice->findings->pdata[i];
        finding_finish(finding);
        if (finding->stake != STAKE_PAGE_FAULTS && finding->stake != STAKE_CPU_WAITS)
            finding->cost_share = finding->cost / MAX(model->total.value[COUNTER_COST], 1);
        finding->gain = gain_bound(model, finding->stake, winnable_cost(model, finding));
    }
    g_ptr_array_sort(advice->findings, costliest_first);
    return advice;
}

bool finding_has_stake(const Finding *finding)
{
    return finding->cost_share >= 0.005;
}

const char *finding_share_basis(const Finding *finding)
{
    if (finding->stake == STAKE_CPU_WAITS)
        return "run time";
    return finding->stake == STAKE_PAGE_FAULTS ? "CPU time" : "cost";
}

void advice_free(Advice *advice)
{
    if (!advice)
        return;
    g_ptr_array_unref(advice->findings);
    g_array_unref(advice->unchecked);
    g_free(advice);
}
