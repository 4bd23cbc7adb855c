/* Programs of the probes that are loaded and attached only when they are needed, in the background.
 */
#pragma once

#include "collector/bpf/probe_loads.h"

typedef struct LateHooks LateHooks;

/* `loads` must outlive the result. */
LateHooks *late_hooks_start(const ProbeLoads *loads, const char *prefix);

typedef enum { LATE_HOOKS_LOADING, LATE_HOOKS_ATTACHED, LATE_HOOKS_REFUSED } LateHooksState;

LateHooksState late_hooks_state(const LateHooks *hooks);

/* The load that holds them, once they are attached. */
struct probes_bpf *late_hooks_load(const LateHooks *hooks);

/* Waits for the background work, and detaches them. */
void late_hooks_free(LateHooks *hooks);
