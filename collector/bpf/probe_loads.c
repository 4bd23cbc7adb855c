#include "collector/bpf/probe_loads.h"

#include <errno.h>

#include "base/error.h"
#include "collector/bpf/loader.h"
#include "collector/bpf/probe_records.h"

#include "collector/bpf/legacy_probes.skel.h"
#include "collector/bpf/probes.skel.h"

#define LRU_ENTRIES_PER_CPU 128
#define FIRST_HOOKS "on_"
#define HANDLERS "handle_"

/* Both builds come from one source, so the usual one's skeleton serves the other's code too. */
G_STATIC_ASSERT(sizeof(struct probes_bpf__bss) == sizeof(struct legacy_probes_bpf__bss));
G_STATIC_ASSERT(sizeof(struct probes_bpf__rodata) == sizeof(struct legacy_probes_bpf__rodata));

/* NULL comes with errno. */
static struct probes_bpf *open_programs(const ProbeLoads *loads, const char *prefix)
{
    struct probes_bpf *bpf = calloc(1, sizeof *bpf);
    if (!bpf)
        return NULL;
    int result = probes_bpf__create_skeleton(bpf);
    if (result == 0 && loads->is_legacy)
        bpf->skeleton->data = (void *)legacy_probes_bpf__elf_bytes(&bpf->skeleton->data_sz);
    if (result == 0)
        result = bpf_object__open_skeleton(bpf->skeleton, kernel_types_options(loads->types));
    if (result != 0) {
        probes_bpf__destroy(bpf);
        errno = -result;
        return NULL;
    }
    struct bpf_program *program;
    bpf_object__for_each_program(program, bpf->obj)
    {
        bpf_program__set_autoload(program, g_str_has_prefix(bpf_program__name(program), prefix));
    }
    if (loads->is_legacy) {
        /* They tell the allocator's functions apart by cookies, which came with Linux 5.15. */
        bpf_program__set_autoload(bpf->progs.handle_heap_call, false);
        bpf_program__set_autoload(bpf->progs.handle_heap_return, false);
    }
    bpf->rodata->cpu_count = loads->cpu_count;
    return bpf;
}

/* This load makes the maps, and has only the program that calibrates the others. Returns 0 or a
 * negative errno, as do the next few. */
static int load_maps(ProbeLoads *loads)
{
    struct probes_bpf *bpf = loads->maps = open_programs(loads, "calibrate");
    if (!bpf)
        return -errno;
    bpf_map__set_max_entries(bpf->maps.ring, PROBE_RING_BYTES);
    bpf_map__set_max_entries(bpf->maps.open_runs, loads->cpu_count);
    /* An LRU map deals its free entries out to the CPUs, and so evicts early on a large machine. */
    struct bpf_map *map;
    bpf_object__for_each_map(map, bpf->obj)
    {
        if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
            bpf_map__set_max_entries(map, bpf_map__max_entries(map) +
                                              LRU_ENTRIES_PER_CPU * loads->cpu_count);
    }
    int result = kernel_types_read(loads->types, bpf->obj);
    return result == 0 ? kernel_types_load(loads->types, bpf->skeleton) : result;
}

/* The caller destroys *loaded, after a failure too. */
static int load_programs(const ProbeLoads *loads, const char *prefix, struct probes_bpf **loaded)
{
    struct probes_bpf *bpf = *loaded = open_programs(loads, prefix);
    if (!bpf)
        return -errno;
    int result = 0;
    for (int i = 0; result == 0 && i < bpf->skeleton->map_cnt; i++) {
        struct bpf_map *map = *bpf->skeleton->maps[i].map;
        if (map != bpf->maps.rodata)
            result = bpf_map__reuse_fd(map, bpf_map__fd(*loads->maps->skeleton->maps[i].map));
    }
    return result == 0 ? kernel_types_load(loads->types, bpf->skeleton) : result;
}

static void *load_handlers(void *data)
{
    ProbeLoads *loads = data;
    return GINT_TO_POINTER(load_programs(loads, HANDLERS, &loads->handlers));
}

static int load_build(ProbeLoads *loads)
{
    probe_loads_clear(loads);
    loads->types = kernel_types_new();
    int result = load_maps(loads);
    if (result != 0)
        return result;
    GThread *thread = g_thread_try_new("load-ebpf", load_handlers, loads, NULL);
    result = load_programs(loads, FIRST_HOOKS, &loads->hooks);
    int other_result = GPOINTER_TO_INT(thread ? g_thread_join(thread) : load_handlers(loads));
    return result != 0 ? result : other_result;
}

/* The kernel's version is no guide, since distributions add features to old ones. */
bool probe_loads_open(ProbeLoads *loads, GError **error)
{
    int cpu_count = libbpf_num_possible_cpus();
    if (cpu_count < 0)
        return error_set_errno(error, -cpu_count, "cannot read /sys/devices/system/cpu/possible");
    loads->cpu_count = (unsigned)cpu_count;
    int result = loader_try_growing_maps();
    if (result == 0)
        result = load_build(loads);
    if (result != 0 && result != -EPERM && result != -ENOMEM && result != -EMFILE) {
        loads->is_legacy = true;
        result = load_build(loads);
    }
    if (result != 0)
        return loader_fail(error, result, "load the eBPF programs");
    return loader_calibrate(loads->maps->progs.calibrate, error);
}

struct probes_bpf *probe_loads_add(const ProbeLoads *loads, const char *prefix)
{
    struct probes_bpf *bpf = NULL;
    if (load_programs(loads, prefix, &bpf) != 0)
        g_clear_pointer(&bpf, probes_bpf__destroy);
    return bpf;
}

void probe_loads_clear(ProbeLoads *loads)
{
    g_clear_pointer(&loads->hooks, probes_bpf__destroy);
    g_clear_pointer(&loads->handlers, probes_bpf__destroy);
    g_clear_pointer(&loads->maps, probes_bpf__destroy);
    g_clear_pointer(&loads->types, kernel_types_free);
}
