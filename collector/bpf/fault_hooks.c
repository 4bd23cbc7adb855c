#include "collector/bpf/fault_hooks.h"

#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.skel.h"
#include "collector/bpf/rate_budget.h"

enum {
    EXACT_FAULTS_PER_S = 4000, /* at about a microsecond each, 0.4% of one CPU */
    EXACT_FAULTS_AT_ONCE = 1 << 16,
    AGREEING_FAULTS = 1000,
};

struct FaultHooks {
    const ProbeLoads *loads;
    FaultEvents *events;
    RateBudget budget;
    LateHooks *storm;
};

FaultHooks *fault_hooks_new(const ProbeLoads *loads, FaultEvents *events)
{
    FaultHooks *hooks = g_new(FaultHooks, 1);
    *hooks = (FaultHooks){loads, events, {EXACT_FAULTS_PER_S, EXACT_FAULTS_AT_ONCE}};
    return hooks;
}

void fault_hooks_stop_estimating(FaultHooks *hooks)
{
    struct probes_bpf *bpf = hooks->loads->hooks;
    if (!bpf->bss->estimates_touches)
        return;
    bpf->links.on_page_alloc = bpf_program__attach(bpf->progs.on_page_alloc);
    fault_events_resume(hooks->events);
    bpf->bss->estimates_touches = false;
    probes_bpf__detach(late_hooks_load(hooks->storm));
}

static void start_estimating(FaultHooks *hooks, struct probes_bpf *storm)
{
    struct probes_bpf *bpf = hooks->loads->hooks;
    if (!storm->links.storm_on_page_alloc && probes_bpf__attach(storm) != 0) {
        probes_bpf__detach(storm);
        return;
    }
    bpf->bss->estimates_touches = true;
    fault_events_pause(hooks->events);
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_page_alloc));
}

/* See kernel/current_fault.h. */
static void do_without_fault_tracepoint(struct probes_bpf *bpf, struct probes_bpf *storm)
{
    if (bpf->bss->fault_depth_agreed < AGREEING_FAULTS || bpf->bss->fault_depth_disagreed > 0)
        return;
    bpf->bss->reads_faults_from_stack = true;
    bpf_link__destroy(g_steal_pointer(&storm->links.storm_on_user_fault));
}

void fault_hooks_update(FaultHooks *hooks, uint64_t touches, bool may_estimate, uint64_t now_ns)
{
    struct probes_bpf *bpf = hooks->loads->hooks;
    bool is_storm = rate_budget_is_spent(&hooks->budget, touches, now_ns);
    if (!is_storm || !may_estimate || bpf->bss->needs_exact_touches)
        fault_hooks_stop_estimating(hooks);
    else if (!hooks->storm)
        hooks->storm = late_hooks_start(hooks->loads, STORM_HOOKS);
    else if (bpf->bss->estimates_touches)
        do_without_fault_tracepoint(bpf, late_hooks_load(hooks->storm));
    else if (late_hooks_state(hooks->storm) == LATE_HOOKS_ATTACHED)
        start_estimating(hooks, late_hooks_load(hooks->storm));
}

void fault_hooks_free(FaultHooks *hooks)
{
    if (!hooks)
        return;
    late_hooks_free(hooks->storm);
    hooks->loads->hooks->bss->estimates_touches = false;
    hooks->loads->hooks->bss->needs_exact_touches = false;
    g_free(hooks);
}
