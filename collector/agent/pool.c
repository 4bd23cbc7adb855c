#include "collector/agent/pool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collector/agent/system.h"

#define ADDRESS_SPACE_SHARE 8 /* under `ulimit -v` the agent takes at most one part in so many */
#define LONGEST_STRIDE_BYTES (UINT64_C(64) << 30)
#define PRIVATE_SLAB_BYTES (UINT64_C(256) << 10)

AgentPool *pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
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

static uint64_t address_space_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM(SYS_getrlimit, RLIMIT_AS, &limit);
    return limit.rlim_cur;
}

bool pool_address_space_is_limited(void)
{
    return address_space_limit() != RLIM_INFINITY;
}

static bool may_map(uint64_t bytes)
{
    return mapped_bytes + bytes <= address_space_limit() / ADDRESS_SPACE_SHARE;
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
    struct stat status = {0};
    if (SYSTEM(SYS_stat, path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_ino != strtoull(descriptor + descriptor_length + 1, NULL, 10) ||
        (uint64_t)status.st_size < least_bytes)
        return -1;
    return SYSTEM(SYS_open, path, O_RDWR | O_CLOEXEC);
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
    return mapped;
}

bool pool_has_reader(void)
{
    return __atomic_load_n(&pool->reader.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

/* Moves the anchor forward, and returns the mapping of the bytes that it passed. */
static long advance_anchor(uint64_t bytes)
{
    /* After mlockall, growth would count against the program's limit on locked memory. */
    SYSTEM(SYS_munlock, anchor.address, AGENT_PAGE_BYTES);
    anchor.is_moving = true;
    long grown = SYSTEM(SYS_mremap, anchor.address, AGENT_PAGE_BYTES, bytes + AGENT_PAGE_BYTES,
                        MREMAP_MAYMOVE);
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
    if (window < 0)
        return NULL;
    if (SYSTEM(SYS_mprotect, window, bytes, PROT_READ | PROT_WRITE) < 0) {
        SYSTEM(SYS_munmap, window, bytes);
        return NULL;
    }
    mapped_bytes += bytes;
    return (void *)window;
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
    return SYSTEM(SYS_stat, "/proc/self/ns/pid", &status) < 0 ||
           status.st_ino == pool->pid_namespace;
}

bool pool_join(uint64_t fork_ns, uint64_t start_ns)
{
    /* A thread that a fork left behind may have held the lock. */
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    slab_next = slab_end = NULL;
    process = NULL;
    /* It may also have left the anchor's address stale, and the program's by now. */
    if (anchor.is_moving && !pool_open())
        return false;
    anchor.is_moving = false;

    uint64_t parent = process_offset;
    uint64_t bytes = AGENT_PAGE_BYTES + AGENT_JOURNAL_BYTES;
    char *window = shares_pids_with_reader() ? map_window(bytes, &process_offset) : NULL;
    if (!window)
        return false;
    uint64_t mapped_ns = clock_now_ns();
    process = (AgentProcess *)window;
    process->parent = parent;
    process->fork_ns = fork_ns;
    process->start_ns = start_ns;
    process->pid = (uint32_t)SYSTEM(SYS_getpid);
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
    if (process && !(atomic_load(&process->conditions) & condition))
        atomic_fetch_or(&process->conditions, condition);
}

void pool_count_loss(void)
{
    if (process)
        atomic_fetch_add_explicit(&process->lost, 1, memory_order_relaxed);
}

void pool_lock(void)
{
    pthread_mutex_lock(&lock);
}

void pool_unlock(void)
{
    pthread_mutex_unlock(&lock);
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

void *pool_take_private(size_t bytes)
{
    bytes = round_up(bytes, 64);
    if (bytes > (size_t)(slab_end - slab_next)) {
        uint64_t slab_bytes = round_up(bytes, PRIVATE_SLAB_BYTES);
        long slab = !may_map(slab_bytes) ? -1
                                         : SYSTEM(SYS_mmap, 0, slab_bytes, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (slab < 0) {
            pool_report(AGENT_NO_ROOM);
            return NULL;
        }
        /* This also keeps the slab from merging with a mapping of the program's. */
        SYSTEM(SYS_madvise, slab, slab_bytes, MADV_DONTDUMP);
        mapped_bytes += slab_bytes;
        slab_next = (char *)slab;
        slab_end = slab_next + slab_bytes;
        mark_own(slab_next, slab_bytes, 0, 0);
    }
    slab_next += bytes;
    return slab_next - bytes;
}

static void append(AgentEntry entry, const void *tail, size_t tail_bytes)
{
    entry.tail_bytes = (uint16_t)round_up(tail_bytes, 8);
    if (!entry.time_ns)
        entry.time_ns = clock_now_ns();
    memcpy(journal_next, &entry, sizeof entry);
    if (tail_bytes)
        memcpy(journal_next + sizeof entry, tail, tail_bytes);
    journal_next += sizeof entry + entry.tail_bytes;
    atomic_fetch_add(&process->journal_bytes, sizeof entry + entry.tail_bytes);
}

bool pool_write_entry(AgentEntry entry, const void *tail, size_t tail_bytes)
{
    /* There is always room left for the entry that leads on. */
    if ((size_t)(journal_end - journal_next) < 2 * sizeof entry + round_up(tail_bytes, 8)) {
        uint64_t offset;
        char *window = map_window(AGENT_JOURNAL_BYTES, &offset);
        if (!window) {
            pool_report(AGENT_NO_ROOM);
            pool_count_loss();
            return false;
        }
        append((AgentEntry){.type = ENTRY_CONTINUE, .offset = offset}, NULL, 0);
        journal_next = window;
        journal_end = window + AGENT_JOURNAL_BYTES;
        mark_own(window, AGENT_JOURNAL_BYTES, 0, 0);
    }
    append(entry, tail, tail_bytes);
    return true;
}
