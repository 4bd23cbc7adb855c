#include "analysis/replay/surroundings.h"

#include "analysis/replay/tasks.h"
#include "base/id_list.h"

static const char *intern_list(Replay *replay, const uint32_t *ids, size_t count)
{
    g_autofree char *list = id_list_format(ids, count);
    return catalog_intern(&replay->run.catalog, list);
}

void surroundings_confine(Replay *replay, const Np__Event *event)
{
    const Np__Confinement *given = event->confinement;
    Confinement *kept = &process_get(replay, event->pid)->confinement;
    kept->locked_bytes = MAX(kept->locked_bytes, (double)given->locked_bytes);
    if (replay->emulation)
        return;
    kept->nodes = intern_list(replay, given->nodes, given->n_nodes);
    kept->cpus = intern_list(replay, given->cpus, given->n_cpus);
    kept->cpuset = catalog_intern(&replay->run.catalog, given->cpuset);
}

void spare_memory_keep_least(SpareMemory *least, SpareMemory other)
{
    if (other.is_known && (!least->is_known || other.free_bytes < least->free_bytes))
        *least = other;
}

void surroundings_note_headroom(Replay *replay, const Np__Event *event)
{
    const Np__Headroom *given = event->headroom;
    RunHistory *run = &replay->run;
    if (replay->emulation)
        return;
    for (size_t i = 0; i < MIN(given->n_nodes, MIN(given->n_free_bytes, given->n_cache_bytes));
         i++) {
        if (node_map_checked(run->nodes, given->nodes[i]) == NODE_UNKNOWN)
            continue;
        NodePages *pages = table_get(&run->node_pages, (Key){given->nodes[i]});
        double free_bytes = (double)given->free_bytes[i];
        spare_memory_keep_least(
            &pages->spare,
            (SpareMemory){true, free_bytes, free_bytes + (double)given->cache_bytes[i]});
    }
    for (size_t i = 0; i < MIN(given->n_cpus, given->n_idle_ms); i++) {
        uint32_t cpu = given->cpus[i];
        if (node_map_node_of(run->nodes, cpu) == NODE_UNKNOWN)
            continue;
        g_array_set_size(run->idle_ns, MAX(run->idle_ns->len, cpu + 1));
        g_array_index(run->idle_ns, double, cpu) += given->idle_ms[i] * 1e6;
    }
}

void surroundings_note_cpu_wait(Replay *replay, const Np__Event *event)
{
    uint64_t time_ns = run_time(&replay->run, event->time_ns);
    const Thread *thread = thread_get(replay, event->pid, event->tid, time_ns);
    GArray *changes = thread->affinities;
    if (changes->len == 0 || !time_is_selected(replay, time_ns))
        return;
    AffinityChange *present = &g_array_index(changes, AffinityChange, changes->len - 1);
    present->running_ns += (double)event->cpu_wait->running_ns;
    present->waiting_ns += (double)event->cpu_wait->waiting_ns;
}
