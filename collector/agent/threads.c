#include "collector/agent/threads.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "collector/agent/agent.h"
#include "collector/agent/placing/pinning.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/pool.h"
#include "collector/agent/real.h"

#define MAX_TLS_MODULES 64
#define MAX_LAUNCHES 4096
#define MAX_MAIN_STACK_BYTES (UINT64_C(256) << 30)
#define THREAD_CONTROL_BYTES 2304 /* the C library's descriptor, from the thread pointer up */

/* The modules loaded at the start lie at the same distance below every thread's pointer. */
static struct {
    uintptr_t distance;
    size_t bytes;
    uintptr_t module;
    bool is_own;
} tls_modules[MAX_TLS_MODULES];
static size_t tls_module_count;
static uintptr_t tls_bytes;

/* What a thread that is being created was asked to do. */
typedef struct {
    _Atomic bool taken;
    void *(*routine)(void *);
    void *argument;
    uintptr_t stack_low; /* where the program supplies the stack */
    size_t stack_bytes;
    PinnedThread *pinned; /* or NULL */
} ThreadLaunch;

static ThreadLaunch launches[MAX_LAUNCHES];

static int note_tls_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    (void)context;
    uintptr_t data = (uintptr_t)info->dlpi_tls_data;
    for (int i = 0; i < info->dlpi_phnum && data && data < thread_pointer(); i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_TLS || tls_module_count == MAX_TLS_MODULES)
            continue;
        uintptr_t distance = thread_pointer() - data;
        tls_modules[tls_module_count].distance = distance;
        tls_modules[tls_module_count].bytes = segment->p_memsz;
        tls_modules[tls_module_count].module = info->dlpi_addr + segment->p_vaddr;
        tls_modules[tls_module_count++].is_own = (uintptr_t)&agent_thread - data < segment->p_memsz;
        if (distance > tls_bytes)
            tls_bytes = distance;
    }
    return 0;
}

uint32_t threads_own_id(void)
{
    long tid = agent_thread.tid ? agent_thread.tid : SYSTEM(SYS_gettid);
    if (tid < 0)
        pool_report(AGENT_FILTERED);
    return agent_thread.tid = tid < 0 ? 0 : (uint32_t)tid;
}

/* The kernel checks that a lock's owner exists. Unlike tgkill, futex passes any seccomp filter that
 * a threaded program can live with. */
bool threads_has_ended(uint32_t tid)
{
    return SYSTEM(SYS_futex, &tid, FUTEX_TRYLOCK_PI_PRIVATE) == -ESRCH;
}

static void write_own_entries(void)
{
    StackBounds stack = agent_thread.stack;
    AgentEntry entry = {.type = ENTRY_STACK,
                        .id = threads_own_id(),
                        .address = stack.low,
                        .bytes = stack.high - stack.low};
    if (entry.bytes)
        pool_write_entry(entry, NULL, 0);
    entry.type = ENTRY_TLS;
    entry.address = thread_pointer();
    entry.bytes = THREAD_CONTROL_BYTES;
    pool_write_entry(entry, NULL, 0);
    for (size_t i = 0; i < tls_module_count; i++) {
        entry.type = tls_modules[i].is_own ? ENTRY_OWN_TLS : ENTRY_TLS;
        entry.address = thread_pointer() - tls_modules[i].distance;
        entry.bytes = tls_modules[i].bytes;
        entry.offset = tls_modules[i].module;
        pool_write_entry(entry, NULL, 0);
    }
}

void threads_log_own(void)
{
    bool was_busy = agent_thread.busy;
    agent_set_busy(true);
    if (threads_own_id() && pool_lock()) {
        write_own_entries();
        lock_release();
    }
    agent_set_busy(was_busy);
}

void threads_start(void)
{
    dl_iterate_phdr(note_tls_module, NULL);
    struct rlimit limit = {0};
    SYSTEM(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    uint64_t bytes = limit.rlim_cur < MAX_MAIN_STACK_BYTES ? limit.rlim_cur : MAX_MAIN_STACK_BYTES;
    /* The kernel puts the program's path at the very top. */
    uintptr_t high = round_up(getauxval(AT_EXECFN) + 1, AGENT_PAGE_BYTES);
    if (high - (uintptr_t)&limit < bytes)
        agent_thread.stack = (StackBounds){high - bytes, high};
}

/* The C library puts a thread's descriptor at the top of its stack, and its variables below.
 * pthread_getattr_np knows more, but allocates, which would give the thread a malloc arena. */
static void *run_thread(void *context)
{
    ThreadLaunch *launch = context;
    void *(*routine)(void *) = launch->routine;
    void *argument = launch->argument;
    uintptr_t top = round_up(thread_pointer() + THREAD_CONTROL_BYTES, AGENT_PAGE_BYTES);
    StackBounds stack = {launch->stack_low ? launch->stack_low : top - launch->stack_bytes,
                         thread_pointer() - tls_bytes};
    if (launch->pinned)
        pinning_arrive(launch->pinned);
    atomic_store(&launch->taken, false);
    if (stack.low < stack.high)
        agent_thread.stack = stack;
    if (agent_is_logging())
        threads_log_own();
    return routine(argument);
}

static ThreadLaunch *take_launch(void)
{
    for (size_t i = 0; i < MAX_LAUNCHES; i++)
        if (!launches[i].taken && !atomic_exchange(&launches[i].taken, true))
            return &launches[i];
    pool_count_loss();
    return NULL;
}

static void read_stack_request(const pthread_attr_t *attributes, ThreadLaunch *launch)
{
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    if (!attributes)
        attributes = &defaults;
    void *low = NULL;
    size_t bytes = 0;
    real.pthread_attr_getstack(attributes, &low, &bytes);
    /* Without a stack of the program's, the address is reckoned down from a top of 0. */
    launch->stack_low = (uintptr_t)low + bytes ? (uintptr_t)low : 0;
    real.pthread_attr_getstacksize(attributes, &launch->stack_bytes);
    pthread_attr_destroy(&defaults);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    agent_start();
    ThreadLaunch *launch = agent_is_logging() || plan_table ? take_launch() : NULL;
    if (!launch)
        return real.pthread_create(thread, attributes, routine, argument);
    launch->routine = routine;
    launch->argument = argument;
    launch->pinned = pinning_reserve((const void *)routine);
    read_stack_request(attributes, launch);
    int failure = real.pthread_create(thread, attributes, run_thread, launch);
    if (failure && launch->pinned)
        pinning_cancel(launch->pinned);
    if (failure)
        atomic_store(&launch->taken, false);
    return failure;
}
