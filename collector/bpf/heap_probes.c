#include "collector/bpf/heap_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "collector/bpf/probe_records.h"

#define UPROBE_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_ON_RETURN 1
#define SET_UP_WAIT_US G_USEC_PER_SEC
#define CHECK_INTERVAL_US 10000

/* At 5 µs for a probed call, this many take 5% of one CPU. */
#define MAX_CALLS_PER_S 10000
#define BURST_CALLS 4000

typedef struct {
    HeapCall kind;
    uint64_t offset;
    int on_call_link;
    int on_return_link;
} Site;

/* Shared by the caller and the thread, and freed by the last to let go. */
struct HeapProbes {
    HeapPrograms programs; /* its own copies, as the thread may outlive the Probes */
    int file_fd;
    pid_t pid;
    uint32_t event_type;
    Site sites[HEAP_MAX_FUNCTIONS];
    size_t site_count;

    GMutex lock;
    GCond changed;
    bool set_up_ended;
    bool stopping;
    int errnum;
};

static void clear(void *data)
{
    HeapProbes *heap = data;
    owned_fd_close(&heap->programs.on_call_fd);
    owned_fd_close(&heap->programs.on_return_fd);
    owned_fd_close(&heap->programs.watched_fd);
    owned_fd_close(&heap->file_fd);
    g_async_queue_unref(heap->programs.ends);
    g_mutex_clear(&heap->lock);
    g_cond_clear(&heap->changed);
}

/* Returns the link, or a negative errno. */
static int set_probe(const HeapProbes *heap, const Site *site, bool on_return)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", heap->file_fd);
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = heap->event_type,
        .config = on_return ? UPROBE_ON_RETURN : 0,
        .uprobe_path = (uintptr_t)path,
        .probe_offset = site->offset,
    };
    g_auto(OwnedFd) event =
        (int)syscall(SYS_perf_event_open, &attributes, heap->pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return -errno;
    struct bpf_link_create_opts options = {.sz = sizeof options};
    options.perf_event.bpf_cookie = site->kind;
    return bpf_link_create(on_return ? heap->programs.on_return_fd : heap->programs.on_call_fd,
                           event, BPF_PERF_EVENT, &options);
}

/* Returns 0 or an errno. Blocks come from the return probes, so with those set last and removed
 * first, no block is reported whose free could be missed. */
static int set_probes(HeapProbes *heap)
{
    for (Site *site = heap->sites; site < heap->sites + heap->site_count; site++) {
        site->on_call_link = set_probe(heap, site, false);
        if (site->on_call_link < 0)
            return -site->on_call_link;
    }
    for (Site *site = heap->sites; site < heap->sites + heap->site_count; site++) {
        if (site->kind == HEAP_FREE)
            continue;
        site->on_return_link = set_probe(heap, site, true);
        if (site->on_return_link < 0)
            return -site->on_return_link;
    }
    return 0;
}

static bool wait_for(HeapProbes *heap, const bool *flag, int64_t limit_us)
{
    int64_t deadline_us = g_get_monotonic_time() + limit_us;
    g_mutex_lock(&heap->lock);
    while (!*flag && g_cond_wait_until(&heap->changed, &heap->lock, deadline_us))
        continue;
    bool raised = *flag;
    g_mutex_unlock(&heap->lock);
    return raised;
}

static void raise_flag(HeapProbes *heap, bool *flag)
{
    g_mutex_lock(&heap->lock);
    *flag = true;
    g_cond_broadcast(&heap->changed);
    g_mutex_unlock(&heap->lock);
}

static bool read_calls(const HeapProbes *heap, uint64_t *calls)
{
    WatchedProcess process = {0};
    bool watched = bpf_map_lookup_elem(heap->programs.watched_fd, &heap->pid, &process) == 0;
    *calls = process.heap_calls;
    return watched;
}

/* Returns the rate of calls that became too much, or 0 once the probes are no longer wanted. */
static uint64_t watch_cost(HeapProbes *heap, uint64_t last_calls, uint64_t last_ns)
{
    double excess_calls = 0;
    uint64_t calls;
    while (!wait_for(heap, &heap->stopping, CHECK_INTERVAL_US) && read_calls(heap, &calls) &&
           calls >= last_calls) {
        uint64_t now_ns = clock_now_ns();
        double seconds = (double)(now_ns - last_ns) / NS_PER_S;
        double new_calls = (double)(calls - last_calls);
        excess_calls = MAX(0, excess_calls + new_calls - seconds * MAX_CALLS_PER_S);
        if (excess_calls > BURST_CALLS)
            return (uint64_t)(new_calls / seconds);
        last_calls = calls;
        last_ns = now_ns;
    }
    return 0;
}

static void *run_probes(void *data)
{
    HeapProbes *heap = data;
    uint64_t calls;
    read_calls(heap, &calls);
    uint64_t start_ns = clock_now_ns();
    heap->errnum = set_probes(heap);
    raise_flag(heap, &heap->set_up_ended);

    HeapEndRecord *end = g_new0(HeapEndRecord, 1);
    end->errnum = (uint64_t)heap->errnum;
    end->calls_per_s = heap->errnum ? 0 : watch_cost(heap, calls, start_ns);
    /* Removing a probe takes long. After a back-off the decoder takes no more blocks, so the busy
     * functions, which come first, need not wait for the others' return probes. */
    for (size_t i = 0; !end->calls_per_s && i < heap->site_count; i++)
        owned_fd_close(&heap->sites[i].on_return_link);
    uint32_t pid = (uint32_t)heap->pid;
    end->header = (ProbeHeader){clock_now_ns(), pid, pid, PROBE_HEAP_END};
    g_async_queue_push(heap->programs.ends, end);
    for (size_t i = 0; i < heap->site_count; i++) {
        owned_fd_close(&heap->sites[i].on_return_link);
        owned_fd_close(&heap->sites[i].on_call_link);
    }
    g_atomic_rc_box_release_full(heap, clear);
    return NULL;
}

static bool take_functions(HeapProbes *heap, Np__HeapFunction *const *functions, size_t count,
                           GError **error)
{
    if (count > HEAP_MAX_FUNCTIONS)
        return error_set(error, ERROR_LIMIT, "heap probes take %d functions at most, not %zu.",
                         HEAP_MAX_FUNCTIONS, count);
    bool has_free = false;
    for (size_t i = 0; i < count; i++) {
        HeapCall kind = (HeapCall)functions[i]->kind;
        if (kind > HEAP_FREE)
            return error_set(error, ERROR_PROTOCOL, "heap probes know no function of kind %u.",
                             kind);
        has_free |= kind == HEAP_FREE;
        heap->sites[heap->site_count++] = (Site){kind, functions[i]->offset, -1, -1};
    }
    return has_free || error_set(error, ERROR_PROTOCOL, "heap probes need the offset of free().");
}

static bool read_event_type(HeapProbes *heap, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(UPROBE_TYPE_PATH, &text, NULL, NULL))
        return error_set(error, ERROR_UNSUPPORTED,
                         "cannot set heap probes: this kernel has no uprobe events.\n"
                         "  Attach without --heap-probes, or use numaprof record.");
    heap->event_type = (uint32_t)g_ascii_strtoull(text, NULL, 10);
    return true;
}

static int copy_fd(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool start_thread(HeapProbes *heap, GError **error)
{
    if (heap->file_fd < 0 || heap->programs.on_call_fd < 0 || heap->programs.on_return_fd < 0 ||
        heap->programs.watched_fd < 0)
        return error_set(error, ERROR_FAILED,
                         "cannot set heap probes: the allocator's file did not come with the "
                         "request, or the daemon is out of descriptors.");
    GThread *thread =
        g_thread_try_new("heap-probes", run_probes, g_atomic_rc_box_acquire(heap), NULL);
    if (!thread) {
        g_atomic_rc_box_release(heap);
        return error_set(error, ERROR_LIMIT, "cannot start a thread for the heap probes.");
    }
    g_thread_unref(thread);
    return true;
}

HeapProbes *heap_probes_attach(Probes *probes, pid_t pid, int file_fd,
                               Np__HeapFunction *const *functions, size_t count, GError **error)
{
    if (probes_are_legacy(probes)) {
        error_set(error, ERROR_UNSUPPORTED,
                  "cannot set heap probes: they need the eBPF of Linux 6.1 or later.\n"
                  "  Attach without --heap-probes, or use numaprof record.");
        return NULL;
    }
    HeapPrograms lent = probes_heap_programs(probes);
    g_autoptr(HeapProbes) heap = g_atomic_rc_box_new0(HeapProbes);
    heap->programs = (HeapPrograms){copy_fd(lent.on_call_fd), copy_fd(lent.on_return_fd),
                                    copy_fd(lent.watched_fd), g_async_queue_ref(lent.ends)};
    heap->file_fd = copy_fd(file_fd);
    heap->pid = pid;
    g_mutex_init(&heap->lock);
    g_cond_init(&heap->changed);
    if (!take_functions(heap, functions, count, error) || !read_event_type(heap, error) ||
        !start_thread(heap, error))
        return NULL;
    if (wait_for(heap, &heap->set_up_ended, SET_UP_WAIT_US) && heap->errnum) {
        error_set(error, ERROR_FAILED,
                  "cannot set heap probes in process %d: %s.\n"
                  "  Some kernels ask CAP_SYS_ADMIN of the daemon for them. Attach without "
                  "--heap-probes, or use numaprof record.",
                  pid, g_strerror(heap->errnum));
        return NULL;
    }
    return g_steal_pointer(&heap);
}

void heap_probes_free(HeapProbes *heap)
{
    if (!heap)
        return;
    raise_flag(heap, &heap->stopping);
    g_atomic_rc_box_release_full(heap, clear);
}
