/* Owns what the recordings share, and moves records from the kernel's rings to their workers. */
#pragma once

#include "daemon/supervisor/census.h"
#include "daemon/supervisor/kernel_probes.h"
#include "daemon/supervisor/machine.h"
#include "daemon/supervisor/sampler_pool.h"

/* Is told after each round that the feeds have all records older than `cutoff_ns`. */
typedef struct {
    void (*round_done)(void *context, uint64_t cutoff_ns);
    void *context;
} RoundListener;

typedef struct {
    Settings settings;
    bool is_service;
    MachineCache machine;
    KernelProbes *probes;
    SamplerPool *samplers;
    Census *census;

    Router *router;
    GPtrArray *listeners;
    guint timer;
    unsigned interval_ms;
} Supervisor;

Supervisor *supervisor_new(const Settings *settings, bool is_service);

/* Waits for the eBPF programs to load. The router lasts as long as the supervisor. */
Router *supervisor_router(Supervisor *supervisor, GError **error);

/* Rounds run by themselves while there is a listener. One may remove itself when it is told. */
void supervisor_listen(Supervisor *supervisor, RoundListener *listener);
void supervisor_unlisten(Supervisor *supervisor, RoundListener *listener);
void supervisor_run_round(Supervisor *supervisor);

void supervisor_free(Supervisor *supervisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_free)
