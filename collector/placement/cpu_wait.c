#include "collector/placement/cpu_wait.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collector/placement/proc_files.h"

/* Every thread waits a little, and that is not worth a record. */
#define LEAST_WAITING_NS (5 * NS_PER_MS)
#define MOST_RUNNING_PER_WAITING 5

typedef struct {
    uint64_t running_ns;
    uint64_t waiting_ns;
} Totals;

struct CpuWaitWatch {
    pid_t pid;
    int pidfd;
    GHashTable *totals; /* tid to the Totals of the last reading */
};

static GHashTable *new_totals(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

CpuWaitWatch *cpu_wait_watch_new(pid_t pid, int pidfd)
{
    CpuWaitWatch *watch = g_new(CpuWaitWatch, 1);
    *watch = (CpuWaitWatch){pid, pidfd, new_totals()};
    return watch;
}

static void add_wait(const CpuWaitWatch *watch, pid_t tid, Totals now, uint64_t time_ns,
                     Sequencer *out)
{
    const Totals *before = g_hash_table_lookup(watch->totals, GINT_TO_POINTER(tid));
    Np__CpuWait wait = NP__CPU_WAIT__INIT;
    wait.running_ns = now.running_ns - (before ? MIN(before->running_ns, now.running_ns) : 0);
    wait.waiting_ns = now.waiting_ns - (before ? MIN(before->waiting_ns, now.waiting_ns) : 0);
    if (wait.waiting_ns < MAX(LEAST_WAITING_NS, wait.running_ns / MOST_RUNNING_PER_WAITING) ||
        !proc_is_running(watch->pidfd))
        return;
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = (uint32_t)watch->pid;
    event.tid = (uint32_t)tid;
    event.what_case = NP__EVENT__WHAT_CPU_WAIT;
    event.cpu_wait = &wait;
    sequencer_add_event(out, &event);
}

void cpu_wait_watch_read(CpuWaitWatch *watch, uint64_t time_ns, Sequencer *out)
{
    g_autoptr(GArray) tids = proc_threads(watch->pid);
    GHashTable *totals = new_totals();
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        g_autoptr(GString) text = proc_read(watch->pid, tid, "schedstat", 128);
        if (!text)
            continue;
        char *rest = NULL;
        Totals now = {.running_ns = strtoull(text->str, &rest, 10)};
        now.waiting_ns = strtoull(rest, NULL, 10);
        if (out)
            add_wait(watch, tid, now, time_ns, out);
        g_hash_table_insert(totals, GINT_TO_POINTER(tid), g_memdup2(&now, sizeof now));
    }
    g_hash_table_unref(watch->totals);
    watch->totals = totals;
}

void cpu_wait_watch_free(CpuWaitWatch *watch)
{
    if (!watch)
        return;
    g_hash_table_unref(watch->totals);
    g_free(watch);
}
