/* Opens a sampler's perf events and drains their rings. It never waits for the target. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/id_list.h"
#include "collector/raw_record.h"
#include "collector/sampler/perf_host.h"
#include "proto/profile.pb-c.h"

typedef struct {
    Np__Sampling__Sampler sampler;
    uint32_t frequency_hz; /* 0 for the sampler's default */
    const char *event;     /* NULL for the sampler's own */
    uint32_t latency_threshold_cycles;
    bool l3_misses_only;
    bool page_faults; /* also approximate first touches, for a recording without eBPF */
    bool clock;       /* beside PEBS or IBS, also a slow timer */
} SamplerRequest;

/* Without pids, the whole machine. With them, their threads and all that those start, though the
 * sampler may have to watch whole CPUs for that: the caller filters by process either way. */
typedef struct {
    const pid_t *pids;
    size_t pid_count;
    bool from_exec;
    const IdSet *cpus; /* the only ones to sample on; NULL for all */
} SamplerScope;

typedef struct Sampler Sampler;

Sampler *sampler_open(const SamplerRequest *request, const SamplerScope *scope, GError **error);

/* The same on a given host, which must outlive the sampler. */
Sampler *sampler_open_on(const PerfHost *host, const SamplerRequest *request,
                         const SamplerScope *scope, GError **error);

/* Whether one sampler works with the caller's rights. `detail` is what it gives, or the cause and
 * the fix; free it. Trying hardware takes up to a fifth of a second. */
bool sampler_check(const PerfHost *host, Np__Sampling__Sampler kind, char **detail);

/* Whether records of processes outside the scope arrive too. */
bool sampler_watches_whole_cpus(const Sampler *sampler);

const Np__Sampling *sampler_describe(const Sampler *sampler);

/* What sample_decoder_new() needs, as flat bytes that can cross to another process.
 * The caller gets a reference. It holds for the sampler's whole life. */
GBytes *sampler_layout(const Sampler *sampler);

/* Readable when a ring is filling up. Drain on a timer as well. */
int sampler_fd(const Sampler *sampler);

/* Hands on all that the rings hold: in time order for each CPU, but not across them. */
void sampler_drain(Sampler *sampler, RawRecordFn deliver, void *context);

/* For whole CPUs only: the kernel cannot change events that threads have inherited. */
bool sampler_set_frequency(Sampler *sampler, uint32_t frequency_hz, GError **error);

void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)
