#include "analysis/findings/gain.h"

#include <math.h>

#include "analysis/findings/verdict.h"
#include "base/format.h"

static double sampled_run_ns(const Model *model)
{
    return (double)MAX(model->duration_ns - MIN(model->run->delay_ns, model->duration_ns), 1);
}

/* A thread spins only because another is late, so the others' time is what makes up the run. And a
 * run that mostly sleeps cannot win more than its CPU time. */
static double share_of_run(const Model *model, double share_of_cpu_time)
{
    const TimeShares *time = &model->time;
    double working = 1 - time->share[TIME_WAITING];
    if (!(time->cpu_ns > 0 && working > 0))
        return NAN;
    double awake = MIN(1, time->cpu_ns * working / sampled_run_ns(model));
    return MIN(share_of_cpu_time / working, 1) * awake;
}

static double slowdown_as_placed(const Model *model, const Links *links)
{
    return traffic_of_matrix(links, &model->matrix).slowdown;
}

/* The parts of the run that is judged, in units of the recorded run. A prediction was recorded with
 * local memory, so there its memory time is yet to be stretched. */
typedef struct {
    double memory;
    double rest;
} RunParts;

static RunParts run_parts(const Model *model, double slowdown)
{
    double memory = share_of_run(model, model->time.share[TIME_MEMORY]);
    return (RunParts){model->prediction ? memory * slowdown : memory, 1 - memory};
}

static Gain gain_of(const Model *model, RunParts parts, double saved)
{
    if (isnan(saved))
        return (Gain){NAN, NAN};
    saved = MAX(saved, 0);
    return (Gain){saved / (parts.memory + parts.rest), saved * sampled_run_ns(model) / 1e9,
                  model->prediction != NULL};
}

/* The slowdown with every remote page moved to the node that uses it. */
static double slowdown_if_local(const Model *model, const Links *links)
{
    Traffic traffic = {links};
    for (size_t i = 0; i < model->matrix.count; i++) {
        const MatrixCell *cell = &model->matrix.at[i];
        Place place = links_between(links, cell->cpu_node, cell->page_node).place;
        bool stays = place == PLACE_HBM_LOCAL || place == PLACE_UNPLACED;
        traffic_add(&traffic, cell->cpu_node, stays ? cell->page_node : cell->cpu_node,
                    cell->weight.memory_cost);
    }
    return traffic_figures(&traffic).slowdown;
}

/* The slowdown of the fastest HBM, or 0 where nothing is known of any. */
static double best_hbm_slowdown(const Model *model, const Links *links)
{
    double best = INFINITY;
    const Np__Topology *topology = model->topology;
    for (size_t from = 0; from < topology->n_nodes; from++) {
        for (size_t to = 0; to < topology->n_nodes; to++) {
            Link link = links_between(links, (uint16_t)topology->nodes[from]->id,
                                      (uint16_t)topology->nodes[to]->id);
            if (link.place == PLACE_HBM_LOCAL)
                best = MIN(best, link.slowdown);
        }
    }
    return isfinite(best) ? best : 0;
}

static double part_of(const Model *model, double cost, Counter whole)
{
    return cost > 0 ? MIN(cost / model->total.value[whole], 1) : 0;
}

Gain gain_bound(const Model *model, Stake stake, double cost)
{
    g_autoptr(Links) links = links_new(model);
    double slowdown = slowdown_as_placed(model, links);
    RunParts parts = run_parts(model, slowdown);
    double saved = NAN;
    switch (stake) {
    case STAKE_REMOTE:
        if (!counters_are_mostly_unplaced(&model->total))
            saved = parts.memory * part_of(model, cost, COUNTER_REMOTE_COST) *
                    (1 - slowdown_if_local(model, links) / slowdown);
        break;
    case STAKE_DRAM:
        saved = parts.memory * part_of(model, cost, COUNTER_MEMORY_COST) *
                (1 - best_hbm_slowdown(model, links));
        break;
    case STAKE_CONTENTION:
    case STAKE_PAGE_WALKS:
        saved = parts.memory * part_of(model, cost, COUNTER_MEMORY_COST);
        break;
    case STAKE_PAGE_FAULTS:
        saved = share_of_run(model, cost / model->time.cpu_ns);
        break;
    case STAKE_CPU_WAITS:
        return (Gain){cost / (double)MAX(model->duration_ns, 1), cost / 1e9};
    }
    return gain_of(model, parts, saved);
}

Gain gain_bound_of_placement(const Model *model, double slowdown)
{
    g_autoptr(Links) links = links_new(model);
    double as_placed = slowdown_as_placed(model, links);
    RunParts parts = run_parts(model, as_placed);
    bool is_known = !counters_are_mostly_unplaced(&model->total);
    return gain_of(model, parts, is_known ? parts.memory * (1 - slowdown / as_placed) : NAN);
}

char *gain_describe(Gain gain)
{
    return g_strdup_printf("%s of the %srun time (%s)", format_percent(gain.share).text,
                           gain.is_predicted ? "predicted " : "",
                           format_duration(gain.seconds * 1e9).text);
}

const char *gain_source_in_words(const Model *model)
{
    g_autoptr(Links) links = links_new(model);
    switch (links_source(links)) {
    case LINKS_MEASURED:
        return "the latencies and bandwidths that doctor measured";
    case LINKS_DISTANCES:
        return model->prediction ? "the predicted machine's distances" : "the firmware's distances";
    case LINKS_ASSUMED:
        break;
    }
    return "an assumed factor of 2 for remote memory";
}
