/* The self-test's program: a child process whose every access is known beforehand. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "cli/doctor/workload_loops.h"
#include "proto/profile.pb-c.h"
#include "proto/records.h"

enum {
    WORKLOAD_MOST_NODES = 8,
    WORKLOAD_MOST_ARRAYS = WORKLOAD_MOST_NODES + 1, /* one to load from on each, one to store to */
    WORKLOAD_LINE_BYTES = 64,
    WORKLOAD_MOST_SPELLS = 256,
};

/* A stretch of time in which the child accesses one array and nothing else. */
typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns;
} Spell;

typedef struct {
    uint64_t address;
    uint16_t node; /* NODE_UNKNOWN where it could not be bound to one */
    Operation operation;
    size_t spell_count;
    Spell spells[WORKLOAD_MOST_SPELLS];
    uint64_t accesses; /* in all of its spells */
    uint64_t cpu_ns;
} WorkloadArray;

/* Whether this time falls into one of the array's spells. */
bool workload_array_is_in_use(const WorkloadArray *array, uint64_t time_ns);

/* A cache line that two threads write at once. */
typedef struct {
    uint64_t address;
    uint32_t tids[2];
    bool spans_cores; /* the two threads ran on different cores */
} WorkloadLine;

typedef struct {
    uint16_t cpu; /* CPU_UNKNOWN where it could not be pinned */
    uint64_t code_begin;
    uint64_t code_end;
    size_t array_count;
    WorkloadArray arrays[WORKLOAD_MOST_ARRAYS];
    WorkloadArray heavy;
    WorkloadArray light; /* has a quarter of the time of the heavy one */
    WorkloadLine line;
} WorkloadTruth;

typedef struct Workload Workload;

/* Forks a child that waits. The topology may be NULL. */
Workload *workload_new(const Np__Topology *topology, GError **error);

pid_t workload_pid(const Workload *workload);

/* Lets it run, and returns a descriptor that is readable once it is through. It then lives on, so
 * that its pages can still be found. */
int workload_start(Workload *workload);

/* Once it is through; NULL if it died on the way. */
const WorkloadTruth *workload_truth(Workload *workload);

void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)
