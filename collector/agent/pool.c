#include "collector/agent/pool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "collector/agent/proc_lines.h"

#define ADDRESS_SPACE_SHARE 8 /* under `ulimit -v` the agent takes at most one part in so many */
#define LONGEST_STRIDE_BYTES (UINT64_C(64) << 30)
#define PRIVATE_SLAB_BYTES (UINT64_C(256) << 10)
#define MAX_SLABS 4096

AgentPool *pool;

static _Atomic uint64_t address_space_limit = RLIM_INFINITY;
static _Atomic bool may_be_locked;
static uint64_t mapped_bytes;

/* One inaccessible page of the file. Growing it with mremap reaches every later offset, so that
 * the agent needs no descriptor, and goes on after a chroot or a change of user. */
static struct {
    long address;
    uint64_t offset;
    _Atomic bool is_moving;
} anchor;

static AgentProcess *process;
static uint64_t process_offset;
static char *journal_next, *journal_end;
static char *slab_next, *slab_end;
static AgentRange slabs[MAX_SLABS];
static _Atomic size_t slab_count;

void pool_read_limit(void)
{
    struct rlimit limit = {0};
    if (SYSTEM(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) == 0)
        address_space_limit = limit.rlim_cur;
}

void pool_expect_locking(void)
{
    may_be_locked = true;
}

bool pool_address_space_is_limited(void)
{
    return address_space_limit != RLIM_INFINITY;
}

static bool may_map(uint64_t bytes)
{
    return mapped_bytes + bytes <= address_space_limit / ADDRESS_SPACE_SHARE &&
           system_allows(SYS_munmap);
}

/* The inode is checked first, because the reader may be gone and its pid somebody else's. */
long pool_open_shared_file(const char *variable, uint64_t least_bytes)
{
    const char *locator = getenv(variable);
    if (!locator)
        return -1;
    size_t pid_length = strspn(locator, "0123456789");
    if (locator[pid_length] != ':' || pid_length > 10)
        return -1;
    const char *descriptor = locator + pid_length + 1;
    size_t descriptor_length = strspn(descriptor, "0123456789");
    if (descriptor[descriptor_length] != ':' || descriptor_length > 10)
        return -1;

    char path[40] = "/proc/";
    strncat(path, locator, pid_length);
    memcpy(path + strlen(path), "/fd/", sizeof "/fd/");
    strncat(path, descriptor, descriptor_length);
    const char *inode = descriptor + descriptor_length + 1;
    struct stat status = {0};
    if (SYSTEM(SYS_newfstatat, AT_FDCWD, path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_ino != parse_number(&inode, 10) || (uint64_t)status.st_size < least_bytes ||
        !system_allows(SYS_close))
        return -1;
    return SYSTEM(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
}

static bool map_file(long fd)
{
    long first = SYSTEM(SYS_mmap, 0, AGENT_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (first < 0)
        return false;
    pool = (AgentPool *)first;
    if (pool->magic != AGENT_MAGIC)
        return false;
    anchor.offset = atomic_load(&pool->used_bytes);
    anchor.address =
        SYSTEM(SYS_mmap, 0, AGENT_PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, anchor.offset);
    if (anchor.address < 0)
        return false;
    SYSTEM(SYS_madvise, anchor.address, AGENT_PAGE_BYTES, MADV_DONTDUMP);
    return true;
}

bool pool_open(void)
{
    long fd = pool_open_shared_file(AGENT_VARIABLE, AGENT_PAGE_BYTES);
    if (fd < 0)
        return false;
    bool mapped = map_file(fd);
    SYSTEM(SYS_close, fd);
    pool_read_limit();
    return mapped;
}

bool pool_has_reader(void)
{
    return __atomic_load_n(&pool->reader.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

/* Grows an inaccessible page. After mlockall, that is the way to new memory which is neither
 * filled nor counted against the program's limit. */
static long grow_page(long page, uint64_t bytes)
{
    if (may_be_locked && SYSTEM(SYS_munlock, page, AGENT_PAGE_BYTES) < 0)
        return -1;
    return SYSTEM(SYS_mremap, page, AGENT_PAGE_BYTES, bytes, MREMAP_MAYMOVE);
}

static bool open_up(long address, uint64_t bytes)
{
    if (SYSTEM(SYS_mprotect, address, bytes, PROT_READ | PROT_WRITE) < 0) {
        SYSTEM(SYS_munmap, address, bytes);
        return false;
    }
    mapped_bytes += bytes;
    return true;
}

/* Moves the anchor forward, and returns the mapping of the bytes that it passed. */
static long advance_anchor(uint64_t bytes)
{
    anchor.is_moving = true;
    long grown = grow_page(anchor.address, bytes + AGENT_PAGE_BYTES);
    if (grown >= 0) {
        anchor.address = grown + (long)bytes;
        anchor.offset += bytes;
    }
    anchor.is_moving = false;
    return grown;
}

static void *map_window(uint64_t bytes, uint64_t *offset)
{
    if (!pool_has_reader() || !may_map(bytes) ||
        atomic_load(&pool->used_bytes) + bytes > pool->bytes)
        return NULL;
    *offset = atomic_fetch_add(&pool->used_bytes, bytes);
    if (*offset + bytes > pool->bytes || *offset < anchor.offset)
        return NULL;

    uint64_t longest = pool_address_space_is_limited() ? bytes : LONGEST_STRIDE_BYTES;
    while (anchor.offset < *offset) {
        uint64_t stride = *offset - anchor.offset < longest ? *offset - anchor.offset : longest;
        long passed = advance_anchor(stride);
        if (passed < 0)
            return NULL;
        SYSTEM(SYS_munmap, passed, stride);
    }
    long window = advance_anchor(bytes);
    return window >= 0 && open_up(window, bytes) ? (void *)window : NULL;
}

static void mark_own(const void *address, uint64_t bytes, uint64_t offset, uint64_t time_ns)
{
    AgentEntry entry = {.type = ENTRY_OWN,
                        .offset = offset,
                        .time_ns = time_ns,
                        .address = (uintptr_t)address,
                        .bytes = bytes};
    pool_write_entry(entry, NULL, 0);
}

static bool shares_pids_with_reader(void)
{
    struct stat status = {0};
    return SYSTEM(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status) < 0 ||
           status.st_ino == pool->pid_namespace;
}

bool pool_join(uint64_t fork_ns, uint64_t start_ns)
{
    slab_next = slab_end = NULL;
    process = NULL;
    /* A thread that a fork left behind may have left the anchor's address stale, and the program's
     * by now. */
    if (anchor.is_moving && !pool_open())
        return false;
    anchor.is_moving = false;

    uint64_t parent = process_offset;
    uint64_t bytes = AGENT_PAGE_BYTES + AGENT_JOURNAL_BYTES;
    long pid = SYSTEM(SYS_getpid);
    char *window = pid > 0 && shares_pids_with_reader() ? map_window(bytes, &process_offset) : NULL;
    if (!window)
        return false;
    uint64_t mapped_ns = system_now_ns();
    process = (AgentProcess *)window;
    process->parent = parent;
    process->fork_ns = fork_ns;
    process->start_ns = start_ns;
    process->pid = (uint32_t)pid;
    journal_next = window + AGENT_PAGE_BYTES;
    journal_end = window + bytes;
    mark_own(window, bytes, 0, mapped_ns);
    if (!parent)
        mark_own(pool, AGENT_PAGE_BYTES, 0, mapped_ns);

    uint64_t older = atomic_load(&pool->newest_process);
    do
        process->older_process = older;
    while (!atomic_compare_exchange_weak(&pool->newest_process, &older, process_offset));
    return true;
}

void pool_report(AgentCondition condition)
{
    if (condition == AGENT_NO_ROOM && system_has_refused())
        condition = AGENT_FILTERED;
    if (process && !(atomic_load(&process->conditions) & condition))
        atomic_fetch_or(&process->conditions, condition);
}

void pool_count_loss(void)
{
    if (process)
        atomic_fetch_add_explicit(&process->lost, 1, memory_order_relaxed);
}

bool pool_lock(void)
{
    bool is_taken = lock_take();
    if (!is_taken)
        pool_count_loss();
    return is_taken;
}

void *pool_take_window(size_t bytes, uint64_t *offset)
{
    void *window = map_window(bytes, offset);
    if (window)
        mark_own(window, bytes, *offset, 0);
    else
        pool_report(AGENT_NO_ROOM);
    return window;
}

static bool map_slab(uint64_t bytes)
{
    long page =
        slab_count < MAX_SLABS && may_map(bytes)
            ? SYSTEM(SYS_mmap, 0, AGENT_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : -1;
    if (page < 0)
        return false;
    /* This also keeps the slab from merging with a mapping of the program's. */
    SYSTEM(SYS_madvise, page, AGENT_PAGE_BYTES, MADV_DONTDUMP);
    long slab = grow_page(page, bytes);
    if (slab < 0)
        SYSTEM(SYS_munmap, page, AGENT_PAGE_BYTES);
    if (slab < 0 || !open_up(slab, bytes))
        return false;
    slab_next = (char *)slab;
    slab_end = slab_next + bytes;
    slabs[slab_count] = (AgentRange){(uintptr_t)slab_next, (uintptr_t)slab_end};
    slab_count++;
    mark_own(slab_next, bytes, 0, 0);
    return true;
}

AgentRange pool_next_private(uintptr_t address)
{
    AgentRange next = {UINTPTR_MAX, UINTPTR_MAX};
    for (size_t i = 0; i < slab_count; i++)
        if (slabs[i].end > address && slabs[i].start < next.start)
            next = slabs[i];
    return next;
}

void *pool_take_private(size_t bytes)
{
    bytes = round_up(bytes, 64);
    if (bytes > (size_t)(slab_end - slab_next) && !map_slab(round_up(bytes, PRIVATE_SLAB_BYTES))) {
        pool_report(AGENT_NO_ROOM);
        return NULL;
    }
    slab_next += bytes;
    return slab_next - bytes;
}

static void append(AgentEntry entry, const void *tail, size_t tail_bytes)
{
    entry.tail_bytes = (uint16_t)round_up(tail_bytes, 8);
    if (!entry.time_ns)
        entry.time_ns = system_now_ns();
    memcpy(journal_next, &entry, sizeof entry);
    if (tail_bytes)
        memcpy(journal_next + sizeof entry, tail, tail_bytes);
    journal_next += sizeof entry + entry.tail_bytes;
    atomic_fetch_add(&process->journal_bytes, sizeof entry + entry.tail_bytes);
}

/* The full window stays in the file for the reader. The new one takes its place in the process, so
 * that a journal without end leaves neither pages nor mappings behind. */
static bool continue_journal(void)
{
    uint64_t offset;
    char *window = map_window(AGENT_JOURNAL_BYTES, &offset);
    if (!window)
        return false;
    append((AgentEntry){.type = ENTRY_CONTINUE, .offset = offset}, NULL, 0);
    char *full = journal_end - AGENT_JOURNAL_BYTES;
    if (SYSTEM(SYS_mremap, window, AGENT_JOURNAL_BYTES, AGENT_JOURNAL_BYTES,
               MREMAP_MAYMOVE | MREMAP_FIXED, full) >= 0) {
        window = full;
        mapped_bytes -= AGENT_JOURNAL_BYTES;
    }
    journal_next = window;
    journal_end = window + AGENT_JOURNAL_BYTES;
    mark_own(window, AGENT_JOURNAL_BYTES, 0, 0);
    return true;
}

bool pool_write_entry(AgentEntry entry, const void *tail, size_t tail_bytes)
{
    /* There is always room left for the entry that leads on. */
    if ((size_t)(journal_end - journal_next) < 2 * sizeof entry + round_up(tail_bytes, 8) &&
        !continue_journal()) {
        pool_report(AGENT_NO_ROOM);
        pool_count_loss();
        return false;
    }
    append(entry, tail, tail_bytes);
    return true;
}
