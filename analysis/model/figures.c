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
