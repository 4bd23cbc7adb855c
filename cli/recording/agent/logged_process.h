/* One image of one process, as the agent logs it: from its start or fork to its exec or exit. */
#pragma once

#include "cli/recording/agent/pool_file.h"

#define NOT_ENDED UINT64_MAX

/* The lines of a script that were running at an allocation. */
typedef struct {
    uint64_t interpreter; /* an address in it */
    size_t depth;
    uint32_t frames[AGENT_MAX_SCRIPT_DEPTH];
} LoggedScript;

typedef struct {
    LoggedScript *script; /* or NULL */
    uint64_t time_ns;
    uint64_t allocations; /* of its small blocks, as far as they have been handed on */
    uint64_t bytes;
    uint32_t stack; /* the resolver's id, once it has one */
    uint8_t call;
    uint8_t depth;
    uint64_t return_addresses[];
} LoggedSite;

typedef struct {
    uint64_t offset;
    uint64_t ring_bytes;
    AgentRing *ring;
    uint64_t read;
} LoggedLane;

typedef struct LoggedProcess {
    PoolFile *file;
    uint64_t offset;
    uint32_t pid;
    uint64_t fork_ns;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t parent_offset;
    struct LoggedProcess *parent; /* whose shadow names the blocks that this one inherited */
    unsigned children;

    AgentProcess *header;
    uint64_t journal_bytes;  /* read so far */
    uint64_t journal_offset; /* of the next entry */
    uint64_t journal_window; /* the offset of the one that holds it */
    bool damaged;
    GArray *windows; /* the offset and the size of each, to be discarded */

    GPtrArray *small_sites; /* of LoggedSite, by id - 1 */
    GPtrArray *large_sites;
    GPtrArray *names;      /* of text, by id - 1 */
    GArray *script_frames; /* of AgentScriptFrame, by id - 1 */
    GArray *lanes;         /* of LoggedLane */
    GHashTable *shadows;   /* chunk number to offset */
    GArray *entries;       /* of AgentEntry: memory to be handed on */
    GQueue records;        /* of GArray of AgentRecord, each from one ring at one go */
    size_t record_count;
} LoggedProcess;

/* NULL where the offset holds no process. `older_offset` gets the next one of the pool's list. */
LoggedProcess *logged_process_open(PoolFile *file, uint64_t offset, uint64_t *older_offset);

void logged_process_read_journal(LoggedProcess *process);

/* Reads the journal too, which defines what the records refer to. */
void logged_process_read_rings(LoggedProcess *process);

/* NULL for an id that the journal has not defined. */
LoggedSite *logged_process_site(const LoggedProcess *process, uint32_t id);
const char *logged_process_name(const LoggedProcess *process, uint32_t id);
const AgentScriptFrame *logged_process_script_frame(const LoggedProcess *process, uint32_t id);

/* The sum over all threads for each small site, by id. */
AgentTotal *logged_process_totals(const LoggedProcess *process);

/* Gives the process's part of the file back. Nothing may write there any more. */
void logged_process_discard(const LoggedProcess *process);

void logged_process_free(LoggedProcess *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoggedProcess, logged_process_free)
