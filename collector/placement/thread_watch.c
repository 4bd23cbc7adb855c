#include "collector/placement/thread_watch.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc_maps.h"
#include "collector/placement/node_usage.h"
#include "collector/placement/proc_files.h"

#define MAX_CPUS 8192 /* the kernel's own limit */
#define MAX_COMMAND_BYTES 65536

typedef struct {
    bool has_affinity;
    unsigned long affinity[MAX_CPUS / (8 * sizeof(long))];
    char policy[POLICY_TEXT_BYTES]; /* empty for unknown */
} ReportedThread;

struct ThreadWatch {
    pid_t pid;
    int pidfd;
    Sequencer *out;
    GHashTable *states; /* tid to the ReportedThread last reported */
    bool has_noted_policies;
};

static GHashTable *new_states(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

ThreadWatch *thread_watch_new(pid_t pid, int pidfd, Sequencer *out)
{
    ThreadWatch *watch = g_new(ThreadWatch, 1);
    *watch = (ThreadWatch){pid, pidfd, out, new_states()};
    return watch;
}

void thread_watch_free(ThreadWatch *watch)
{
    if (!watch)
        return;
    g_hash_table_unref(watch->states);
    g_free(watch);
}

static Np__Event new_event(const ThreadWatch *watch, pid_t tid, uint64_t time_ns,
                           Np__Event__WhatCase what)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = watch->pid;
    event.tid = tid;
    event.what_case = what;
    return event;
}

/* Reading a thread's policy makes the kernel walk the first area or two. They are usually the
 * program's own header and code, but a Java heap lies below those. */
static bool policies_are_quick_to_read(pid_t pid)
{
    const uint64_t quick_bytes = UINT64_C(256) << 20;
    g_autoptr(GString) maps = proc_read(pid, proc_memory_thread(pid), "maps", 1024);
    char *cursor = maps ? maps->str : NULL;
    uint64_t bytes = 0;
    MapsEntry entry;
    for (int i = 0; i < 3 && proc_maps_next(&cursor, &entry); i++)
        bytes += entry.end - entry.start;
    return bytes <= quick_bytes || process_size_read(pid).resident_bytes <= quick_bytes;
}

/* NULL once the thread is gone. */
static ReportedThread *read_state(const ThreadWatch *watch, pid_t tid, bool with_policy)
{
    g_autofree ReportedThread *state = g_new0(ReportedThread, 1);
    state->has_affinity =
        sched_getaffinity(tid, sizeof state->affinity, (cpu_set_t *)state->affinity) == 0;
    /* An area without a policy shows the thread's, and the first is the program's own header.
     * Asking for less than a line keeps the kernel from walking the pages of the others. */
    g_autoptr(GString) line =
        with_policy ? proc_read(watch->pid, tid, "numa_maps", POLICY_TEXT_BYTES - 16) : NULL;
    if (line)
        area_policy_text(line->str, state->policy);
    else if (!state->has_affinity)
        return NULL;
    return proc_is_running(watch->pidfd) ? g_steal_pointer(&state) : NULL;
}

static void add_affinity(ThreadWatch *watch, pid_t tid, const ReportedThread *state,
                         uint64_t time_ns, Np__Origin origin)
{
    uint32_t cpus[MAX_CPUS];
    Np__Affinity affinity = NP__AFFINITY__INIT;
    affinity.origin = origin;
    affinity.cpus = cpus;
    for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof state->affinity, (const cpu_set_t *)state->affinity))
            cpus[affinity.n_cpus++] = cpu;
    Np__Event event = new_event(watch, tid, time_ns, NP__EVENT__WHAT_AFFINITY);
    event.affinity = &affinity;
    sequencer_add_event(watch->out, &event);
}

static void add_policy(ThreadWatch *watch, pid_t tid, const ReportedThread *state, uint64_t time_ns,
                       Np__Origin origin)
{
    uint32_t nodes[AREAS_MAX_NODES];
    Np__Policy policy = NP__POLICY__INIT;
    policy.origin = origin;
    if (!area_parse_policy(state->policy, &policy, nodes))
        return;
    Np__Event event = new_event(watch, tid, time_ns, NP__EVENT__WHAT_POLICY);
    event.policy = &policy;
    sequencer_add_event(watch->out, &event);
}

static void add_changes(ThreadWatch *watch, const GArray *tids, uint64_t time_ns, Np__Origin origin)
{
    GHashTable *states = new_states();
    bool with_policy = policies_are_quick_to_read(watch->pid);
    if (!with_policy && !watch->has_noted_policies) {
        watch->has_noted_policies = true;
        sequencer_add_note(watch->out, "policies-unread",
                           "The memory policies of a process's threads could not be read without "
                           "stalling it, because a large mapping lies below its program, as in "
                           "Java. Samples still have their nodes.",
                           (uint32_t)watch->pid);
    }
    for (unsigned i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        ReportedThread *now = read_state(watch, tid, with_policy);
        if (!now)
            continue;
        const ReportedThread *before = g_hash_table_lookup(watch->states, GINT_TO_POINTER(tid));
        if (now->has_affinity &&
            (!before || memcmp(before->affinity, now->affinity, sizeof now->affinity) != 0))
            add_affinity(watch, tid, now, time_ns, origin);
        if (!before || !g_str_equal(before->policy, now->policy))
            add_policy(watch, tid, now, time_ns, origin);
        g_hash_table_insert(states, GINT_TO_POINTER(tid), now);
    }
    g_hash_table_unref(watch->states);
    watch->states = states;
}

/* The syscall file ends in the stack pointer and the instruction pointer, but only while the
 * thread sleeps. The C library keeps a later thread's robust list at the top of its stack. */
static uint64_t find_stack_address(pid_t pid, pid_t tid)
{
    g_autoptr(GString) text = proc_read(pid, tid, "syscall", 256);
    g_auto(GStrv) words = g_strsplit(text ? text->str : "", " ", -1);
    unsigned count = g_strv_length(words);
    if (count >= 3)
        return strtoull(words[count - 2], NULL, 16);
    uint64_t head = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

static GPtrArray *split_command(GString *text)
{
    GPtrArray *words = g_ptr_array_new();
    for (size_t at = 0; text && at < text->len; at += strlen(text->str + at) + 1)
        g_ptr_array_add(words, text->str + at);
    return words;
}

static bool add_start(ThreadWatch *watch, pid_t tid, uint64_t time_ns)
{
    ProcStat stat;
    if (!proc_read_stat(watch->pid, tid, &stat))
        return false;

    Np__TaskStart start = NP__TASK_START__INIT;
    start.existed = true;
    start.name = stat.name;
    g_autoptr(GString) command = NULL;
    if (tid == watch->pid) {
        start.parent_pid = stat.parent_pid;
        start.stack_pointer = stat.stack_start;
        command = proc_read(watch->pid, proc_memory_thread(tid), "cmdline", MAX_COMMAND_BYTES);
    } else {
        start.parent_pid = watch->pid;
        start.stack_pointer = find_stack_address(watch->pid, tid);
    }
    g_autoptr(GPtrArray) words = split_command(command);
    start.command = (char **)words->pdata;
    start.n_command = words->len;
    if (!proc_is_running(watch->pidfd))
        return false;

    Np__Event event = new_event(watch, tid, time_ns, NP__EVENT__WHAT_TASK_START);
    event.task_start = &start;
    sequencer_add_event(watch->out, &event);
    return true;
}

bool thread_watch_snapshot(ThreadWatch *watch, uint64_t time_ns)
{
    /* The process comes before its threads, whose ids are lower once ids have wrapped. */
    if (!add_start(watch, watch->pid, time_ns))
        return false;
    g_autoptr(GArray) tids = proc_threads(watch->pid);
    for (unsigned i = 0; i < tids->len; i++)
        if (g_array_index(tids, pid_t, i) != watch->pid)
            add_start(watch, g_array_index(tids, pid_t, i), time_ns);
    g_hash_table_remove_all(watch->states);
    add_changes(watch, tids, time_ns, NP__ORIGIN__SNAPSHOT);
    return true;
}

void thread_watch_poll(ThreadWatch *watch, uint64_t now_ns)
{
    g_autoptr(GArray) tids = proc_threads(watch->pid);
    add_changes(watch, tids, now_ns, NP__ORIGIN__POLL);
}
