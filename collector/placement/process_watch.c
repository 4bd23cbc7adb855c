#include "collector/placement/process_watch.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/proc_maps.h"
#include "collector/placement/confinement.h"
#include "collector/placement/cpu_time.h"
#include "collector/placement/cpu_wait.h"
#include "collector/placement/node_usage.h"
#include "collector/placement/pace.h"
#include "collector/placement/page_scan.h"
#include "collector/placement/proc_files.h"
#include "collector/placement/thread_watch.h"

static const Pace usage_pace = {100 * NS_PER_MS, 2 * NS_PER_S, 1000};
static const Pace confinement_pace = {50 * NS_PER_MS, 5 * NS_PER_S, 500, true};
static const Pace poll_pace = {5 * NS_PER_MS, 100 * NS_PER_MS, 100};
static const Pace cpu_time_pace = {10 * NS_PER_MS, 40 * NS_PER_MS, 500, true};

#define SLEEPER_READ_EVERY_NS (2 * NS_PER_S)
#define SLEEPER_USAGE_EVERY_NS (30 * NS_PER_S)

struct ProcessWatch {
    pid_t pid;
    int pidfd;
    PageLocator *locator;
    Sequencer *out;
    bool polls;
    bool has_noted_size;
    ThreadWatch *threads;
    PageScan *scan;
    CpuWaitWatch *cpu_waits;
    char *confinement; /* for confinement_read() */
    uint64_t next_confinement_ns;
    GHashTable *policies; /* "address+bytes policy" of each area last seen with its own */
    uint64_t start_ns;
    uint64_t usage_ns; /* of the last reading, or 0 once the process has run since */
    uint64_t next_usage_ns;
    uint64_t next_poll_ns;
    uint64_t next_cpu_time_ns;
    CpuTimeReading cpu_time;
    bool has_run;       /* since that reading */
    uint64_t active_ns; /* the last reading that found it at work */
};

static GHashTable *new_policies(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

ProcessWatch *process_watch_new(pid_t pid, int pidfd, PageLocator *locator, bool poll_threads,
                                Sequencer *out)
{
    ProcessWatch *watch = g_new0(ProcessWatch, 1);
    watch->pid = pid;
    watch->pidfd = pidfd;
    watch->locator = locator;
    watch->out = out;
    watch->polls = poll_threads;
    watch->threads = thread_watch_new(pid, pidfd, out);
    watch->scan = page_scan_new(locator, out);
    watch->cpu_waits = cpu_wait_watch_new(pid, pidfd);
    watch->policies = new_policies();
    watch->start_ns = watch->active_ns = watch->cpu_time.time_ns = clock_now_ns();
    watch->next_confinement_ns = watch->next_usage_ns =
        watch->start_ns + usage_pace.shortest_ns / 2;
    return watch;
}

void process_watch_free(ProcessWatch *watch)
{
    if (!watch)
        return;
    thread_watch_free(watch->threads);
    page_scan_free(watch->scan);
    cpu_wait_watch_free(watch->cpu_waits);
    g_free(watch->confinement);
    g_hash_table_unref(watch->policies);
    g_free(watch);
}

static uint64_t next_turn_ns(const ProcessWatch *watch, const Pace *pace, uint64_t now_ns,
                             uint64_t began_cpu_ns)
{
    return pace_next_ns(pace, watch->start_ns, now_ns, began_cpu_ns);
}

static Np__Event new_event(const ProcessWatch *watch, uint64_t time_ns, Np__Event__WhatCase what)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = event.tid = watch->pid;
    event.what_case = what;
    return event;
}

static GString *read_maps(const ProcessWatch *watch)
{
    g_autoptr(GString) text = proc_read_memory_file(watch->pid, "maps");
    if (!text || proc_is_running(watch->pidfd))
        return g_steal_pointer(&text);
    errno = ESRCH;
    return NULL;
}

static void add_usage(ProcessWatch *watch, const NodeUsage *usage, uint64_t time_ns)
{
    uint32_t nodes[AREAS_MAX_NODES];
    uint64_t bytes[AREAS_MAX_NODES];
    size_t count = 0;
    for (uint32_t node = 0; node < AREAS_MAX_NODES; node++) {
        nodes[count] = node;
        bytes[count] = usage->node_bytes[node];
        count += bytes[count] > 0;
    }
    Np__NodeUsage body = NP__NODE_USAGE__INIT;
    body.nodes = nodes;
    body.bytes = bytes;
    body.n_nodes = body.n_bytes = count;
    Np__Event event = new_event(watch, time_ns, NP__EVENT__WHAT_NODE_USAGE);
    event.node_usage = &body;
    sequencer_add_event(watch->out, &event);
}

/* An area that shows the same policy as the first one is taken to show the thread's. */
static bool has_own_policy(const NodeUsage *usage, const AreaUsage *area)
{
    return !g_str_equal(area->policy, g_array_index(usage->areas, AreaUsage, 0).policy);
}

/* The mappings, with paths that point into `maps`. The kernel's vsyscall page is left out.
 * The starts of those that allow no access are added to `reserved`, unless that is NULL. */
static GArray *parse_mappings(GString *maps, GHashTable *reserved)
{
    GArray *mappings = g_array_new(false, false, sizeof(Np__Mapping));
    MapsEntry entry;
    for (char *cursor = maps->str; proc_maps_next(&cursor, &entry) && entry.start <= INT64_MAX;) {
        Np__Mapping mapping = NP__MAPPING__INIT;
        mapping.address = entry.start;
        mapping.bytes = entry.end - entry.start;
        mapping.offset = entry.offset;
        mapping.device = entry.device;
        mapping.inode = entry.inode;
        mapping.writable = entry.writable;
        mapping.executable = entry.executable;
        mapping.shared = entry.shared;
        mapping.path = entry.path;
        g_array_append_val(mappings, mapping);
        if (reserved && !entry.readable && !entry.writable)
            g_hash_table_add(reserved, GSIZE_TO_POINTER(entry.start));
    }
    return mappings;
}

static void add_area_policies(ProcessWatch *watch, const GArray *mappings, const NodeUsage *usage,
                              uint64_t time_ns, Np__Origin origin)
{
    g_autoptr(GHashTable) before = watch->policies;
    watch->policies = new_policies();
    for (unsigned i = 0; i < mappings->len; i++) {
        const Np__Mapping *mapping = &g_array_index(mappings, Np__Mapping, i);
        const AreaUsage *area = node_usage_find_area(usage, mapping->address);
        uint32_t nodes[AREAS_MAX_NODES];
        Np__Policy policy = NP__POLICY__INIT;
        if (!area || !has_own_policy(usage, area) ||
            !area_parse_policy(area->policy, &policy, nodes))
            continue;
        char *key = g_strdup_printf("%" G_GINT64_MODIFIER "x+%" G_GINT64_MODIFIER "x %s",
                                    mapping->address, mapping->bytes, area->policy);
        bool is_new = !g_hash_table_contains(before, key);
        g_hash_table_add(watch->policies, key);
        policy.address = mapping->address;
        policy.bytes = mapping->bytes;
        policy.origin = origin;
        Np__Event event = new_event(watch, time_ns, NP__EVENT__WHAT_POLICY);
        event.policy = &policy;
        if (is_new)
            sequencer_add_event(watch->out, &event);
    }
}

static void add_existing_mapping(ProcessWatch *watch, Np__Mapping *mapping, const NodeUsage *usage,
                                 bool is_reserved, uint64_t time_ns)
{
    const AreaUsage *area = node_usage_find_area(usage, mapping->address);
    mapping->existed = true;
    mapping->hugetlb = area ? area->hugetlb : g_str_has_prefix(mapping->path, "/anon_hugepage");
    Np__Event event = new_event(watch, time_ns, NP__EVENT__WHAT_MAPPING);
    event.mapping = mapping;
    sequencer_add_event(watch->out, &event);

    PageRun range = {.address = mapping->address,
                     .bytes = mapping->bytes,
                     .pid = watch->pid,
                     .page_shift = area ? area->hugetlb_shift : 0};
    uint64_t most_bytes = is_reserved ? 0 : mapping->bytes;
    page_scan_add(watch->scan, &range, area ? area->resident_bytes : most_bytes);
}

/* numa_maps is the only place where the kernel shows another process's policies. */
static void note_unread_policies(ProcessWatch *watch)
{
    if (watch->has_noted_size)
        return;
    watch->has_noted_size = true;
    sequencer_add_note(
        watch->out, "policies-unread",
        watch->polls ? "Calls of mbind are not seen while a process has over 2 GiB of memory, "
                       "because reading its policies would stall it. Samples still have their "
                       "nodes. To see the calls, use the numaprofd service, or run as root."
                     : "Calls of mbind from before the recording are unknown for a process "
                       "with over 2 GiB of memory, because reading its policies would stall "
                       "it. Samples still have their nodes. To see the calls, use numaprof "
                       "record.",
        (uint32_t)watch->pid);
}

bool process_watch_snapshot(ProcessWatch *watch, uint64_t time_ns, bool memory, GError **error)
{
    if (!thread_watch_snapshot(watch->threads, time_ns))
        return error_set(error, ERROR_NOT_FOUND, "process %d has ended", watch->pid);
    cpu_time_read(&watch->cpu_time, watch->pid, watch->pidfd, time_ns, NULL);
    cpu_wait_watch_read(watch->cpu_waits, time_ns, NULL);
    if (!memory)
        return true;
    g_autoptr(GString) maps = read_maps(watch);
    if (!maps)
        return error_set_errno(error, errno, "cannot read the mappings of process %d", watch->pid);
    g_autoptr(GHashTable) reserved = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) mappings = parse_mappings(maps, reserved);

    uint64_t began_cpu_ns = clock_thread_cpu_ns();
    g_auto(NodeUsage) usage = {0};
    if (node_usage_read(&usage, watch->pid, watch->pidfd, watch->locator))
        add_usage(watch, &usage, time_ns);
    watch->next_usage_ns = next_turn_ns(watch, &usage_pace, clock_now_ns(), began_cpu_ns);

    for (unsigned i = 0; i < mappings->len; i++) {
        Np__Mapping *mapping = &g_array_index(mappings, Np__Mapping, i);
        bool is_reserved = g_hash_table_contains(reserved, GSIZE_TO_POINTER(mapping->address));
        add_existing_mapping(watch, mapping, &usage, is_reserved, time_ns);
    }
    if (usage.is_estimate)
        note_unread_policies(watch);
    add_area_policies(watch, mappings, &usage, time_ns, NP__ORIGIN__SNAPSHOT);
    return true;
}

static void poll_area_policies(ProcessWatch *watch, const NodeUsage *usage, uint64_t now_ns)
{
    bool any = false;
    for (unsigned i = 0; i < usage->areas->len && !any; i++)
        any = has_own_policy(usage, &g_array_index(usage->areas, AreaUsage, i));
    g_autoptr(GString) maps = any ? read_maps(watch) : NULL;
    if (!maps) {
        g_hash_table_remove_all(watch->policies);
        return;
    }
    g_autoptr(GArray) mappings = parse_mappings(maps, NULL);
    add_area_policies(watch, mappings, usage, now_ns, NP__ORIGIN__POLL);
}

static void measure_usage(ProcessWatch *watch, uint64_t now_ns)
{
    g_auto(NodeUsage) usage = {0};
    if (!node_usage_read(&usage, watch->pid, watch->pidfd, watch->locator))
        return;
    add_usage(watch, &usage, now_ns);
    if (watch->polls && usage.is_estimate)
        note_unread_policies(watch);
    else if (watch->polls)
        poll_area_policies(watch, &usage, now_ns);
}

void process_watch_note_running(ProcessWatch *watch)
{
    watch->has_run = true;
}

void process_watch_note_exec(ProcessWatch *watch)
{
    watch->next_confinement_ns = 0;
}

/* A process without samples may be at work in the kernel, so its readings slow down gradually. */
static bool is_cpu_time_due(const ProcessWatch *watch, uint64_t now_ns)
{
    uint64_t last_ns = watch->cpu_time.time_ns;
    uint64_t quiet_ns = last_ns - MIN(watch->active_ns, last_ns);
    return now_ns >= watch->next_cpu_time_ns &&
           (watch->has_run || now_ns >= last_ns + MIN(quiet_ns, SLEEPER_READ_EVERY_NS));
}

bool process_watch_tick(ProcessWatch *watch, uint64_t now_ns)
{
    if (watch->has_run && now_ns >= watch->next_confinement_ns) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        confinement_read(&watch->confinement, watch->pid, watch->pidfd, now_ns, watch->out);
        cpu_wait_watch_read(watch->cpu_waits, now_ns, watch->out);
        watch->next_confinement_ns = next_turn_ns(watch, &confinement_pace, now_ns, began_cpu_ns);
    }
    if (is_cpu_time_due(watch, now_ns)) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        CpuTimeReading before = watch->cpu_time;
        cpu_time_read(&watch->cpu_time, watch->pid, watch->pidfd, now_ns, watch->out);
        if (watch->has_run || watch->cpu_time.page_faults > before.page_faults ||
            watch->cpu_time.kernel_ns > before.kernel_ns) {
            watch->usage_ns = 0;
            watch->active_ns = now_ns;
        }
        watch->next_cpu_time_ns = next_turn_ns(watch, &cpu_time_pace, now_ns, began_cpu_ns);
        watch->has_run = false;
    }
    if (watch->polls && now_ns >= watch->next_poll_ns) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        thread_watch_poll(watch->threads, now_ns);
        watch->next_poll_ns = next_turn_ns(watch, &poll_pace, now_ns, began_cpu_ns);
    }
    /* Polling must go on, since a call of mbind leaves no trace in the CPU time. */
    bool is_settled =
        !watch->polls && watch->usage_ns && now_ns < watch->usage_ns + SLEEPER_USAGE_EVERY_NS;
    if (now_ns >= watch->next_usage_ns && !is_settled) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        watch->usage_ns = now_ns;
        measure_usage(watch, now_ns);
        watch->next_usage_ns = next_turn_ns(watch, &usage_pace, now_ns, began_cpu_ns);
    }
    return page_scan_step(watch->scan, now_ns);
}
