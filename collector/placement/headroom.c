#include "collector/placement/headroom.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/id_list.h"
#include "collector/placement/pace.h"
#include "collector/placement/proc_files.h"
#include "collector/topology/sysfs.h"

static const Pace pace = {100 * NS_PER_MS, 5 * NS_PER_S, 1000, true};

struct HeadroomWatch {
    Sequencer *out;
    GArray *nodes;
    GArray *idle_ticks; /* uint64_t by CPU, at the last reading */
    uint64_t start_ns;
    uint64_t next_ns;
};

HeadroomWatch *headroom_watch_new(Sequencer *out)
{
    HeadroomWatch *watch = g_new(HeadroomWatch, 1);
    *watch = (HeadroomWatch){out, sysfs_list(SYSFS_NODES, "node"),
                             g_array_new(false, true, sizeof(uint64_t)), clock_now_ns()};
    return watch;
}

static void read_memory(const HeadroomWatch *watch, Np__Headroom *headroom)
{
    for (guint i = 0; i < watch->nodes->len; i++) {
        uint32_t node = g_array_index(watch->nodes, uint32_t, i);
        g_autofree char *text = sysfs_read(SYSFS_NODES "/node%u/meminfo", node);
        if (!text)
            continue;
        headroom->nodes[headroom->n_nodes++] = node;
        headroom->free_bytes[headroom->n_free_bytes++] = proc_bytes_after(text, " MemFree:");
        headroom->cache_bytes[headroom->n_cache_bytes++] =
            proc_bytes_after(text, " Active(file):") + proc_bytes_after(text, " Inactive(file):");
    }
}

/* A line is "cpu3 USER NICE SYSTEM IDLE IOWAIT ...", in ticks. */
static void read_idle_time(HeadroomWatch *watch, GArray *cpus, GArray *idle_ms)
{
    enum { IDLE = 4, IO_WAIT = 5 };
    g_autofree char *text = sysfs_read("/proc/stat");
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        at += strlen("\ncpu");
        uint64_t field[IO_WAIT + 1];
        for (size_t i = 0; i < G_N_ELEMENTS(field); i++)
            field[i] = strtoull(at, &at, 10);
        if (field[0] >= ID_SET_LIMIT)
            continue;
        uint32_t cpu = (uint32_t)field[0];
        g_array_set_size(watch->idle_ticks, MAX(watch->idle_ticks->len, cpu + 1));
        uint64_t *last = &g_array_index(watch->idle_ticks, uint64_t, cpu);
        uint64_t ticks = MAX(field[IDLE] + field[IO_WAIT], *last);
        uint32_t ms = (uint32_t)((ticks - *last) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK));
        if (*last > 0 && ms > 0) {
            g_array_append_val(cpus, cpu);
            g_array_append_val(idle_ms, ms);
        }
        *last = ticks;
    }
}

void headroom_watch_tick(HeadroomWatch *watch, uint64_t now_ns)
{
    if (now_ns < watch->next_ns)
        return;
    uint64_t began_cpu_ns = clock_thread_cpu_ns();
    g_autofree uint32_t *nodes = g_new(uint32_t, watch->nodes->len);
    g_autofree uint64_t *free_bytes = g_new(uint64_t, watch->nodes->len);
    g_autofree uint64_t *cache_bytes = g_new(uint64_t, watch->nodes->len);
    g_autoptr(GArray) cpus = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) idle_ms = g_array_new(false, false, sizeof(uint32_t));
    Np__Headroom headroom = NP__HEADROOM__INIT;
    headroom.nodes = nodes;
    headroom.free_bytes = free_bytes;
    headroom.cache_bytes = cache_bytes;
    read_memory(watch, &headroom);
    read_idle_time(watch, cpus, idle_ms);
    headroom.n_cpus = headroom.n_idle_ms = cpus->len;
    headroom.cpus = (uint32_t *)cpus->data;
    headroom.idle_ms = (uint32_t *)idle_ms->data;

    Np__Event event = NP__EVENT__INIT;
    event.time_ns = now_ns;
    event.what_case = NP__EVENT__WHAT_HEADROOM;
    event.headroom = &headroom;
    sequencer_add_event(watch->out, &event);
    watch->next_ns = pace_next_ns(&pace, watch->start_ns, now_ns, began_cpu_ns);
}

void headroom_watch_free(HeadroomWatch *watch)
{
    if (!watch)
        return;
    g_array_unref(watch->nodes);
    g_array_unref(watch->idle_ticks);
    g_free(watch);
}
