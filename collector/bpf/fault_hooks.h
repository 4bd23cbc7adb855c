/* Swaps the exact hooks on page faults for those of kernel/estimated_touches.h during a storm. */
#pragma once

#include "collector/bpf/fault_events.h"
#include "collector/bpf/late_hooks.h"

typedef struct FaultHooks FaultHooks;

/* The probes must be attached, and they and `events` must outlive the result. */
FaultHooks *fault_hooks_new(const ProbeLoads *loads, FaultEvents *events);

/* Call it after each drain, with the number of first touches that the drain had. */
void fault_hooks_update(FaultHooks *hooks, uint64_t touches, bool may_estimate, uint64_t now_ns);

/* Goes back to exact first touches at once. */
void fault_hooks_stop_estimating(FaultHooks *hooks);

void fault_hooks_free(FaultHooks *hooks);
