/* The calls that change the address space. The C library's own use of them passes by here. */
#include <errno.h>
#include <stdarg.h>

#include "collector/agent/agent.h"
#include "collector/agent/allocators.h"
#include "collector/agent/java.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/real.h"

#ifndef MREMAP_DONTUNMAP /* Linux 5.7 */
#define MREMAP_DONTUNMAP 4
#endif

static bool are_plain(int flags)
{
    return flags & MAP_ANONYMOUS && (flags & MAP_TYPE) == MAP_PRIVATE;
}

static void log_mapping(const void *address, size_t bytes, int flags, Frame frame, AgentCall call)
{
    AgentRecord record = {.address = (uintptr_t)address, .bytes = bytes};
    bool is_plain = are_plain(flags);
    record.type = allocators_own_mapping(frame[1], is_plain) ? LOG_ARENA
                  : flags & MAP_POPULATE                     ? LOG_POPULATED_MAPPING
                                                             : LOG_MAPPING;
    /* Python keeps its small objects in plain mappings, which belong to no one line. */
    agent_log_call(record, frame, is_plain ? call : call | SITE_WITH_SCRIPT);
}

static void log_end(AgentLogType type, const void *address, size_t bytes, uint64_t time_ns)
{
    agent_log((AgentRecord){.type = type,
                            .time_ns = time_ns,
                            .address = (uintptr_t)address,
                            .bytes = round_up(bytes, AGENT_PAGE_BYTES)});
}

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT void *mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    uint64_t before_ns = flags & MAP_FIXED ? system_now_ns() : 0;
    void *address = real.mmap(wanted, bytes, protection, flags, fd, offset);
    if (address == MAP_FAILED)
        return address;
    if (flags & MAP_FIXED)
        log_end(LOG_UNMAP, address, bytes, before_ns);
    if (plan_table && !allocators_own_mapping(THIS_FRAME()[1], are_plain(flags)))
        placing_begin_mapping(address, bytes, protection, flags, THIS_FRAME());
    if (java_maps_heap(THIS_FRAME()[1], address, protection, flags))
        java_log_heap(address, bytes);
    else
        log_mapping(address, bytes, flags, THIS_FRAME(), CALL_MMAP);
    return address;
}

EXPORT int munmap(void *address, size_t bytes)
{
    uint64_t before_ns = system_now_ns();
    if (plan_table)
        placing_end_mapping(address);
    int result = real.munmap(address, bytes);
    if (result == 0)
        log_end(LOG_UNMAP, address, bytes, before_ns);
    return result;
}

EXPORT void *mremap(void *old_address, size_t old_bytes, size_t bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    uint64_t before_ns = system_now_ns();
    if (plan_table)
        placing_end_mapping(old_address);
    void *address = real.mremap(old_address, old_bytes, bytes, flags, wanted);
    if (address == MAP_FAILED && plan_table && errno == EFAULT) {
        placing_join_parts(old_address, old_bytes);
        address = real.mremap(old_address, old_bytes, bytes, flags, wanted);
    }
    if (address == MAP_FAILED)
        return address;
    /* Only the block ends: the pages move, and keep their history. */
    if (old_bytes && !(flags & MREMAP_DONTUNMAP)) {
        bool is_arena = allocators_own_mapping(THIS_FRAME()[1], true);
        log_end(is_arena ? LOG_ARENA_END : LOG_MAPPING_END, old_address, 0, before_ns);
    }
    log_mapping(address, bytes, MAP_PRIVATE | MAP_ANONYMOUS, THIS_FRAME(), CALL_MREMAP);
    return address;
}

EXPORT void *shmat(int id, const void *wanted, int flags)
{
    void *address = real.shmat(id, wanted, flags);
    struct shmid_ds segment = {0};
    if (address != (void *)-1 && SYSTEM(SYS_shmctl, id, IPC_STAT, &segment) == 0)
        log_mapping(address, segment.shm_segsz, MAP_SHARED, THIS_FRAME(), CALL_SHMAT);
    return address;
}

EXPORT int shmdt(const void *address)
{
    uint64_t before_ns = system_now_ns();
    int result = real.shmdt(address);
    if (result == 0)
        log_end(LOG_MAPPING_END, address, 0, before_ns);
    return result;
}

EXPORT int dlclose(void *handle)
{
    int result = real.dlclose(handle);
    agent_forget_code();
    return result;
}

EXPORT void *mmap64(void *wanted, size_t bytes, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
