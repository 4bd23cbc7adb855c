#include "daemon/supervisor/routing/process_table.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "base/system_calls.h"

struct ProcessTable {
    GHashTable *by_pid;
    GHashTable *ended;
    int exits; /* epoll, over the pidfds */
    size_t follower_size;
};

static void process_free(void *data)
{
    FollowedProcess *process = data;
    owned_fd_close(&process->pidfd);
    g_array_unref(process->followers);
    g_free(process);
}

ProcessTable *process_table_new(size_t follower_size, GError **error)
{
    int exits = epoll_create1(EPOLL_CLOEXEC);
    if (exits < 0) {
        error_set_errno(error, errno, "cannot wait for processes");
        return NULL;
    }
    ProcessTable *table = g_new0(ProcessTable, 1);
    table->by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    table->ended = g_hash_table_new(NULL, NULL);
    table->exits = exits;
    table->follower_size = follower_size;
    return table;
}

FollowedProcess *process_table_find(const ProcessTable *table, pid_t pid)
{
    return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

/* Closing alone would leave it in the epoll set while a worker being spawned holds a copy. */
static void release_pidfd(ProcessTable *table, FollowedProcess *process)
{
    if (process->pidfd >= 0)
        epoll_ctl(table->exits, EPOLL_CTL_DEL, process->pidfd, NULL);
    owned_fd_close(&process->pidfd);
}

static void mark_ended(ProcessTable *table, FollowedProcess *process)
{
    release_pidfd(table, process);
    process->ended_ns = clock_now_ns();
    g_hash_table_add(table->ended, process);
}

/* The last descriptors are left for checking rights, searching /proc and answering clients. The
 * kernel gives out the lowest number that is free. */
static int open_pidfd(pid_t pid)
{
    enum { SPARE_DESCRIPTORS = 16 };
    int pidfd = process_descriptor(pid);
    if (pidfd < 0 || pidfd < sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS)
        return pidfd;
    close(pidfd);
    errno = EMFILE;
    return -1;
}

FollowedProcess *process_table_add(ProcessTable *table, pid_t pid, uint64_t since_ns,
                                   GError **error)
{
    FollowedProcess *process = g_new(FollowedProcess, 1);
    *process = (FollowedProcess){.pid = pid,
                                 .since_ns = since_ns,
                                 .followers = g_array_new(false, false, table->follower_size)};
    process->pidfd = open_pidfd(pid);
    struct epoll_event interest = {.events = EPOLLIN, .data.ptr = process};
    if (process->pidfd < 0 && (errno == ESRCH || errno == ENOENT || errno == EINVAL)) {
        mark_ended(table, process);
    } else if (process->pidfd < 0 ||
               epoll_ctl(table->exits, EPOLL_CTL_ADD, process->pidfd, &interest) != 0) {
        error_set_errno(error, errno, "cannot hold process %d by a pidfd", pid);
        process_free(process);
        return NULL;
    }
    g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
    return process;
}

void process_table_remove(ProcessTable *table, FollowedProcess *process)
{
    release_pidfd(table, process);
    g_hash_table_remove(table->ended, process);
    g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
}

void process_table_notice_exits(ProcessTable *table)
{
    struct epoll_event events[64];
    int count;
    do {
        count = epoll_wait(table->exits, events, G_N_ELEMENTS(events), 0);
        for (int i = 0; i < count; i++)
            mark_ended(table, events[i].data.ptr);
    } while (count == G_N_ELEMENTS(events));
}

static GPtrArray *collect(GHashTable *processes, uint64_t ended_by_ns)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        if (((const FollowedProcess *)process)->ended_ns <= ended_by_ns)
            g_ptr_array_add(found, process);
    return found;
}

GPtrArray *process_table_ended_by(const ProcessTable *table, uint64_t time_ns)
{
    return collect(table->ended, time_ns);
}

GPtrArray *process_table_all(const ProcessTable *table)
{
    return collect(table->by_pid, UINT64_MAX);
}

void process_table_free(ProcessTable *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->ended);
    g_hash_table_unref(table->by_pid);
    owned_fd_close(&table->exits);
    g_free(table);
}
