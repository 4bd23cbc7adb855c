#include "collector/bpf/hook_choice.h"

#include "base/clock.h"
#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.skel.h"

/* Hooking functions takes the kernel a while, which a short recording would not win back. */
#define FUNCTIONS_AFTER_NS (5 * NS_PER_S)
/* A call that began before its function was hooked returns past the hook, so both kinds overlap. */
#define OVERLAP_NS NS_PER_S

void hook_choice_stop_estimating(HookChoice *choice)
{
    if (!choice->bpf || !choice->bpf->bss->estimates_touches)
        return;
    choice->bpf->links.on_page_alloc = bpf_program__attach(choice->bpf->progs.on_page_alloc);
    fault_events_set_paused(choice->faults, false);
    choice->bpf->bss->estimates_touches = false;
}

static void choose_fault_hooks(HookChoice *choice, bool estimates)
{
    if (!estimates || choice->bpf->bss->needs_exact_touches) {
        hook_choice_stop_estimating(choice);
    } else if (!choice->storm) {
        choice->storm = late_hooks_start(choice->bpf, choice->types, STORM_HOOKS);
    } else if (late_hooks_are_attached(choice->storm) && !choice->bpf->bss->estimates_touches) {
        choice->bpf->bss->estimates_touches = true;
        fault_events_set_paused(choice->faults, true);
        bpf_link__destroy(g_steal_pointer(&choice->bpf->links.on_page_alloc));
    }
}

static void choose_call_hooks(HookChoice *choice, uint64_t now_ns)
{
    struct probes_bpf *bpf = choice->bpf;
    if (!choice->functions && now_ns >= choice->start_ns + FUNCTIONS_AFTER_NS)
        choice->functions = late_hooks_start(bpf, choice->types, FUNCTION_HOOKS);
    if (!late_hooks_are_attached(choice->functions) || bpf->bss->hooks_functions)
        return;
    if (choice->functions_ready_ns == 0)
        choice->functions_ready_ns = now_ns + OVERLAP_NS;
    if (now_ns < choice->functions_ready_ns)
        return;
    bpf->bss->hooks_functions = true;
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_call));
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_return));
}

void hook_choice_update(HookChoice *choice, uint64_t touches, bool may_estimate, uint64_t now_ns)
{
    if (!choice->bpf)
        return;
    bool is_storm = fault_budget_is_spent(&choice->budget, touches, now_ns);
    choose_fault_hooks(choice, is_storm && may_estimate);
    choose_call_hooks(choice, now_ns);
}

void hook_choice_clear(HookChoice *choice)
{
    late_hooks_free(choice->storm);
    late_hooks_free(choice->functions);
    if (choice->bpf) {
        choice->bpf->bss->estimates_touches = false;
        choice->bpf->bss->needs_exact_touches = false;
        choice->bpf->bss->hooks_functions = false;
    }
    *choice = (HookChoice){0};
}
