/* The table of samplers: what each is called, and what its samples mean. */
#pragma once

#include <stdbool.h>

#include "proto/profile.pb-c.h"

typedef struct {
    Np__Sampling__Sampler id;
    const char *name;  /* on the command line, in JSON and in the daemon's abilities */
    const char *title; /* for people */
    uint32_t default_frequency_hz;
    bool
        is_hardware; /* the processor picks memory accesses; otherwise a sample is a span of time */
} SamplerKind;

/* Ends with a row whose name is NULL. AUTO is no sampler, and has no row. */
extern const SamplerKind sampler_kinds[];

/* Both return NULL where there is no such row. A profile of a later release may have none. */
const SamplerKind *sampler_kind_of(Np__Sampling__Sampler id);
const SamplerKind *sampler_kind_named(const char *name);

/* The sampler's name, or "unknown". Takes NULL. */
const char *sampling_name(const Np__Sampling *sampling);

bool sampling_has_stores(const Np__Sampling *sampling);
bool sampling_has_load_latency(const Np__Sampling *sampling);

/* Whether the samples are of memory accesses, and not of time. For a sampler that this release does
 * not know, its events tell. */
bool sampling_is_hardware(const Np__Sampling *sampling);
