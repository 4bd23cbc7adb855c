#include "tests/support/unit.h"

#include <numaif.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/page.h"
#include "collector/placement/proc_files.h"
#include "collector/placement/process_watch.h"
#include "tests/unit/collector/placement/own_process.h"

static const Np__Event *find_event(const OwnProcess *process, Np__Event__WhatCase what, pid_t tid,
                                   const void *address)
{
    for (unsigned i = 0; i < process->events->len; i++) {
        const Np__Event *event = process->events->pdata[i];
        uint64_t start = 0;
        if (event->what_case == NP__EVENT__WHAT_MAPPING)
            start = event->mapping->address;
        if (event->what_case == NP__EVENT__WHAT_POLICY)
            start = event->policy->address;
        if (event->what_case == what && (pid_t)event->tid == tid && start == (uintptr_t)address)
            return event;
    }
    return NULL;
}

static const Np__Event *need_event(const OwnProcess *process, Np__Event__WhatCase what, pid_t tid,
                                   const void *address)
{
    const Np__Event *event = find_event(process, what, tid, address);
    require(event);
    return event;
}

/* A thread that pins itself, interleaves on one node, and waits. */
typedef struct {
    pthread_t thread;
    pthread_barrier_t barrier;
    pid_t tid;
    unsigned cpu;
    unsigned node;
    char *stack;
    size_t stack_bytes;
} Pinned;

static void *run_pinned(void *argument)
{
    Pinned *pinned = argument;
    pinned->tid = gettid();
    pthread_setname_np(pthread_self(), "a) b (c");
    getcpu(&pinned->cpu, &pinned->node);
    cpu_set_t cpus = {0};
    CPU_SET(pinned->cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    unsigned long nodes = 1UL << pinned->node;
    set_mempolicy(MPOL_INTERLEAVE, &nodes, 64);
    pthread_barrier_wait(&pinned->barrier);
    pthread_barrier_wait(&pinned->barrier);
    return NULL;
}

static void start_pinned(Pinned *pinned)
{
    pinned->stack_bytes = 256 * BASE_PAGE_BYTES;
    pinned->stack = own_process_map(256);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, pinned->stack, pinned->stack_bytes);
    pthread_barrier_init(&pinned->barrier, NULL, 2);
    require(pthread_create(&pinned->thread, &attributes, run_pinned, pinned) == 0);
    pthread_attr_destroy(&attributes);
    pthread_barrier_wait(&pinned->barrier);
}

static void stop_pinned(Pinned *pinned)
{
    pthread_barrier_wait(&pinned->barrier);
    pthread_join(pinned->thread, NULL);
}

static void assert_pinned(const OwnProcess *process, const Pinned *pinned, Np__Origin origin)
{
    const Np__Affinity *affinity =
        need_event(process, NP__EVENT__WHAT_AFFINITY, pinned->tid, NULL)->affinity;
    assert_int_equal(affinity->n_cpus, 1);
    assert_int_equal(affinity->cpus[0], pinned->cpu);
    assert_int_equal(affinity->origin, origin);
    const Np__Policy *policy =
        need_event(process, NP__EVENT__WHAT_POLICY, pinned->tid, NULL)->policy;
    assert_int_equal(policy->mode, NP__POLICY__MODE__INTERLEAVE);
    assert_int_equal(policy->nodes[0], pinned->node);
}

static ProcessWatch *watch_of(OwnProcess *process, bool polls)
{
    return process_watch_new(getpid(), process->pidfd, process->locator, polls, process->out);
}

static char *map_bound(size_t pages)
{
    char *area = own_process_map(pages);
    unsigned long nodes = 1UL << own_process_node_of(&area);
    require(mbind(area, pages * BASE_PAGE_BYTES, MPOL_BIND, &nodes, 64, 0) == 0);
    return area;
}

TEST(snapshots_threads)
{
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(ProcessWatch) watch = watch_of(process, false);
    Pinned pinned;
    start_pinned(&pinned);
    bool taken = process_watch_snapshot(watch, 42, false, NULL);
    stop_pinned(&pinned);
    require(taken);
    own_process_collect(process);

    const Np__Event *first = process->events->pdata[0];
    assert_ptr_equal(first, need_event(process, NP__EVENT__WHAT_TASK_START, getpid(), NULL));
    assert_int_equal(first->time_ns, 42);
    assert_int_equal(first->task_start->parent_pid, getppid());
    assert_non_null(strstr(first->task_start->command[0], "test_process_watch"));
    uint64_t frame = (uintptr_t)__builtin_frame_address(0);
    assert_in_range(first->task_start->stack_pointer, frame, frame + (1 << 20));

    const Np__TaskStart *start =
        need_event(process, NP__EVENT__WHAT_TASK_START, pinned.tid, NULL)->task_start;
    assert_true(start->existed);
    assert_string_equal(start->name, "a) b (c");
    assert_in_range(start->stack_pointer - (uintptr_t)pinned.stack, 0, pinned.stack_bytes);
    assert_pinned(process, &pinned, NP__ORIGIN__SNAPSHOT);
}

TEST(snapshots_mappings_policies_and_pages)
{
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(ProcessWatch) watch = watch_of(process, false);
    enum { PAGES = 5000, FIRST = 1000, TOUCHED = 2500 };
    char *area = map_bound(PAGES), *plain = own_process_map(1);
    memset(area + FIRST * BASE_PAGE_BYTES, 1, TOUCHED * BASE_PAGE_BYTES);
    (void)*(volatile char *)area;
    require(process_watch_snapshot(watch, 1, true, NULL));
    while (process_watch_tick(watch, 2))
        continue;
    own_process_collect(process);

    const Np__Mapping *mapping =
        need_event(process, NP__EVENT__WHAT_MAPPING, getpid(), area)->mapping;
    assert_int_equal(mapping->bytes, PAGES * BASE_PAGE_BYTES);
    assert_true(mapping->existed && mapping->writable && !mapping->shared);
    const Np__Policy *policy = need_event(process, NP__EVENT__WHAT_POLICY, getpid(), area)->policy;
    assert_int_equal(policy->mode, NP__POLICY__MODE__BIND);
    assert_int_equal(policy->bytes, PAGES * BASE_PAGE_BYTES);
    assert_null(find_event(process, NP__EVENT__WHAT_POLICY, getpid(), plain));
    require(find_event(process, NP__EVENT__WHAT_NODE_USAGE, getpid(), NULL));

    uint64_t next = (uintptr_t)area + FIRST * BASE_PAGE_BYTES;
    for (unsigned i = 0; i < process->page_runs->len; i++) {
        const PageRun *run = &g_array_index(process->page_runs, PageRun, i);
        if (run->address - (uintptr_t)area >= PAGES * BASE_PAGE_BYTES)
            continue;
        assert_int_equal(run->address, next);
        assert_int_equal(run->node, policy->nodes[0]);
        next += run->bytes;
    }
    assert_int_equal(next, (uintptr_t)area + (FIRST + TOUCHED) * BASE_PAGE_BYTES);
}

static uint64_t resident_bytes(const OwnProcess *process)
{
    const Np__NodeUsage *usage =
        need_event(process, NP__EVENT__WHAT_NODE_USAGE, getpid(), NULL)->node_usage;
    uint64_t total = 0;
    for (size_t i = 0; i < usage->n_bytes; i++)
        total += usage->bytes[i];
    return total;
}

TEST(polls_for_changes_and_paces_itself)
{
    const uint64_t hour_ns = 3600 * NS_PER_S, now_ns = clock_now_ns();
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(ProcessWatch) watch = watch_of(process, true);
    process_watch_tick(watch, now_ns + hour_ns);
    own_process_collect(process);
    uint64_t before = resident_bytes(process);

    Pinned pinned;
    start_pinned(&pinned);
    char *area = map_bound(4096);
    memset(area, 1, 16 << 20);
    process_watch_tick(watch, now_ns + hour_ns + NS_PER_MS);
    assert_int_equal(sequencer_pending(process->out), 0);

    process_watch_tick(watch, now_ns + 2 * hour_ns);
    own_process_collect(process);
    assert_pinned(process, &pinned, NP__ORIGIN__POLL);
    assert_null(find_event(process, NP__EVENT__WHAT_AFFINITY, getpid(), NULL));
    require(find_event(process, NP__EVENT__WHAT_POLICY, getpid(), area));
    assert_in_range(resident_bytes(process) - before, 15 << 20, 32 << 20);

    process_watch_tick(watch, now_ns + 3 * hour_ns);
    stop_pinned(&pinned);
    own_process_collect(process);
    /* Whether the CPU time has moved depends on the kernel's tick. */
    bool has_cpu_time = find_event(process, NP__EVENT__WHAT_CPU_TIME, getpid(), NULL);
    assert_int_equal(process->events->len, 1 + has_cpu_time);
}

/* One small file, mapped many times, counts as resident each time. */
TEST(estimates_the_memory_of_a_large_process)
{
    enum { COPIES = 160 };
    const size_t bytes = (size_t)16 << 20;
    g_autoptr(OwnProcess) process = own_process_new();
    int file = memfd_create("large", MFD_CLOEXEC);
    require(ftruncate(file, (off_t)bytes) == 0);
    void *copies[COPIES];
    for (size_t i = 0; i < COPIES; i++)
        copies[i] = mmap(NULL, bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    char *bound = map_bound(4);
    g_autoptr(ProcessWatch) watch = watch_of(process, false);
    bool succeeded = process_watch_snapshot(watch, 1, true, NULL);
    for (size_t i = 0; i < COPIES; i++)
        munmap(copies[i], bytes);
    close(file);

    assert_true(succeeded);
    own_process_collect(process);
    const Np__NodeUsage *usage =
        need_event(process, NP__EVENT__WHAT_NODE_USAGE, getpid(), NULL)->node_usage;
    uint64_t total = 0;
    for (size_t i = 0; i < usage->n_bytes; i++)
        total += usage->bytes[i];
    assert_in_range(total, COPIES * bytes, COPIES * bytes * 11 / 10);
    need_event(process, NP__EVENT__WHAT_MAPPING, getpid(), bound);
    /* Only numa_maps could have told of the policy. */
    assert_null(find_event(process, NP__EVENT__WHAT_POLICY, getpid(), bound));
    assert_non_null(strstr(process->notes->str, "policies-unread"));
}

TEST(says_that_a_process_is_gone)
{
    g_autoptr(OwnProcess) process = own_process_new();
    g_autoptr(ProcessWatch) watch =
        process_watch_new(INT_MAX, -1, process->locator, true, process->out);
    g_autoptr(GError) error = NULL;
    assert_false(process_watch_snapshot(watch, 1, true, &error));
    assert_error_says(error, "has ended");
    assert_false(process_watch_tick(watch, clock_now_ns() + NS_PER_S));
    assert_int_equal(sequencer_pending(process->out), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snapshots_threads),
        cmocka_unit_test(snapshots_mappings_policies_and_pages),
        cmocka_unit_test(polls_for_changes_and_paces_itself),
        cmocka_unit_test(estimates_the_memory_of_a_large_process),
        cmocka_unit_test(says_that_a_process_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
