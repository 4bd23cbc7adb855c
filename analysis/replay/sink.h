/* What a replay emits. It is plain data with ids in place of pointers, so that the receiver can
 * run on another thread. Only what passes the filters is emitted. */
#pragma once

#include <stddef.h>

#include "analysis/replay/access.h"
#include "proto/profile.pb-c.h"

/* Accesses travel in batches of at most this many, so that their cache misses overlap. */
#define ACCESS_BATCH 64

/* When a block begins over pages that its allocator has touched, they change owner: one record
 * takes the bytes from the old owner, with a negative count, and one gives them to the new. */
typedef struct {
    uint64_t time_ns;
    uint32_t profile;
    uint32_t owner;
    uint32_t location;
    uint32_t thread;
    double bytes;
    uint16_t page_node;
    bool unpinned;
    bool changes_owner; /* the toucher was credited with these bytes before */
    uint32_t regions;   /* the RegionSet that the thread was in; 0 for none */
    /* The stretch of the block that holds the pages. Under an interleaving policy it is longer
     * than `bytes`, which are one node's share. */
    int64_t block_offset;
    uint64_t span_bytes;
    uint64_t block_bytes; /* 0 where the pages are no part of one object */
} FirstTouch;

/* Pages that were found on a node, and whose first touch was not seen. */
typedef struct {
    uint32_t owner;
    uint16_t node;
    double bytes;
} FoundPages;

typedef struct {
    uint64_t time_ns;
    double pages;
    bool by_balancer;
} MigratedPages;

typedef struct {
    Np__Loss__What what;
    double count;
} LostRecords;

/* A thread has left a region that the program marked. */
typedef struct {
    uint32_t region;
    uint32_t thread;
    uint64_t begin_ns;
    uint64_t end_ns;
    bool is_unfinished; /* its end was never marked, so the times mean nothing */
} RegionExit;

/* CPU time as the kernel accounts for it. */
typedef struct {
    double user_ns;
    double page_fault_ns;
    double other_kernel_ns;
    double page_faults;
} CpuTime;

/* Everything that is rarer than an access. */
typedef struct {
    enum {
        EVENT_FIRST_TOUCH,
        EVENT_FOUND_PAGES,
        EVENT_MIGRATION,
        EVENT_LOSS,
        EVENT_REGION_EXIT,
        EVENT_CPU_TIME,
    } kind;
    union {
        FirstTouch touch;
        FoundPages found;
        MigratedPages migration;
        LostRecords loss;
        RegionExit region_exit;
        CpuTime cpu_time;
    };
} ReplayEvent;

typedef struct {
    void (*accesses)(void *context, const Access *accesses, size_t count);
    void (*event)(void *context, const ReplayEvent *event);
    void *context;
} ReplaySink;
