/* The inside of a Replay, for the files of this folder and no others. */
#pragma once

#include "analysis/replay/emulation.h"
#include "analysis/replay/replay.h"
#include "analysis/replay/reuse.h"
#include "analysis/replay/write_sharing.h"

#define THREAD_CACHE_SLOTS 4096
#define LINGERING_PROCESSES 16
#define BLOCK_HOME_SLOTS 256

/* tasks.c keeps these. */
typedef struct {
    GHashTable *processes; /* a set */
    GQueue short_threads;  /* that have ended, oldest first */
    Table thread_ids;      /* pid, tid -> Thread * */
    Table process_ids;     /* pid -> Process * */
    Thread *thread_cache[THREAD_CACHE_SLOTS];
    GPtrArray *unplaced_stacks; /* threads whose stack pointer awaits its mapping */
    Process *lingering[LINGERING_PROCESSES];
    size_t ended_processes;
    double resident_bytes[MAX_NODES];
    double read_bytes; /* of all processes */
} TaskTable;

/* What block_home() last found out about a block. */
typedef struct {
    Key key;
    uint64_t page_changes;
    uint64_t time_ns;
    size_t runs;
    bool is_known;
    PageHistory page;
} BlockHome;

/* space.c keeps these. */
typedef struct {
    Pool ranges;
    uint32_t serials;      /* given out to address spaces and shared objects */
    GPtrArray *objects;    /* SharedObject */
    Table object_ids;      /* device, inode and path -> index plus one */
    uint64_t page_changes; /* counts the records that may have placed or removed a page */
    BlockHome homes[BLOCK_HOME_SLOTS];
} SpaceTable;

/* owners.c keeps these. */
typedef struct {
    Table ids;
    uint32_t short_lived;
    uint32_t unmapped;
    uint32_t own_memory; /* the agent's, which takes precedence as a named object does */
} OwnerTable;

struct Replay {
    AnalysisOptions options;
    ReplaySink sink;
    size_t usage;
    RunHistory run;
    bool has_started;
    bool samples_loads;
    uint64_t page_bytes; /* of the machine that was recorded; a power of two */
    TaskTable tasks;
    SpaceTable spaces;
    OwnerTable owners;
    Table policy_ids;
    Table region_ids;            /* name -> index plus one */
    Table region_set_ids;        /* region, outer set -> index */
    Table touch_callers;         /* owner, location in a library -> the user's location */
    GByteArray *location_traits; /* LocationTrait bits, by location; 0 until they are needed */
    Emulation *emulation;        /* NULL but in a prediction */
    ReuseTracker *reuse;         /* NULL where the size of the cache is unknown */
    WriteSharing *write_sharing; /* likewise */
};

static inline void replay_emit(const Replay *replay, ReplayEvent event)
{
    replay->sink.event(replay->sink.context, &event);
}

static inline bool time_is_selected(const Replay *replay, uint64_t time_ns)
{
    return time_ns >= replay->options.from_ns &&
           (replay->options.until_ns == 0 || time_ns < replay->options.until_ns);
}

static inline uint64_t page_start(const Replay *replay, uint64_t address)
{
    return address & ~(replay->page_bytes - 1);
}

static inline uint64_t page_end(const Replay *replay, uint64_t address)
{
    return range_end(page_start(replay, address), replay->page_bytes);
}

/* A key for an interned string, which may be NULL. */
static inline Key text_key(const char *text, uint32_t c, uint32_t d)
{
    return (Key){(uint32_t)(uintptr_t)text, (uint32_t)((uint64_t)(uintptr_t)text >> 32), c, d};
}
