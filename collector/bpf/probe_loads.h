/* Loads the probes' programs. Each load has some of them, and all loads share their maps. */
#pragma once

#include <stdbool.h>

#include "collector/bpf/kernel_types.h"

#define PROBE_RING_BYTES (8U << 20)

/* The names of the programs that are loaded only when they are needed begin with these. */
#define STORM_HOOKS "storm_"
#define FUNCTION_HOOKS "function_"
#define LOCK_HOOKS "lock_"

struct probes_bpf;

/* The kernel takes a while to verify programs, so the hooks and the handlers are loaded side by
 * side. */
typedef struct {
    KernelTypes *types;
    struct probes_bpf *maps;
    struct probes_bpf *hooks;    /* the programs on tracepoints */
    struct probes_bpf *handlers; /* those that perf events and uprobes run */
    unsigned cpu_count;
    bool is_legacy;
} ProbeLoads;

/* Start from {0}, and clear it after a failure too. */
bool probe_loads_open(ProbeLoads *loads, GError **error);

/* One more load, of the programs with that prefix, or NULL. The caller destroys it. */
struct probes_bpf *probe_loads_add(const ProbeLoads *loads, const char *prefix);

void probe_loads_clear(ProbeLoads *loads);
