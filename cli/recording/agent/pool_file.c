#include "cli/recording/agent/pool_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/recording/agent/shared_file.h"

#define POOL_BYTES (UINT64_C(1) << 56) /* never used up, and only what is written takes memory */
#define SMALLEST_POOL_BYTES (UINT64_C(2) << 20)
#define SHORTEST_EPOCH_NS (2 * NS_PER_MS)

struct PoolFile {
    int fd;
    uint64_t bytes;
    AgentPool *pool;
    char *locator;
    uint16_t epoch;
    uint64_t epoch_start_ns;
    uint64_t epoch_end_ns[UINT16_MAX + 1]; /* of the last epoch with each number */
};

static bool create_file(PoolFile *file, GError **error)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    file->bytes = MIN(POOL_BYTES, limit.rlim_cur);
    if (file->bytes < SMALLEST_POOL_BYTES)
        return error_set(error, ERROR_LIMIT,
                         "cannot follow allocations: the limit on file size is %" PRIu64
                         " KiB, and %" PRIu64 " KiB or more is needed.\n"
                         "  Raise it:  ulimit -f unlimited",
                         file->bytes >> 10, SMALLEST_POOL_BYTES >> 10);
    file->fd = shared_file_create("numaprof-agent", file->bytes);
    if (file->fd < 0)
        return error_set_errno(error, errno, "cannot create the agent's shared memory");
    void *first = mmap(NULL, AGENT_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (first == MAP_FAILED)
        return error_set_errno(error, errno, "cannot map the agent's shared memory");
    file->pool = first;
    return true;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static void hold_as_reader(AgentPool *pool)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&pool->reader, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&pool->reader);
}

PoolFile *pool_file_new(GError **error)
{
    g_autoptr(PoolFile) file = g_new0(PoolFile, 1);
    file->fd = -1;
    AgentPool *pool = create_file(file, error) ? file->pool : NULL;
    if (!pool)
        return NULL;
    pool->magic = AGENT_MAGIC;
    pool->bytes = file->bytes;
    pool->pid_namespace = inode_of("/proc/self/ns/pid");
    pool->used_bytes = AGENT_PAGE_BYTES;
    pool->epoch = file->epoch = 1;
    hold_as_reader(pool);

    file->locator = shared_file_locator(file->fd);
    return g_steal_pointer(&file);
}

const char *pool_file_locator(const PoolFile *file)
{
    return file->locator;
}

uint64_t pool_file_take_processes(PoolFile *file)
{
    AgentPool *pool = file->pool;
    return atomic_load(&pool->newest_process) ? atomic_exchange(&pool->newest_process, 0) : 0;
}

static bool holds(const PoolFile *file, uint64_t offset, uint64_t bytes)
{
    return offset >= AGENT_PAGE_BYTES && offset <= file->bytes && bytes <= file->bytes - offset;
}

void *pool_file_map(const PoolFile *file, uint64_t offset, uint64_t bytes)
{
    if (!holds(file, offset, bytes))
        return NULL;
    void *window = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, (off_t)offset);
    return window == MAP_FAILED ? NULL : window;
}

bool pool_file_read(const PoolFile *file, uint64_t offset, void *buffer, size_t bytes)
{
    return holds(file, offset, bytes) &&
           pread(file->fd, buffer, bytes, (off_t)offset) == (ssize_t)bytes;
}

void pool_file_discard(const PoolFile *file, uint64_t offset, uint64_t bytes)
{
    if (holds(file, offset, bytes))
        fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)bytes);
}

void pool_file_advance_epoch(PoolFile *file)
{
    if (clock_now_ns() - file->epoch_start_ns < SHORTEST_EPOCH_NS)
        return;
    uint16_t ended = file->epoch;
    file->epoch = ended == UINT16_MAX ? 1 : ended + 1;
    atomic_store(&file->pool->epoch, file->epoch);
    file->epoch_end_ns[ended] = file->epoch_start_ns = clock_now_ns();
}

/* A stamp from before the numbers wrapped passes for a newer one, which errs on the safe side. */
bool pool_file_stamp_is_after(const PoolFile *file, uint16_t stamp, uint64_t time_ns)
{
    return stamp && (stamp == file->epoch || file->epoch_end_ns[stamp] >= time_ns);
}

void pool_file_free(PoolFile *file)
{
    if (!file)
        return;
    if (file->pool) {
        pthread_mutex_unlock(&file->pool->reader);
        munmap(file->pool, AGENT_PAGE_BYTES);
    }
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->locator);
    g_free(file);
}
