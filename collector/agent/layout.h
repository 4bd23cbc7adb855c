/* The memory that the agent shares with its reader: one sparse file for a whole recording.
 *
 * Processes cut windows from the file, which are never reused. The first page is an AgentPool. A
 * process has a journal, which loses nothing and holds what is rare; a lane for each thread; and a
 * shadow for each chunk of its address space that holds small blocks. The target can overwrite any
 * of it, so the reader checks all that it takes from here. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* Holds "PID:DESCRIPTOR:INODE" of the pool in the reader's process. */
#define AGENT_VARIABLE "NUMAPROF_AGENT"
#define AGENT_LIBRARY_NAME "libnumaprof-agent.so"
#define AGENT_PLATFORM_FOLDER "$PLATFORM"
#define AGENT_MAGIC UINT64_C(0x6e70616765000003) /* ends in the version of this layout */

/* Holds, in hexadecimal digits, how many seccomp filters are known, and then a bit for each system
 * call that one of them might object to. numaprof's own filters count as known and harmless. */
#define AGENT_SECCOMP_VARIABLE "NUMAPROF_SECCOMP"
#define AGENT_SECCOMP_COUNT_DIGITS 4
#define AGENT_SECCOMP_CALL_DIGITS 84

/* Updates the number of filters from a line of /proc/PID/status. Before Linux 5.9 there is only the
 * mode, which tells whether there is any. */
static inline void agent_count_filters(const char *line, uint64_t *count)
{
    if (strncmp(line, "Seccomp:", strlen("Seccomp:")) == 0)
        *count = !strchr(line, '0');
    if (strncmp(line, "Seccomp_filters:", strlen("Seccomp_filters:")) != 0)
        return;
    for (*count = 0; *line; line++)
        *count = *line >= '0' && *line <= '9' ? *count * 10 + (uint64_t)(*line - '0') : 0;
}

#define AGENT_PAGE_BYTES UINT64_C(4096)
#define AGENT_LARGE_BYTES 4096 /* blocks from this size are logged one by one */
#define AGENT_MAX_DEPTH 32
#define AGENT_MAX_SCRIPT_DEPTH 48
#define AGENT_MAX_NAME_BYTES 255

typedef struct {
    uint64_t magic;
    uint64_t bytes;
    uint64_t pid_namespace; /* the reader's, by inode */
    /* Robust, and held by the reader: the kernel marks it when the reader dies. */
    pthread_mutex_t reader;
    _Alignas(64) _Atomic uint16_t epoch; /* the reader advances it, skipping 0 */
    _Alignas(64) _Atomic uint64_t used_bytes;
    _Atomic uint64_t newest_process; /* a list that the reader takes whole */
} AgentPool;

/* ---- The journal ---- */

#define AGENT_JOURNAL_BYTES (UINT64_C(128) << 10)

typedef enum {
    AGENT_OWN_ALLOCATOR = 1 << 0, /* the program defines malloc, so no call reaches the agent */
    AGENT_NO_ROOM = 1 << 1,       /* a window could not be had */
    AGENT_OUT_OF_SITES = 1 << 2,
    AGENT_OUT_OF_NAMES = 1 << 3,
    AGENT_GO_PROGRAM = 1 << 4,
    AGENT_UNKNOWN_PYTHON = 1 << 5,
    AGENT_FILTERED = 1 << 6, /* a window could not be had because of a seccomp filter */
} AgentCondition;

/* One page, which the first window of the journal follows. */
typedef struct {
    uint64_t older_process;
    uint64_t parent;  /* the process that this one is a fork of, or 0 */
    uint64_t fork_ns; /* no later than that fork, or 0 for unknown */
    uint64_t start_ns;
    uint32_t pid;
    _Atomic uint32_t conditions;
    _Atomic uint64_t lost;
    _Atomic uint64_t journal_bytes; /* of all entries, in whichever windows */
} AgentProcess;

typedef enum {
    ENTRY_CONTINUE, /* the journal goes on at `offset`, and this window is done with */
    ENTRY_SITE,     /* `id` is a call of `detail`, an AgentCall; return addresses follow */
    ENTRY_NAME,     /* `id` stands for the text that follows */
    ENTRY_LANE,     /* at `offset`, with a ring of `bytes` */
    ENTRY_SHADOW,   /* at `offset`, for the chunk at `address` */
    ENTRY_OWN,      /* the agent's own memory, with `offset` where it is a lane or a shadow */
    ENTRY_STACK,    /* of thread `id` */
    ENTRY_TLS,      /* of thread `id`, for the module that holds the address `offset`, if any */
    ENTRY_OWN_TLS,  /* the agent's part of that */
    ENTRY_RECORD,   /* an AgentRecord follows, for which its ring had no room */
    /* `id` is the site `offset` under the interpreter at `address`; ids of script frames follow,
     * of 32 bits each and innermost first. */
    ENTRY_SCRIPT_SITE,
    ENTRY_SCRIPT_FRAME, /* `id` stands for the AgentScriptFrame that follows */
} AgentEntryType;

typedef struct {
    uint64_t time_ns;
    uint64_t address;
    uint64_t bytes;
    uint64_t offset;
    uint32_t id;
    uint16_t tail_bytes; /* a multiple of 8 */
    uint8_t type;
    uint8_t detail;
} AgentEntry;

#define AGENT_MAX_TAIL_BYTES 1024

/* Where an expression starts and ends. Columns count bytes from 0, and are -1 for unknown. */
typedef struct {
    int32_t line;
    int32_t column;
    int32_t end_line;
    int32_t end_column;
} AgentSpan;

typedef struct {
    uint32_t file; /* the ids of names */
    uint32_t function;
    int32_t function_line;
    AgentSpan span;
} AgentScriptFrame;

#define AGENT_CALLS(X)                       \
    X(CALL_MALLOC, "malloc")                 \
    X(CALL_CALLOC, "calloc")                 \
    X(CALL_REALLOC, "realloc")               \
    X(CALL_POSIX_MEMALIGN, "posix_memalign") \
    X(CALL_ALIGNED_ALLOC, "aligned_alloc")   \
    X(CALL_MEMALIGN, "memalign")             \
    X(CALL_VALLOC, "valloc")                 \
    X(CALL_PVALLOC, "pvalloc")               \
    X(CALL_NEW, "operator new")              \
    X(CALL_MALLOCX, "mallocx")               \
    X(CALL_RALLOCX, "rallocx")               \
    X(CALL_MEMKIND, "memkind_malloc")        \
    X(CALL_HBW, "hbw_malloc")                \
    X(CALL_MIMALLOC, "mi_malloc")            \
    X(CALL_SCALABLE, "scalable_malloc")      \
    X(CALL_OPENMP, "omp_alloc")              \
    X(CALL_MMAP, "mmap")                     \
    X(CALL_MREMAP, "mremap")                 \
    X(CALL_SHMAT, "shmat")                   \
    X(CALL_NAME, "numaprof_name_object")

#define AGENT_CALL_CONSTANT(constant, text) constant,
typedef enum { AGENT_CALLS(AGENT_CALL_CONSTANT) CALL_COUNT } AgentCall;

/* Sites of small blocks have ids that fit a cell of the shadow, and others the ids above. */
#define AGENT_SMALL_SITES 65536
#define AGENT_SITE_UNKNOWN 65535
#define AGENT_MAX_SITES (2 * AGENT_SMALL_SITES)
#define AGENT_MAX_NAMES 65536
#define AGENT_MAX_SCRIPT_FRAMES 32768

/* ---- Lanes ---- */

typedef enum {
    LOG_HEAP,
    LOG_MAPPING,
    LOG_POPULATED_MAPPING,
    LOG_ARENA,
    LOG_NAMED,
    LOG_REGION,
    LOG_LABEL, /* names the heap block at `address`, which the thread has just logged */
    /* The rest end something. They may use the part of a ring that is closed to the others. */
    LOG_HEAP_END,
    LOG_MAPPING_END,
    LOG_ARENA_END,
    LOG_NAMED_END,
    LOG_REGION_END,
    LOG_UNMAP,
} AgentLogType;

typedef struct {
    uint64_t time_ns;
    uint64_t address;
    uint64_t bytes : 48;
    uint64_t name : 16;
    uint32_t site;
    uint32_t tid : 24;
    uint32_t type : 8;
} AgentRecord;

typedef struct {
    uint64_t allocations;
    uint64_t bytes;
} AgentTotal;

#define AGENT_MAX_RING_BYTES (UINT64_C(2) << 20)

/* A ring has one writer at a time. Totals, one for each small site, follow its records. */
typedef struct {
    _Alignas(64) _Atomic uint64_t written;
    _Alignas(64) _Atomic uint64_t read;
    _Alignas(AGENT_PAGE_BYTES) AgentRecord records[];
} AgentRing;

#define AGENT_TOTALS_BYTES (AGENT_SMALL_SITES * sizeof(AgentTotal))

/* ---- Shadows ---- */

#define AGENT_CHUNK_SHIFT 25
#define AGENT_CHUNK_BYTES (UINT64_C(1) << AGENT_CHUNK_SHIFT)
#define AGENT_CELL_BYTES 16
#define AGENT_STAMP_BYTES 128

/* A cell holds the site of the last small block there: freeing leaves it. A stamp holds the epoch
 * in which one of its cells last went from one site to another, and is written before the cell. */
typedef struct {
    uint16_t cells[AGENT_CHUNK_BYTES / AGENT_CELL_BYTES];
    uint16_t stamps[AGENT_CHUNK_BYTES / AGENT_STAMP_BYTES];
} AgentShadow;
