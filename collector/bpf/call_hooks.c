#include "collector/bpf/call_hooks.h"

#include "base/clock.h"
#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.skel.h"
#include "collector/bpf/rate_budget.h"

enum {
    TRACED_CALLS_PER_S = 20000, /* at about 0.2 microseconds each, 0.4% of one CPU */
    TRACED_CALLS_AT_ONCE = 100000,
};

/* A call that began before the new hooks were attached ends past them, so both kinds overlap. */
#define OVERLAP_NS (100 * NS_PER_MS)

struct CallHooks {
    const ProbeLoads *loads;
    uint64_t calls;
    RateBudget budget;
    LateHooks *functions;
    LateHooks *locks;
    uint64_t ready_ns;
};

CallHooks *call_hooks_new(const ProbeLoads *loads, uint64_t calls)
{
    CallHooks *hooks = g_new(CallHooks, 1);
    *hooks = (CallHooks){loads, calls, {TRACED_CALLS_PER_S, TRACED_CALLS_AT_ONCE}};
    return hooks;
}

/* The hooks that are to take over, which this starts to load, or NULL. */
static const LateHooks *choose_successors(CallHooks *hooks, bool may_poll)
{
    if (!hooks->functions)
        hooks->functions = late_hooks_start(hooks->loads, FUNCTION_HOOKS);
    if (late_hooks_state(hooks->functions) != LATE_HOOKS_REFUSED)
        return hooks->functions;
    if (!hooks->locks && may_poll && hooks->loads->hooks->bss->lock_tracepoints_are_cheap)
        hooks->locks = late_hooks_start(hooks->loads, LOCK_HOOKS);
    return hooks->locks;
}

void call_hooks_update(CallHooks *hooks, uint64_t calls, bool may_poll, uint64_t now_ns)
{
    struct probes_bpf *bpf = hooks->loads->hooks;
    bool is_storm = rate_budget_is_spent(&hooks->budget, calls - hooks->calls, now_ns);
    hooks->calls = calls;
    if (!is_storm || bpf->bss->has_left_tracepoints)
        return;
    const LateHooks *successors = choose_successors(hooks, may_poll);
    if (!successors || late_hooks_state(successors) != LATE_HOOKS_ATTACHED)
        return;
    if (hooks->ready_ns == 0)
        hooks->ready_ns = now_ns + OVERLAP_NS;
    if (now_ns < hooks->ready_ns)
        return;
    if (successors == hooks->locks)
        bpf->bss->pinning_polls = (uint32_t)(now_ns / NS_PER_MS) | 1;
    bpf->bss->has_left_tracepoints = true;
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_call));
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_return));
}

bool call_hooks_poll_pinning(const CallHooks *hooks)
{
    return hooks->loads->hooks->bss->pinning_polls != 0;
}

void call_hooks_stop_polling(CallHooks *hooks)
{
    struct probes_bpf *bpf = hooks->loads->hooks;
    if (call_hooks_poll_pinning(hooks)) {
        bpf->links.on_call = bpf_program__attach(bpf->progs.on_call);
        bpf->links.on_return = bpf_program__attach(bpf->progs.on_return);
        bpf->bss->has_left_tracepoints = false;
        bpf->bss->pinning_polls = 0;
    }
    if (hooks->locks)
        hooks->ready_ns = 0;
    g_clear_pointer(&hooks->locks, late_hooks_free);
}

void call_hooks_free(CallHooks *hooks)
{
    if (!hooks)
        return;
    late_hooks_free(hooks->functions);
    late_hooks_free(hooks->locks);
    hooks->loads->hooks->bss->has_left_tracepoints = false;
    hooks->loads->hooks->bss->pinning_polls = 0;
    g_free(hooks);
}
