#include "analysis/model/figures.h"

#include <math.h>

double node_number(uint16_t node)
{
    return node == NODE_UNKNOWN ? NAN : (double)node;
}

double known_unless_zero(double value)
{
    return value != 0 ? value : NAN;
}

uint32_t profile_rank(const Model *model, uint32_t profile)
{
    const Np__Run *run = model->profiles.at[profile].run;
    return run->has_rank ? run->rank : profile;
}

double weight_remote_share(const Weight *weight)
{
    return weight->cost > 0 ? weight->remote_cost / weight->cost : 0;
}

double weight_remote_memory_share(const Weight *weight)
{
    return weight->remote_cost / weight->memory_cost;
}

double weight_memory_samples(const Weight *weight)
{
    return weight->cost > 0 ? round(weight->samples * weight->memory_cost / weight->cost) : 0;
}

double store_share(const Model *model, const Counters *counters)
{
    return counters->value[COUNTER_STORE_WEIGHT] / model->total.value[COUNTER_STORE_WEIGHT];
}

Latencies latencies_of(const Counters *counters)
{
    if (counters->value[COUNTER_LATENCY_SAMPLES] == 0)
        return (Latencies){NAN, NAN, NAN};
    return (Latencies){counters_latency_mean(counters), counters_latency_quantile(counters, 0.5),
                       counters_latency_quantile(counters, 0.99)};
}

GArray *site_callers(const ModelSite *site)
{
    GArray *callers = g_array_new(FALSE, FALSE, sizeof(ModelFrame));
    const SiteStack *stack = site->stacks.count > 0 ? &site->stacks.at[0] : &(SiteStack){0};
    bool is_past_site = false;
    for (size_t i = 0; i < stack->locations.count; i++) {
        const ModelLocation *location = stack->locations.at[i];
        for (size_t k = 0; k < location->frames.count; k++) {
            const ModelFrame *frame = &location->frames.at[k];
            if (frame->line == 0)
                continue;
            if (is_past_site)
                g_array_append_vals(callers, frame, 1);
            is_past_site |=
                frame->line == site->frame.line && g_strcmp0(frame->file, site->frame.file) == 0;
        }
    }
    return callers;
}
