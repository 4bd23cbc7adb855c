#include "collector/bpf/late_hooks.h"

#include "collector/bpf/probe_records.h"
#include "collector/bpf/probes.skel.h"

struct LateHooks {
    const struct probes_bpf *first;
    const KernelTypes *types;
    const char *prefix;
    GThread *thread;
    struct probes_bpf *bpf;
    int state;
};

void late_hooks_leave_out(struct probes_bpf *first)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, first->obj)
    {
        const char *name = bpf_program__name(program);
        if (g_str_has_prefix(name, STORM_HOOKS) || g_str_has_prefix(name, FUNCTION_HOOKS) ||
            g_str_has_prefix(name, LOCK_HOOKS))
            bpf_program__set_autoload(program, false);
    }
}

static bool share_maps(struct probes_bpf *bpf, const struct probes_bpf *first)
{
    bpf->rodata->cpu_count = first->rodata->cpu_count;
    for (int i = 0; i < bpf->skeleton->map_cnt; i++) {
        struct bpf_map *map = *bpf->skeleton->maps[i].map;
        if (map != bpf->maps.rodata &&
            bpf_map__reuse_fd(map, bpf_map__fd(*first->skeleton->maps[i].map)) != 0)
            return false;
    }
    return true;
}

static bool load_and_attach(const LateHooks *hooks, struct probes_bpf *bpf)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, bpf->obj)
    {
        bpf_program__set_autoload(program,
                                  g_str_has_prefix(bpf_program__name(program), hooks->prefix));
    }
    return share_maps(bpf, hooks->first) && kernel_types_load(hooks->types, bpf->skeleton) == 0 &&
           probes_bpf__attach(bpf) == 0;
}

static void *work(void *data)
{
    LateHooks *hooks = data;
    hooks->bpf = probes_bpf__open_opts(kernel_types_options(hooks->types));
    if (hooks->bpf && !load_and_attach(hooks, hooks->bpf))
        g_clear_pointer(&hooks->bpf, probes_bpf__destroy);
    g_atomic_int_set(&hooks->state, hooks->bpf ? LATE_HOOKS_ATTACHED : LATE_HOOKS_REFUSED);
    return NULL;
}

LateHooks *late_hooks_start(const struct probes_bpf *first, const KernelTypes *types,
                            const char *prefix)
{
    LateHooks *hooks = g_new(LateHooks, 1);
    *hooks = (LateHooks){first, types, prefix};
    hooks->thread = g_thread_try_new("load-ebpf", work, hooks, NULL);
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
