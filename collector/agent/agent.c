#include "collector/agent/agent.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/agent/allocators.h"
#include "collector/agent/ids.h"
#include "collector/agent/libraries.h"
#include "collector/agent/module.h"
#include "collector/agent/placing/pinning.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/pool.h"
#include "collector/agent/real.h"
#include "collector/agent/sandbox.h"
#include "collector/agent/shadow.h"
#include "collector/agent/threads.h"

typedef enum { PHASE_NEW, PHASE_JOINING, PHASE_LOGGING, PHASE_OFF } Phase;

/* What pthread_atfork calls. That itself is not in the shared C library. */
int register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                    void *module) __asm__("__register_atfork");

__thread AgentThread agent_thread = {.generation = NO_GENERATION};
AgentState agent_state;
bool agent_only_places;

static _Atomic bool has_started;
static bool joined; /* this process did, or the one that it is a fork of */
static uint32_t forks = 1;
static _Atomic uint32_t last_generation;

static void set_phase(bool logging)
{
    joined = logging;
    atomic_store(&agent_state.phase, logging ? PHASE_LOGGING : PHASE_OFF);
    atomic_store(&agent_state.generation, logging ? ++last_generation : 0);
}

static bool claim_joining(void)
{
    uint32_t expected = PHASE_NEW;
    return atomic_compare_exchange_strong(&agent_state.phase, &expected, PHASE_JOINING);
}

static void note_fork(void)
{
    agent_thread.fork_ns = system_now_ns();
}

static void leave_parents_locks(void)
{
    lock_leave_parent();
    module_leave_parent();
}

static void join_after_fork(void)
{
    if (!joined || !claim_joining())
        return;
    forks++;
    agent_thread.tid = 0;
    lane_leave_parent();
    leave_parents_locks();
    shadow_leave_parent();
    system_find_clock_offset();
    bool logging = pool_join(agent_thread.fork_ns, system_now_ns()) && ids_start();
    if (logging)
        threads_log_own();
    set_phase(logging);
}

static void mark_own_image(uint64_t start_ns)
{
    LoadedModule image;
    if (!module_find((uintptr_t)&agent_state, &image))
        return;
    AgentEntry entry = {.type = ENTRY_OWN,
                        .time_ns = start_ns,
                        .address = image.start,
                        .bytes = image.end - image.start};
    pool_write_entry(entry, NULL, 0);
}

static bool join_at_start(void)
{
    system_find_clock_offset();
    uint64_t start_ns = system_now_ns();
    if (SYSTEM(SYS_madvise, &agent_state, sizeof agent_state, MADV_WIPEONFORK) < 0 ||
        !pool_open() || !pool_join(0, start_ns) || !ids_start())
        return false;
    mark_own_image(start_ns);
    return true;
}

static void leave_parent(void)
{
    leave_parents_locks();
    if (plan_table)
        pinning_leave_parent();
    join_after_fork();
}

/* A process has a recording, a plan, both or neither. Returns whether it has a recording. */
static bool start_process(void)
{
    sandbox_start();
    bool logging = join_at_start();
    placing_start();
    if (!logging && !plan_table)
        return false;
    agent_only_places = !logging;
    unwind_start();
    allocators_start();
    libraries_start();
    threads_start();
    if (logging)
        threads_log_own();
    register_atfork(note_fork, NULL, leave_parent, NULL);
    return logging;
}

/* The constructors of other libraries run earlier, so the first allocation calls this too. */
__attribute__((constructor)) void agent_start(void)
{
    if (has_started || agent_thread.starting)
        return;
    int saved_errno = errno;
    agent_thread.starting = true;
    real_find();
    /* Until the C library has set up the environment, it is too early to tell. */
    if (environ && claim_joining()) {
        set_phase(start_process());
        has_started = true;
    }
    agent_thread.starting = false;
    errno = saved_errno;
}

bool agent_is_logging(void)
{
    if (atomic_load_explicit(&agent_state.phase, memory_order_acquire) == PHASE_NEW)
        join_after_fork();
    return atomic_load_explicit(&agent_state.phase, memory_order_acquire) == PHASE_LOGGING;
}

void agent_forget_code(void)
{
    unwind_forget_rules();
    libraries_forget_gone();
    if (agent_is_logging())
        atomic_store(&agent_state.generation, ++last_generation);
}

Lane *agent_enter_slowly(void)
{
    AgentThread *thread = &agent_thread;
    if (!agent_is_logging())
        return NULL;
    if (thread->busy) {
        pool_count_loss();
        return NULL;
    }
    agent_set_busy(true);
    thread->generation = NO_GENERATION;
    if (thread->forks != forks) {
        thread->forks = forks;
        thread->lane = lane_take(threads_own_id());
    }
    if (!thread->lane) {
        pool_count_loss();
        agent_leave();
        return NULL;
    }
    uint32_t generation = atomic_load(&agent_state.generation);
    thread->generation = generation ? generation : NO_GENERATION;
    memset(thread->lane->memo.tags, 0, sizeof thread->lane->memo.tags);
    return thread->lane;
}

bool agent_write(Lane *lane, AgentRecord record)
{
    if (lane_log(lane, record))
        return true;
    if (!pool_has_reader())
        set_phase(false);
    return false;
}

void agent_log(AgentRecord record)
{
    Lane *lane = agent_enter();
    if (!lane)
        return;
    agent_write(lane, record);
    agent_leave();
}

uint32_t agent_name(const char *text, size_t length)
{
    if (!text || !agent_enter())
        return 0;
    uint32_t name = ids_name(text, length < AGENT_MAX_NAME_BYTES ? length : AGENT_MAX_NAME_BYTES);
    agent_leave();
    return name;
}

void agent_log_call(AgentRecord record, Frame frame, unsigned call)
{
    Lane *lane = agent_enter();
    if (!lane)
        return;
    record.site = sites_find(&lane->memo, frame, call, &agent_thread.stack);
    record.time_ns = system_now_ns();
    agent_write(lane, record);
    agent_leave();
}
