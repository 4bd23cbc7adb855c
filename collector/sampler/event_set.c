#include "collector/sampler/event_set.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "base/page.h"
#include "collector/sampler/open_error.h"
#include "collector/sampler/plan_fit.h"

enum {
    LARGEST_RING_BYTES = 1 << 20,
    ALL_RINGS_BYTES = 32 << 20,  /* of the machine, which ranks with CPUs of their own share */
    AMPLE_RING_BYTES = 64 << 10, /* never less unless the lock limit forces it */
    /* Past this many descriptors, whole CPUs are the cheaper way where they are allowed. */
    COMFORTABLE_DESCRIPTORS = 16384,
    /* Likewise past this many events for a new thread to copy, at 2 us and 1.3 KiB each. */
    COMFORTABLE_INHERITED_EVENTS = 256,
    /* A margin for what is opened after the sampler, such as an event for each thread's faults. */
    OTHER_DESCRIPTORS = 512,
    THREAD_SEARCH_ROUNDS = 8,
};

static bool find_cpus(EventSet *set, const IdSet *wanted, GError **error)
{
    const PerfHost *host = set->host;
    g_autofree char *online = host->read_text(host, "/sys/devices/system/cpu/online");
    g_autofree char *present_text = host->read_text(host, "/sys/devices/system/cpu/present");
    if (!id_set_parse(online, &set->online))
        return error_set(error, ERROR_NOT_FOUND,
                         "cannot read /sys/devices/system/cpu/online.\n  Mount sysfs on /sys.");
    /* Those that are offline too, since they may come back. */
    IdSet present;
    if (!id_set_parse(present_text, &present))
        present = set->online;
    GArray *cpus = g_array_new(false, false, sizeof(CpuEvents));
    for (int id = 0; id < ID_SET_LIMIT; id++) {
        if (!id_set_has(&present, id) || (wanted && !id_set_has(wanted, id)))
            continue;
        CpuEvents cpu = {id, g_array_new(false, false, sizeof(OpenEvent)),
                         .period_scale = {1, 1, 1}};
        g_array_append_val(cpus, cpu);
    }
    set->cpu_count = cpus->len;
    set->machine_cpu_count = id_set_count(&present);
    set->cpus = (CpuEvents *)g_array_free(cpus, false);
    return true;
}

static size_t ring_kinds(const Plan *plan)
{
    return plan->count && planned_event_is_fault(&plan->events[plan->count - 1]) ? 2 : 1;
}

static void close_rings(EventSet *set)
{
    for (size_t i = 0; i < set->cpu_count; i++) {
        for (RingKind kind = 0; kind < RING_KIND_COUNT; kind++)
            ring_close(&set->cpus[i].rings[kind], set->host);
    }
}

static int try_rings(EventSet *set, size_t bytes)
{
    for (CpuEvents *cpu = set->cpus; cpu < set->cpus + set->cpu_count; cpu++) {
        for (RingKind kind = 0; kind < ring_kinds(&set->plan); kind++) {
            int status = ring_open(&cpu->rings[kind], set->host, cpu->id,
                                   kind == RING_FAULTS ? 2 * bytes : bytes, set->epoll_fd);
            if (status < 0 && (status != -ENODEV || id_set_has(&set->online, cpu->id))) {
                close_rings(set);
                return status;
            }
        }
    }
    return 0;
}

static bool open_rings(EventSet *set, GError **error)
{
    size_t bytes = LARGEST_RING_BYTES;
    while (bytes > AMPLE_RING_BYTES && bytes * set->machine_cpu_count > ALL_RINGS_BYTES)
        bytes /= 2;
    for (; bytes >= BASE_PAGE_BYTES; bytes /= 2) {
        int status = try_rings(set, bytes);
        if (status == 0)
            return true;
        if (status != -EPERM && status != -ENOMEM)
            return open_error_set(error, set->host, &set->plan.events[0], 0, -status);
    }
    return error_set(error, ERROR_LIMIT,
                     "the limit on locked memory leaves no room for even the smallest sample "
                     "buffers on %zu CPUs.\n  End your other profilers, raise `ulimit -l`, or:  "
                     "sudo sysctl kernel.perf_event_mlock_kb=2048",
                     set->cpu_count);
}

static void close_events_from(EventSet *set, CpuEvents *cpu, size_t first)
{
    for (size_t i = cpu->events->len; i > first; i--)
        set->host->close(set->host, g_array_index(cpu->events, OpenEvent, i - 1).fd);
    g_array_set_size(cpu->events, first);
}

static struct perf_event_attr attr_to_open(const EventSet *set, const PlannedEvent *event,
                                           bool follows, bool side_band)
{
    struct perf_event_attr attr = event->attr;
    attr.inherit = !set->plan.whole_cpus;
    attr.disabled = attr.enable_on_exec = set->from_exec && !set->plan.whole_cpus && !follows;
    attr.mmap = attr.mmap2 = attr.mmap_data = side_band;
    attr.comm = attr.comm_exec = attr.task = side_band;
    return attr;
}

static int open_event(EventSet *set, CpuEvents *cpu, size_t index,
                      const struct perf_event_attr *attr, pid_t tid, int group_fd)
{
    const PerfHost *host = set->host;
    const Ring *ring = &cpu->rings[ring_kind_of(&set->plan.events[index])];
    int fd = ring->control ? host->open(host, attr, tid, cpu->id, group_fd) : -ENODEV;
    if (fd < 0)
        return fd;
    OpenEvent event = {fd, set->thread_count, index};
    g_array_append_val(cpu->events, event);

    uint64_t id = 0;
    int status = host->control(host, fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);
    if (status == 0)
        status = host->control(host, fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
    if (status < 0)
        return status;
    g_hash_table_insert(set->index_of_id, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(index + 1));
    return fd;
}

/* Opens all of the plan's events there or none. Returns 0, or a negative errno and its event. */
static int open_on_cpu(EventSet *set, CpuEvents *cpu, pid_t tid, const PlannedEvent **refused)
{
    size_t first = cpu->events->len;
    int group_fd = -1;
    bool side_band = true;
    for (size_t i = 0; i < set->plan.count; i++) {
        const PlannedEvent *event = &set->plan.events[i];
        if (!planned_event_covers(event, cpu->id))
            continue;
        struct perf_event_attr attr = attr_to_open(set, event, group_fd >= 0, side_band);
        int fd = open_event(set, cpu, i, &attr, tid, group_fd);
        if (fd < 0) {
            close_events_from(set, cpu, first);
            *refused = event;
            return fd;
        }
        group_fd = event->leads_next ? fd : -1;
        side_band = false;
    }
    return 0;
}

void event_set_reopen_cpu(EventSet *set, CpuEvents *cpu)
{
    const PlannedEvent *refused;
    close_events_from(set, cpu, 0);
    open_on_cpu(set, cpu, -1, &refused);
}

/* Both ids are -1 for whole CPUs. A thread that has ended meanwhile is no failure. */
static bool open_everywhere(EventSet *set, pid_t pid, pid_t tid, GError **error)
{
    for (CpuEvents *cpu = set->cpus; cpu < set->cpus + set->cpu_count; cpu++) {
        const PlannedEvent *refused = NULL;
        int status = open_on_cpu(set, cpu, tid, &refused);
        if (status == -ESRCH)
            break;
        if (status == 0 || status == -ENODEV || !id_set_has(&set->online, cpu->id))
            continue;
        /* A thread on its way out has no memory left, and so counts as not dumpable. */
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/statm", pid, tid);
        g_autofree char *sizes = tid > 0 ? set->host->read_text(set->host, path) : NULL;
        if (tid > 0 && status == -EACCES && (!sizes || sizes[0] == '0'))
            break;
        return open_error_set(error, set->host, refused, pid, -status);
    }
    set->thread_count++;
    return true;
}

typedef struct {
    pid_t pid, tid;
} ThreadId;

/* The scope's threads that are not yet in `known`, which gains them. */
static GArray *find_new_threads(const PerfHost *host, const SamplerScope *scope, GHashTable *known)
{
    GArray *threads = g_array_new(false, false, sizeof(ThreadId));
    for (size_t i = 0; i < scope->pid_count; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", scope->pids[i]);
        g_auto(GStrv) names = host->list_folder(host, path);
        for (char **name = names; name && *name; name++) {
            ThreadId thread = {scope->pids[i], (pid_t)strtol(*name, NULL, 10)};
            if (thread.tid > 0 && g_hash_table_add(known, GINT_TO_POINTER(thread.tid)))
                g_array_append_val(threads, thread);
        }
    }
    return threads;
}

static size_t descriptors_for(const EventSet *set, size_t threads)
{
    size_t each = !set->plan.whole_cpus; /* the anchor */
    for (size_t i = 0; i < set->plan.count; i++) {
        for (size_t cpu = 0; cpu < set->cpu_count; cpu++)
            each += planned_event_covers(&set->plan.events[i], set->cpus[cpu].id);
    }
    return threads * each + set->cpu_count * ring_kinds(&set->plan);
}

static bool has_events(const EventSet *set)
{
    for (size_t i = 0; i < set->cpu_count; i++) {
        if (set->cpus[i].events->len)
            return true;
    }
    return false;
}

/* The kernel may swap a thread's events with a child's copies of them, and once that child has
 * ended, their rate can no longer be changed. It does not if one event of the thread is its own. */
static void anchor_thread(EventSet *set, pid_t tid)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    int fd = set->host->open(set->host, &attr, tid, -1, -1);
    if (fd >= 0)
        g_array_append_val(set->anchors, fd);
}

/* Repeats until no thread is new, since one may be born to a thread that has no events yet. */
static bool open_threads(EventSet *set, const SamplerScope *scope, GError **error)
{
    for (int round = 0; round < THREAD_SEARCH_ROUNDS; round++) {
        g_autoptr(GArray) threads = find_new_threads(set->host, scope, set->opened_threads);
        if (threads->len == 0)
            break;
        if (round > 0 && !set->duplicates)
            set->duplicates = duplicate_filter_new();
        set->host->allow_descriptors(set->host, descriptors_for(set, threads->len));
        for (size_t i = 0; i < threads->len; i++) {
            ThreadId thread = g_array_index(threads, ThreadId, i);
            anchor_thread(set, thread.tid);
            if (!open_everywhere(set, thread.pid, thread.tid, error))
                return false;
        }
        /* A clone that was already past inheriting needs a moment to show in /proc. */
        if (!scope->from_exec)
            g_usleep(1000);
    }
    if (!has_events(set))
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d, or it has just ended.",
                         scope->pids[0]);
    return true;
}

static bool fit_scope(EventSet *set, const SamplerScope *scope, GError **error)
{
    const PerfHost *host = set->host;
    set->plan.whole_cpus = scope->pid_count == 0;
    if (!plan_fit(&set->plan, host, &set->online, error))
        return false;

    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) threads = find_new_threads(host, scope, known);
    size_t wanted = descriptors_for(set, set->plan.whole_cpus ? 1 : threads->len);
    size_t allowed = host->allow_descriptors(host, wanted);
    bool is_costly = wanted > MIN(allowed, COMFORTABLE_DESCRIPTORS) ||
                     set->cpu_count * set->plan.count > COMFORTABLE_INHERITED_EVENTS;
    if (!set->plan.whole_cpus && is_costly) {
        g_autofree Plan *wide = g_memdup2(&set->plan, sizeof set->plan);
        wide->whole_cpus = true;
        if (plan_fit(wide, host, &set->online, NULL)) {
            set->plan = *wide;
            wanted = descriptors_for(set, 1);
        }
    }
    if (wanted <= allowed)
        return true;
    size_t enough = (size_t)sysconf(_SC_OPEN_MAX) + wanted - allowed + OTHER_DESCRIPTORS;
    return error_set(error, ERROR_LIMIT,
                     "sampling on %zu CPUs takes %zu file descriptors here, and %zu are left.\n"
                     "  Raise the hard limit:  ulimit -n %zu\n"
                     "  or start the service:  sudo systemctl enable --now numaprofd",
                     set->cpu_count, wanted, allowed, enough);
}

EventSet *event_set_open(const PerfHost *host, const Plan *plan, const SamplerScope *scope,
                         GError **error)
{
    g_autoptr(EventSet) set = g_new0(EventSet, 1);
    set->host = host;
    set->plan = *plan;
    set->from_exec = scope->from_exec;
    set->index_of_id = g_hash_table_new(NULL, NULL);
    set->opened_threads = g_hash_table_new(NULL, NULL);
    set->anchors = g_array_new(false, false, sizeof(int));
    set->short_threads = (ShortThreads){plan->frequency_hz, plan->highest_frequency_hz};
    set->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (set->epoll_fd < 0) {
        error_set_errno(error, errno, "cannot wait for samples");
        return NULL;
    }
    if (!find_cpus(set, scope->cpus, error) || !fit_scope(set, scope, error) ||
        !open_rings(set, error))
        return NULL;
    bool opened = set->plan.whole_cpus ? open_everywhere(set, -1, -1, error)
                                       : open_threads(set, scope, error);
    return opened ? g_steal_pointer(&set) : NULL;
}

bool event_set_change_frequency(EventSet *set, uint32_t frequency_hz, GError **error)
{
    set->earlier_frequency_hz = set->plan.frequency_hz;
    set->period_changed_ns = clock_now_ns();
    plan_set_frequency(&set->plan, frequency_hz);
    for (CpuEvents *cpu = set->cpus; cpu < set->cpus + set->cpu_count; cpu++) {
        for (size_t i = 0; i < cpu->events->len; i++) {
            const OpenEvent *event = &g_array_index(cpu->events, OpenEvent, i);
            /* In perf_event_attr the period and the frequency are one union. */
            uint64_t period = set->plan.events[event->index].attr.sample_period;
            int status =
                set->host->control(set->host, event->fd, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period);
            if (status < 0)
                return error_set_errno(error, -status, "cannot sample at %u Hz", frequency_hz);
        }
    }
    return true;
}

void event_set_free(EventSet *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->cpu_count; i++) {
        close_events_from(set, &set->cpus[i], 0);
        g_array_unref(set->cpus[i].events);
    }
    for (size_t i = 0; i < set->anchors->len; i++)
        set->host->close(set->host, g_array_index(set->anchors, int, i));
    g_array_unref(set->anchors);
    g_hash_table_unref(set->opened_threads);
    close_rings(set);
    owned_fd_close(&set->epoll_fd);
    duplicate_filter_free(set->duplicates);
    g_hash_table_unref(set->index_of_id);
    g_free(set->cpus);
    g_free(set);
}
