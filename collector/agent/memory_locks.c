/* The kernel refuses mlockall if the whole address space exceeds the limit on locked memory, and
 * else fills all of it. The agent's sparse mappings must count for neither, so the program's are
 * locked one by one. */
#include "collector/agent/memory_locks.h"

#include <errno.h>
#include <sys/resource.h>

#include "collector/agent/agent.h"
#include "collector/agent/module.h"
#include "collector/agent/pool.h"
#include "collector/agent/proc_lines.h"
#include "collector/agent/real.h"

typedef struct {
    AgentRange image;
    bool is_locking; /* or only counting */
    int flags;
    uint64_t programs_bytes;
} LockingPass;

static void take_part(LockingPass *pass, uintptr_t start, uintptr_t end, bool is_own)
{
    if (start >= end)
        return;
    pass->programs_bytes += is_own ? 0 : end - start;
    /* Like mlockall, this passes over what cannot be filled. */
    if (pass->is_locking)
        SYSTEM(is_own                      ? SYS_munlock
               : pass->flags & MCL_ONFAULT ? SYS_mlock2
                                           : SYS_mlock,
               start, end - start, MLOCK_ONFAULT);
}

/* The kernel may have merged anonymous memory of the agent's with the program's. */
static void take_mapping(const char *line, void *context)
{
    LockingPass *pass = context;
    uintptr_t start = parse_number(&line, 16);
    line++;
    uintptr_t end = parse_number(&line, 16);
    if (strstr(line, "[vsyscall]"))
        return;
    bool is_window = strstr(line, "/memfd:numaprof-");
    while (start < end) {
        AgentRange own = is_window ? (AgentRange){start, end} : pool_next_private(start);
        if (pass->image.end > start && pass->image.start < own.start)
            own = pass->image;
        uintptr_t middle = own.start < start ? start : own.start < end ? own.start : end;
        take_part(pass, start, middle, false);
        start = own.end < end ? own.end : end;
        take_part(pass, middle, start, true);
    }
}

static bool is_permitted(uint64_t programs_bytes)
{
    struct rlimit limit = {0};
    /* This fills nothing, and succeeds where there is room or no limit applies. */
    long result = SYSTEM(SYS_mlockall, MCL_CURRENT | MCL_ONFAULT);
    return result == 0 ||
           (result == -ENOMEM && SYSTEM(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit) == 0 &&
            programs_bytes <= limit.rlim_cur);
}

int memory_locks_lock_all(int flags)
{
    pool_expect_locking();
    LoadedModule image = {0};
    module_find((uintptr_t)&agent_state, &image);
    LockingPass pass = {
        .image = {image.start & ~(AGENT_PAGE_BYTES - 1), round_up(image.end, AGENT_PAGE_BYTES)},
        .flags = flags};
    if ((flags & ~(MCL_FUTURE | MCL_ONFAULT)) != MCL_CURRENT ||
        !system_allows(flags & MCL_ONFAULT ? SYS_mlock2 : SYS_mlock) ||
        !proc_lines_read("/proc/self/maps", take_mapping, &pass) ||
        !is_permitted(pass.programs_bytes))
        return real.mlockall(flags);
    if (flags & MCL_FUTURE && real.mlockall(flags & ~MCL_CURRENT) != 0)
        return -1;
    pass.is_locking = true;
    return proc_lines_read("/proc/self/maps", take_mapping, &pass) ? 0 : real.mlockall(flags);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT int mlockall(int flags)
{
    return memory_locks_lock_all(flags);
}
