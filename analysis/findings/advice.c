#include "analysis/findings/advice.h"

#include "analysis/findings/rule.h"

#define LEAST_REMOTE_SHARE 0.1

/* The most specific cause comes first, and the first that fits a site claims its remote cost. */
static const Rule *const rules[] = {
    &rule_contended_cache_line, &rule_contradicting_policy, &rule_shared_huge_page,
    &rule_used_from_all_nodes,  &rule_serial_first_touch,   &rule_misplaced_pages,
    &rule_unpinned_threads,     &rule_overloaded_node,      &rule_move_to_hbm,
};

/* What keeps every rule from judging. */
static const char *why_blind(const Model *model)
{
    const double *total = model->total.value;
    if (model->topology->n_nodes == 1)
        return "the machine has one node; --emulate-nodes 2 predicts a larger one";
    if (total[COUNTER_SAMPLES] < ENOUGH_SAMPLES)
        return "too few samples have a data address; record for longer, or with a higher -F";
    if (!model->topology->n_nodes || total[COUNTER_UNPLACED] > total[COUNTER_SAMPLES] * 0.9)
        return "the profile does not tell where the pages lived";
    return NULL;
}

static void choose_sites(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    GArray *chosen = g_array_new(false, false, sizeof(SiteUse));
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        Weight weight = counters_weight(&site->counters);
        if (site->kind == SITE_UNKNOWN || weight.samples < ENOUGH_SAMPLES || weight.cost <= 0 ||
            weight.cost < model->total.value[COUNTER_COST] * LEAST_COST_SHARE / 4)
            continue;
        g_array_set_size(chosen, chosen->len + 1);
        site_use_measure(&g_array_index(chosen, SiteUse, chosen->len - 1), site);
    }
    inquiry->site_count = chosen->len;
    inquiry->sites = (SiteUse *)g_array_free(chosen, false);
}

static bool needs_explaining(const Model *model, const SiteUse *use)
{
    return !use->explained && !site_fits_cache(model, use) &&
           use->remote.low >= LEAST_REMOTE_SHARE &&
           use->weight.remote_cost >= model->total.value[COUNTER_COST] * LEAST_COST_SHARE;
}

static void apply(Inquiry *inquiry, const Rule *rule)
{
    inquiry->rule = rule->name;
    if (rule->examine_run)
        rule->examine_run(inquiry);
    for (size_t i = 0; rule->explain_site && i < inquiry->site_count; i++) {
        SiteUse *use = &inquiry->sites[i];
        if (needs_explaining(inquiry->model, use))
            use->explained = rule->explain_site(inquiry, use);
    }
}

static int costliest_first(const void *a, const void *b)
{
    double left = (*(Finding *const *)a)->cost;
    double right = (*(Finding *const *)b)->cost;
    return (left < right) - (left > right);
}

static void finding_free(void *pointer)
{
    Finding *finding = pointer;
    g_string_free(finding->title, true);
    g_string_free(finding->evidence, true);
    g_string_free(finding->fix, true);
    g_array_unref(finding->lines);
    g_array_unref(finding->sites);
    g_array_unref(finding->actions);
    g_free(finding);
}

Advice *advice_new(const Model *model)
{
    Advice *advice = g_new(Advice, 1);
    advice->findings = g_ptr_array_new_with_free_func(finding_free);
    advice->unchecked = g_array_new(false, false, sizeof(UncheckedRule));
    Inquiry inquiry = {.model = model, .findings = advice->findings};
    const char *blind = why_blind(model);
    bool half_blind =
        model->total.value[COUNTER_UNPLACED] > model->total.value[COUNTER_SAMPLES] / 4;
    if (!blind)
        choose_sites(&inquiry);

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        UncheckedRule unchecked = {rules[i]->name, blind};
        if (!blind) {
            apply(&inquiry, rules[i]);
            if (rules[i]->blind_spot)
                unchecked.reason = rules[i]->blind_spot(model);
            if (!unchecked.reason && half_blind)
                unchecked.reason = "for over a quarter of the samples, the page's node is unknown";
        }
        if (unchecked.reason)
            g_array_append_val(advice->unchecked, unchecked);
    }
    g_free(inquiry.sites);
    g_ptr_array_sort(advice->findings, costliest_first);
    return advice;
}

void advice_free(Advice *advice)
{
    if (!advice)
        return;
    g_ptr_array_unref(advice->findings);
    g_array_unref(advice->unchecked);
    g_free(advice);
}
