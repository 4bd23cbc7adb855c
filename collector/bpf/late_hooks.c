#include "collector/bpf/late_hooks.h"

#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.skel.h"

struct LateHooks {
    const ProbeLoads *loads;
    const char *prefix;
    GThread *thread;
    struct probes_bpf *bpf;
    int state;
};

static void *load_and_attach(void *data)
{
    LateHooks *hooks = data;
    hooks->bpf = probe_loads_add(hooks->loads, hooks->prefix);
    if (hooks->bpf && probes_bpf__attach(hooks->bpf) != 0)
        g_clear_pointer(&hooks->bpf, probes_bpf__destroy);
    g_atomic_int_set(&hooks->state, hooks->bpf ? LATE_HOOKS_ATTACHED : LATE_HOOKS_REFUSED);
    return NULL;
}

LateHooks *late_hooks_start(const ProbeLoads *loads, const char *prefix)
{
    LateHooks *hooks = g_new(LateHooks, 1);
    *hooks = (LateHooks){loads, prefix};
    hooks->thread = g_thread_try_new("load-ebpf", load_and_attach, hooks, NULL);
    return hooks;
}

LateHooksState late_hooks_state(const LateHooks *hooks)
{
    return hooks->thread ? g_atomic_int_get(&hooks->state) : LATE_HOOKS_REFUSED;
}

struct probes_bpf *late_hooks_load(const LateHooks *hooks)
{
    return hooks->bpf;
}

void late_hooks_free(LateHooks *hooks)
{
    if (!hooks)
        return;
    if (hooks->thread)
        g_thread_join(hooks->thread);
    probes_bpf__destroy(hooks->bpf);
    g_free(hooks);
}
