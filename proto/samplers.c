#include "proto/samplers.h"

#include <string.h>

/* IBS has the highest rate because most of its samples are no memory accesses. */
const SamplerKind sampler_kinds[] = {
    {NP__SAMPLING__SAMPLER__PEBS, "pebs", "PEBS", 2000, true},
    {NP__SAMPLING__SAMPLER__IBS, "ibs", "IBS", 4000, true},
    {NP__SAMPLING__SAMPLER__TIMER, "timer", "timer", 1000, false},
    {0},
};

const SamplerKind *sampler_kind_of(Np__Sampling__Sampler id)
{
    for (const SamplerKind *kind = sampler_kinds; kind->name; kind++) {
        if (kind->id == id)
            return kind;
    }
    return NULL;
}

const SamplerKind *sampler_kind_named(const char *name)
{
    for (const SamplerKind *kind = sampler_kinds; kind->name; kind++) {
        if (strcmp(kind->name, name) == 0)
            return kind;
    }
    return NULL;
}

const char *sampling_name(const Np__Sampling *sampling)
{
    const SamplerKind *kind = sampling ? sampler_kind_of(sampling->sampler) : NULL;
    return kind ? kind->name : "unknown";
}

bool sampling_is_hardware(const Np__Sampling *sampling)
{
    const SamplerKind *kind = sampler_kind_of(sampling->sampler);
    if (kind)
        return kind->is_hardware;
    for (size_t i = 0; i < sampling->n_events; i++) {
        if (sampling->events[i]->loads || sampling->events[i]->stores)
            return true;
    }
    return false;
}

bool sampling_has_stores(const Np__Sampling *sampling)
{
    bool found = false;
    for (size_t i = 0; i < sampling->n_events; i++)
        found |= sampling->events[i]->stores != 0;
    return found;
}

bool sampling_has_load_latency(const Np__Sampling *sampling)
{
    bool found = false;
    for (size_t i = 0; i < sampling->n_events; i++)
        found |= sampling->events[i]->load_latency != 0;
    return found;
}
