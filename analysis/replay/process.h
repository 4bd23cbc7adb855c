/* What a replay knows of a process's memory at the present time. */
#pragma once

#include "analysis/replay/range_map.h"
#include "analysis/replay/thread.h"
#include "base/table.h"
#include "proto/records.h"

typedef enum {
    PAGE_UNPINNED = 1 << 0,
    PAGE_INTERLEAVED = 1 << 1, /* over several nodes; in a prediction, by the address */
    PAGE_MOVED = 1 << 2,       /* by mbind, so that its first touch no longer explains its place */
} PageFlag;

typedef struct {
    RangeMap touched;  /* PageHistory */
    RangeMap seen;     /* PageHistory with node and page_shift only, newer than `touched` */
    RangeMap policies; /* Extent.id */
} Pages;

/* Shared memory, whose maps go by offset. */
typedef struct {
    uint32_t serial;
    Pages pages;
    RangeMap owners;
} SharedObject;

/* The first BLOCK_KIND_COUNT layers hold the blocks of each kind. Extent.id is the owner. */
enum {
    LAYER_MODULES = BLOCK_KIND_COUNT, /* Extent.id is the module, and origin its bias */
    LAYER_BACKING,                    /* what the kernel says is mapped */
    LAYER_SHARED, /* Extent.id is the object, and origin the address of its offset 0 */
    LAYER_COUNT
};

struct Process {
    uint32_t pid;
    uint32_t serial;    /* of its address space; shared objects draw from the same series */
    GPtrArray *threads; /* those that have not been seen to end */
    Thread *leader;
    size_t thread_entries; /* that point to it, ended ones too */
    RangeMap layers[LAYER_COUNT];
    Pages pages;
    Confinement confinement;
    double read_bytes;         /* resident at the last reading */
    Table live_bytes;          /* owner -> double */
    Table resident;            /* node -> double */
    double huge_bytes_touched; /* since its CPU time was last read */
    double unspent_fault_ns;   /* what its last faults could have explained, and did not */
};
