/* The timer and the page-fault events on this kernel, with this process as the target. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/sampler/harvest.h"

enum { PAGE = 4096, MARKED_BYTES = 37 * PAGE, SPIN_MS = 100 };

typedef struct {
    pthread_t thread;
    sem_t go;
    uint32_t tid;
    char *memory;
    uint64_t mapped_ns;
} Worker;

static Sampler *open_or_skip(const PerfHost *host, SamplerRequest request, pid_t pid,
                             bool from_exec)
{
    g_autoptr(GError) error = NULL;
    request.sampler = NP__SAMPLING__SAMPLER__TIMER;
    Sampler *sampler = sampler_open_on(host, &request, &(SamplerScope){&pid, 1, from_exec}, &error);
    if (g_error_matches(error, NUMAPROF_ERROR, ERROR_PERMISSION)) {
        print_message("# %s\n", error->message);
        g_clear_error(&error);
        skip();
    }
    assert_no_error(error);
    return sampler;
}

static void spin(uint64_t milliseconds)
{
    for (struct timespec used = {0};
         used.tv_nsec + used.tv_sec * NS_PER_S < milliseconds * NS_PER_MS;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

/* Shared, so that it never merges with a neighbour. */
static char *map_and_touch(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += PAGE)
        ((volatile char *)memory)[offset] = 1;
    return memory;
}

static void *work(void *context)
{
    Worker *worker = context;
    sem_wait(&worker->go);
    worker->tid = gettid();
    worker->mapped_ns = clock_now_ns();
    worker->memory = map_and_touch(MARKED_BYTES);
    spin(SPIN_MS);
    return NULL;
}

static void start(Worker *worker)
{
    sem_init(&worker->go, 0, 0);
    require(pthread_create(&worker->thread, NULL, work, worker) == 0);
}

static size_t count_events(Harvest *harvest, Np__Event__WhatCase what, uint32_t tid, void *address)
{
    g_autoptr(GPtrArray) events = harvest_events(harvest, what);
    size_t count = 0;
    for (size_t i = 0; i < events->len; i++) {
        const Np__Event *event = events->pdata[i];
        count += event->tid == tid && (!address || event->mapping->address == (uintptr_t)address);
    }
    return count;
}

/* The addresses may have had an earlier life, as the sanitizer's memory for a thread that ended. */
static uint64_t touched_bytes(const Harvest *harvest, const char *memory, size_t bytes,
                              uint64_t mapped_ns)
{
    uint64_t total = 0;
    for (size_t i = 0; i < harvest->touches->len; i++) {
        const Touch *touch = &g_array_index(harvest->touches, Touch, i);
        if (touch->time_ns >= mapped_ns && touch->address - (uintptr_t)memory < bytes)
            total += touch->bytes;
    }
    return total;
}

static void assert_seen_once(Harvest *harvest, Sampler *sampler, Worker *worker)
{
    uint64_t start_ns = clock_now_ns();
    sem_post(&worker->go);
    pthread_join(worker->thread, NULL);
    /* A thread can be joined before the kernel has written its exit. */
    for (int round = 0;
         round < 2000 && !count_events(harvest, NP__EVENT__WHAT_TASK_EXIT, worker->tid, NULL);
         round++) {
        g_usleep(5000);
        harvest_drain(harvest, sampler);
    }
    size_t samples = 0, twins = 0;
    for (size_t i = 0; i < harvest->samples->len; i++) {
        const Sample *sample = harvest_sample(harvest, i);
        if (sample->tid != worker->tid)
            continue;
        assert_in_range(sample->time_ns, start_ns - NS_PER_S, clock_now_ns());
        assert_int_equal(sample->period, NS_PER_MS);
        const Sample *earlier = i >= 2 ? sample - 2 : sample;
        twins += earlier != sample && earlier->tid == sample->tid && earlier->cpu == sample->cpu &&
                 sample->time_ns - earlier->time_ns < 3 * NS_PER_MS / 2;
        samples++;
    }
    assert_true(samples > SPIN_MS / 4);
    assert_true(twins < samples / 4); /* with two timers, every third sample is a period away */
    assert_int_equal(count_events(harvest, NP__EVENT__WHAT_TASK_EXIT, worker->tid, NULL), 1);
    assert_int_equal(count_events(harvest, NP__EVENT__WHAT_MAPPING, worker->tid, worker->memory),
                     1);
    /* A thread that changes CPU within a fault may lose that page. */
    assert_in_range(touched_bytes(harvest, worker->memory, MARKED_BYTES, worker->mapped_ns),
                    MARKED_BYTES - 2 * PAGE, MARKED_BYTES);
}

typedef struct {
    PerfHost host;
    Worker *worker;
    int listings;
} RacingHost;

/* Gives birth to a thread just after its parent got its events. */
static char **list_after_a_birth(const PerfHost *host, const char *path)
{
    RacingHost *racing = (RacingHost *)host;
    if (++racing->listings == 3)
        start(racing->worker);
    return perf_host_native()->list_folder(host, path);
}

TEST(threads_from_before_during_and_after_the_attach_count_once)
{
    Worker before, during, after;
    RacingHost racing = {*perf_host_native(), &during};
    racing.host.list_folder = list_after_a_birth;
    sampler_free(open_or_skip(perf_host_native(), (SamplerRequest){0}, getpid(), false));
    start(&before);
    g_autoptr(Sampler) sampler =
        open_or_skip(&racing.host, (SamplerRequest){.page_faults = true}, getpid(), false);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    start(&after);
    assert_seen_once(harvest, sampler, &before);
    assert_seen_once(harvest, sampler, &during);
    assert_seen_once(harvest, sampler, &after);
    assert_int_equal(count_events(harvest, NP__EVENT__WHAT_TASK_START, after.tid, NULL), 1);
}

TEST(a_command_is_followed_from_its_exec_through_its_children)
{
    int gate[2];
    require(pipe(gate) == 0);
    pid_t child = fork();
    if (child == 0) {
        char go;
        close(gate[1]);
        if (read(gate[0], &go, 1) == 1 && map_and_touch(MARKED_BYTES))
            execl("/bin/sh", "sh", "-c", "/bin/true; exit 0", NULL);
        _exit(1);
    }
    g_autoptr(Sampler) sampler = open_or_skip(perf_host_native(), (SamplerRequest){0}, child, true);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    require(write(gate[1], "", 1) == 1 && waitpid(child, NULL, 0) == child);
    harvest_drain(harvest, sampler);

    g_autoptr(GPtrArray) execs = harvest_events(harvest, NP__EVENT__WHAT_EXEC);
    g_autoptr(GPtrArray) starts = harvest_events(harvest, NP__EVENT__WHAT_TASK_START);
    g_autoptr(GPtrArray) mappings = harvest_events(harvest, NP__EVENT__WHAT_MAPPING);
    require(execs->len == 2 && starts->len == 1 && mappings->len > 0);
    const Np__Event *shell = execs->pdata[0], *program = execs->pdata[1], *born = starts->pdata[0];
    assert_string_equal(shell->exec->name, "sh");
    assert_string_equal(program->exec->name, "true");
    assert_true(born->pid == program->pid && born->task_start->parent_pid == (uint32_t)child);
    assert_true(((Np__Event *)mappings->pdata[0])->time_ns > shell->time_ns);
    assert_int_equal(poll(&(struct pollfd){sampler_fd(sampler), POLLIN}, 1, 0), 0);
}

static int map_little(const PerfHost *host, int fd, size_t bytes, int epoll_fd, void **memory)
{
    return bytes > 5 * PAGE ? -EPERM : perf_host_native()->map(host, fd, bytes, epoll_fd, memory);
}

TEST(a_full_ring_wakes_the_reader_and_its_losses_are_counted)
{
    enum { PAGES = 2000 };
    PerfHost host = *perf_host_native();
    host.map = map_little;
    cpu_set_t all, here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    require(sched_getaffinity(0, sizeof all, &all) == 0);
    g_autoptr(Sampler) sampler =
        open_or_skip(&host, (SamplerRequest){.page_faults = true}, getpid(), false);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    sched_setaffinity(0, sizeof here, &here);
    uint64_t mapped_ns = clock_now_ns();
    char *memory = map_and_touch(PAGES * PAGE);
    assert_int_equal(poll(&(struct pollfd){sampler_fd(sampler), POLLIN}, 1, 5000), 1);
    harvest_drain(harvest, sampler);
    harvest_drain(harvest, sampler);
    sched_setaffinity(0, sizeof all, &all);

    uint64_t seen = touched_bytes(harvest, memory, PAGES * PAGE, mapped_ns) / PAGE;
    uint64_t lost = harvest_losses(harvest, NP__LOSS__WHAT__KERNEL_EVENTS) / 2;
    assert_true(seen < PAGES / 2);
    assert_in_range(seen + lost, PAGES - 1, PAGES + PAGES / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_from_before_during_and_after_the_attach_count_once),
        cmocka_unit_test(a_command_is_followed_from_its_exec_through_its_children),
        cmocka_unit_test(a_full_ring_wakes_the_reader_and_its_losses_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
