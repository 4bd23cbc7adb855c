#include "collector/bpf/fault_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"

#define MAX_THREAD_EVENTS 256
#define HOTPLUG_CHECK_NS (250 * NS_PER_MS)

struct FaultEvents {
    int program_fd;
    unsigned cpu_count;
    WatchedLister *list_watched;
    void *context;
    GArray *fds;
    GHashTable *counts; /* pid -> the events that were opened for it, as an integer */
    unsigned released_count;
    bool covers_machine;
    bool is_paused;
    char *online_cpus;
    uint64_t next_check_ns;
};

static GArray *new_fd_array(void)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, (GDestroyNotify)owned_fd_close);
    return fds;
}

FaultEvents *fault_events_new(int program_fd, unsigned cpu_count, WatchedLister *list_watched,
                              void *context)
{
    FaultEvents *events = g_new0(FaultEvents, 1);
    events->program_fd = program_fd;
    events->cpu_count = cpu_count;
    events->list_watched = list_watched;
    events->context = context;
    events->fds = new_fd_array();
    events->counts = g_hash_table_new(NULL, NULL);
    return events;
}

/* Returns 0 or an errno. Two events on one fault do no harm: the first claims the page. */
static int add_event(FaultEvents *events, pid_t tid, int cpu)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR,
        .inherit = tid > 0,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    g_array_append_val(events->fds, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->program_fd) == 0 ? 0 : errno;
}

static char *read_online_cpus(void)
{
    char *text = NULL;
    g_file_get_contents("/sys/devices/system/cpu/online", &text, NULL, NULL);
    return text;
}

/* The old events go only once the new ones run, so no fault is missed in between. */
static bool replace_by_cpu_events(FaultEvents *events, GError **error)
{
    g_autofree char *online_cpus = read_online_cpus();
    unsigned old_count = events->fds->len;
    for (unsigned cpu = 0; cpu < events->cpu_count; cpu++) {
        int failure = add_event(events, -1, (int)cpu);
        if (failure && failure != ENODEV) {
            g_array_set_size(events->fds, old_count);
            return error_set_errno(error, failure, "cannot watch page faults on CPU %u", cpu);
        }
    }
    g_array_remove_range(events->fds, 0, old_count);
    g_free(events->online_cpus);
    events->online_cpus = g_steal_pointer(&online_cpus);
    events->covers_machine = true;
    return true;
}

/* Returns 0 or an errno, and adds the threads that it covered to `covered`. */
static int cover_new_threads(FaultEvents *events, pid_t pid, GHashTable *covered)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        if (!g_hash_table_add(covered, GINT_TO_POINTER(tid)))
            continue;
        int failure = events->fds->len < MAX_THREAD_EVENTS ? add_event(events, tid, -1) : EMFILE;
        if (failure && failure != ESRCH)
            return failure;
        void *key = GINT_TO_POINTER(pid);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(events->counts, key));
        g_hash_table_insert(events->counts, key, GUINT_TO_POINTER(count + !failure));
    }
    return g_hash_table_size(covered) > 0 ? 0 : ENOENT;
}

bool fault_events_cover_process(FaultEvents *events, pid_t pid, GError **error)
{
    if (events->covers_machine || events->is_paused)
        return true;
    /* A thread not yet covered may start another meanwhile, so look until nothing is new. */
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    unsigned known;
    do {
        known = g_hash_table_size(covered);
        int failure = cover_new_threads(events, pid, covered);
        if (failure == EMFILE)
            return replace_by_cpu_events(events, error);
        if (failure)
            return error_set_errno(error, failure == ENOENT ? ESRCH : failure,
                                   "cannot watch the page faults of process %d", pid);
    } while (g_hash_table_size(covered) > known);
    return true;
}

/* Replaces all events by new ones for the watched processes, and misses no fault in between. */
static void renew(FaultEvents *events)
{
    GArray *old = g_steal_pointer(&events->fds);
    events->fds = new_fd_array();
    events->released_count = 0;
    g_hash_table_remove_all(events->counts);
    /* A process not yet covered may fork meanwhile, so look until nothing is new. */
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    unsigned known;
    do {
        known = g_hash_table_size(covered);
        g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
        events->list_watched(events->context, pids);
        for (guint i = 0; i < pids->len; i++) {
            pid_t pid = g_array_index(pids, pid_t, i);
            if (g_hash_table_add(covered, GINT_TO_POINTER(pid)))
                fault_events_cover_process(events, pid, NULL); /* it may have ended */
        }
    } while (g_hash_table_size(covered) > known && !events->covers_machine);
    g_array_unref(old);
}

void fault_events_release_process(FaultEvents *events, pid_t pid)
{
    void *key = GINT_TO_POINTER(pid);
    events->released_count += GPOINTER_TO_UINT(g_hash_table_lookup(events->counts, key));
    if (g_hash_table_remove(events->counts, key) && !events->covers_machine &&
        2 * events->released_count >= events->fds->len)
        renew(events);
}

void fault_events_pause(FaultEvents *events)
{
    events->is_paused = true;
    events->covers_machine = false;
    g_hash_table_remove_all(events->counts);
    g_array_set_size(events->fds, 0);
}

void fault_events_resume(FaultEvents *events)
{
    events->is_paused = false;
    renew(events);
}

void fault_events_follow_hotplug(FaultEvents *events, uint64_t now_ns)
{
    if (!events->covers_machine || now_ns < events->next_check_ns)
        return;
    events->next_check_ns = now_ns + HOTPLUG_CHECK_NS;
    g_autofree char *online_cpus = read_online_cpus();
    if (g_strcmp0(online_cpus, events->online_cpus) != 0)
        replace_by_cpu_events(events, NULL); /* on failure the next check tries again */
}

void fault_events_free(FaultEvents *events)
{
    if (!events)
        return;
    g_array_unref(events->fds);
    g_hash_table_unref(events->counts);
    g_free(events->online_cpus);
    g_free(events);
}
