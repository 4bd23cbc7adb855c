/* Swaps the probes' first hooks for cheaper ones during a recording: see kernel/call_hooks.h and
 * kernel/estimated_touches.h. */
#pragma once

#include "collector/bpf/fault_budget.h"
#include "collector/bpf/fault_events.h"
#include "collector/bpf/late_hooks.h"

/* Start from the first four fields, once the probes are attached. */
typedef struct {
    struct probes_bpf *bpf;
    const KernelTypes *types;
    FaultEvents *faults;
    uint64_t start_ns;

    FaultBudget budget;
    LateHooks *storm;
    LateHooks *functions;
    uint64_t functions_ready_ns;
} HookChoice;

/* Call it after each drain, with the number of first touches that the drain had. */
void hook_choice_update(HookChoice *choice, uint64_t touches, bool may_estimate, uint64_t now_ns);

/* Goes back to exact first touches at once. */
void hook_choice_stop_estimating(HookChoice *choice);

void hook_choice_clear(HookChoice *choice);
