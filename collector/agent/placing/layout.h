/* The shared memory through which the CLI hands a plan to the agent, and learns what came of it.
 * The CLI fills it in before the command starts. The agent writes only the outcomes. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PLAN_VARIABLE "NUMAPROF_PLAN_TABLE"
#define PLAN_MAGIC UINT64_C(0x6e70706c61000001) /* ends in the version of this layout */

#define PLAN_LEAST_BLOCK_BYTES (32 << 10) /* a smaller block has too few pages of its own */
#define PLAN_MAX_ENTRIES 1024
#define PLAN_MAX_PARTS 64
#define PLAN_MAX_BINARIES 64
#define PLAN_MAX_SPANS 65536
#define PLAN_MAX_NODE 1023
#define PLAN_MAX_CPUS 8192
#define PLAN_MAX_NAME_BYTES 256
#define PLAN_FILTER_SLOTS 16384
#define PLAN_FILTER_BYTES 64

typedef enum {
    PLAN_PARTITION,
    PLAN_INTERLEAVE,
    PLAN_BIND,
    PLAN_PREFER_HBM,
    PLAN_HUGE_PAGES,
    PLAN_SMALL_PAGES,
    PLAN_KEEP_FREED,
    PLAN_PIN_THREADS,
    PLAN_DROP_POLICY,
    PLAN_ACTION_COUNT
} PlanAction;

typedef enum {
    TARGET_PROCESS, /* the entry names no site */
    TARGET_CODE,    /* blocks that are allocated below one of its spans */
    TARGET_GLOBAL,  /* its spans themselves */
    TARGET_SCRIPT,  /* blocks that a line of a script allocates */
} PlanTarget;

/* Nodes in the order of a block's parts, each with the relative size of its part. */
typedef struct {
    uint32_t count;
    struct {
        uint32_t node;
        uint32_t weight;
    } at[PLAN_MAX_PARTS];
} PlanParts;

/* Summed over all processes of the command. */
typedef struct {
    _Atomic uint64_t done;    /* blocks, threads or processes */
    _Atomic uint64_t skipped; /* blocks left alone, to bound the cost */
    _Atomic int32_t refusal;  /* the errno of the last call that failed, or 0 */
} PlanOutcome;

typedef struct {
    PlanAction action;
    PlanTarget target;
    PlanParts parts;                  /* none for the nodes that the process may run on */
    char script[PLAN_MAX_NAME_BYTES]; /* the end of its path */
    uint32_t script_line;
    PlanOutcome outcome;
} PlanTableEntry;

/* Tells a file from other builds, on any host that shares or has copied it with its times. */
typedef struct {
    uint64_t file_bytes;
    uint64_t modified_unix_ns;
} PlanBinary;

typedef struct {
    uint64_t start; /* ELF addresses */
    uint64_t end;
    uint32_t binary;
    uint32_t entry;
} PlanSpan;

typedef struct {
    uint64_t words[PLAN_MAX_CPUS / 64];
} PlanCpus;

/* A node that has CPUs. */
typedef struct {
    uint32_t id;
    uint32_t memory_node; /* itself, or the nearest if it has no memory */
    PlanCpus cpus;
} PlanNode;

typedef struct {
    uint64_t magic;
    uint64_t huge_page_bytes;
    _Atomic uint32_t processes; /* that have loaded the plan */
    uint32_t entry_count;
    uint32_t binary_count;
    uint32_t span_count;
    uint32_t node_count;
    PlanBinary binaries[PLAN_MAX_BINARIES];
    PlanNode nodes[PLAN_MAX_PARTS];
    bool near_code_span[PLAN_FILTER_SLOTS]; /* rules out most addresses without a search */
    PlanTableEntry entries[PLAN_MAX_ENTRIES];
    PlanSpan spans[PLAN_MAX_SPANS];
} PlanTable;

static inline uint64_t plan_filter_slot(uint64_t address)
{
    return address / PLAN_FILTER_BYTES % PLAN_FILTER_SLOTS;
}

static inline bool plan_action_picks_nodes(PlanAction action)
{
    return action <= PLAN_PREFER_HBM;
}

static inline uint64_t plan_parts_weight(const PlanParts *parts, uint32_t count)
{
    uint64_t weight = 0;
    for (uint32_t i = 0; i < count; i++)
        weight += parts->at[i].weight;
    return weight;
}

/* The offset in a block at which a part begins. Part `count` begins at the block's end. */
static inline uint64_t plan_part_offset(const PlanParts *parts, uint32_t part, uint64_t bytes)
{
    uint64_t total = plan_parts_weight(parts, parts->count);
    uint64_t before = plan_parts_weight(parts, part);
    return total ? bytes / total * before + bytes % total * before / total : 0;
}

/* Spreads a team's threads over nodes in blocks, in the order of their creation. The weights are
 * the nodes' CPUs. Returns an index of `nodes`. */
static inline uint32_t plan_part_of_thread(const PlanParts *nodes, uint32_t thread, uint32_t team)
{
    uint64_t cpu = thread * plan_parts_weight(nodes, nodes->count) / team;
    uint32_t part = 0;
    while (part + 1 < nodes->count && cpu >= nodes->at[part].weight)
        cpu -= nodes->at[part++].weight;
    return part;
}

/* Equal shares of a block for the threads of such a team. */
static inline PlanParts plan_parts_of_team(const PlanParts *nodes, uint32_t team)
{
    PlanParts parts = *nodes;
    for (uint32_t i = 0; i < parts.count; i++)
        parts.at[i].weight = 0;
    for (uint32_t thread = 0; thread < team; thread++)
        parts.at[plan_part_of_thread(nodes, thread, team)].weight++;
    return parts;
}
