#include "web/slice_plan.h"

#define MAX_SLICES 160
#define MIN_WIDTH_NS 1000000

/* Limits on the numbers in all slices, at what a typical cell holds. */
#define RUN_BUDGET 6e6
#define SITES_BUDGET 2e6
#define ROUTINES_BUDGET 1e6
#define NUMBERS_IN_COUNTERS 14
#define NUMBERS_IN_WEIGHT 6

static double counters_size(const Counters *counters, uint32_t slices)
{
    double touches = counters->value[COUNTER_FIRST_TOUCH_BYTES] > 0;
    return NUMBERS_IN_COUNTERS * MIN(counters->value[COUNTER_SAMPLES] + touches, slices);
}

static double run_size(const Model *model, uint32_t slices)
{
    double size = 0;
    for (size_t i = 0; i < model->lines.count; i++)
        size += counters_size(&model->lines.at[i].counters, slices);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        size += counters_size(&site->counters, slices);
        for (size_t j = 0; j < site->users.count; j++)
            size += NUMBERS_IN_WEIGHT * MIN(site->users.at[j].weight.samples, slices);
    }
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        size += counters_size(&thread->counters, slices);
        for (size_t j = 0; j < thread->matrix.count; j++)
            size += NUMBERS_IN_WEIGHT * MIN(thread->matrix.at[j].weight.samples, slices);
    }
    return size;
}

static void choose_width(const Model *model, Slices *slices)
{
    static const uint64_t steps[] = {1, 2, 5};
    uint64_t power = MIN_WIDTH_NS;
    for (size_t step = 0;; step++) {
        if (step > 0 && step % G_N_ELEMENTS(steps) == 0)
            power *= 10;
        slices->width_ns = steps[step % G_N_ELEMENTS(steps)] * power;
        uint64_t count = (MAX(model->duration_ns, 1) - 1) / slices->width_ns + 1;
        slices->count = (uint32_t)MIN(count, MAX_SLICES);
        /* The second test keeps the width from overflowing, whatever duration a file claims. */
        if (count <= 2 || (power > UINT64_MAX / 100 && count <= MAX_SLICES) ||
            (count <= MAX_SLICES && run_size(model, slices->count) <= RUN_BUDGET))
            return;
    }
}

static double site_size(const ModelSite *site, uint32_t slices)
{
    double samples = site->counters.value[COUNTER_SAMPLES];
    const double kinds[] = {site->threads.count * SITE_PARTS, site->node_parts.count * SITE_PARTS,
                            site->threads.count, site->matrix.count, site->stacks.count};
    double cells = (double)site->touchers.count;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        cells += MIN(samples, kinds[i] * slices);
    return NUMBERS_IN_WEIGHT * cells;
}

static double routine_size(const Routine *routine, uint32_t slices)
{
    double size = 0;
    for (guint i = 0; i < routine->locations->len; i++) {
        const ModelLocation *location = routine->locations->pdata[i];
        size += counters_size(location->counters, slices);
    }
    return size;
}

static Tables *tables_if_affordable(const TableInfo *info, double size, double *budget)
{
    if (size > *budget)
        return NULL;
    *budget -= size;
    return tables_new(info);
}

static void choose_details(const Model *model, const CodeIndex *code, Slices *slices)
{
    double budget = SITES_BUDGET;
    for (size_t i = 0; i < model->sites.count; i++) {
        double size = site_size(&model->sites.at[i], slices->count);
        g_ptr_array_add(slices->sites, tables_if_affordable(site_tables, size, &budget));
    }
    budget = ROUTINES_BUDGET;
    for (guint i = 0; i < code->routines->len; i++) {
        double size = routine_size(&g_array_index(code->routines, Routine, i), slices->count);
        g_ptr_array_add(slices->routines, tables_if_affordable(routine_tables, size, &budget));
    }
}

void slices_plan(Slices *slices, const Model *model, const CodeIndex *code)
{
    choose_width(model, slices);
    choose_details(model, code, slices);
}
