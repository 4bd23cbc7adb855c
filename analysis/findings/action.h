/* What can be done about a finding, in a form that a program can act on. */
#pragma once

#include <stdbool.h>

typedef enum {
    ACTION_PARTITION,  /* put each part of a block on the node whose threads use it */
    ACTION_INTERLEAVE, /* over `nodes` */
    ACTION_BIND,       /* to `nodes`, which is one node */
    ACTION_REPLICATE,  /* a copy on each of `nodes`; only the program's author can do that */
    ACTION_HUGE_PAGES,
    ACTION_SMALL_PAGES,
    ACTION_KEEP_FREED, /* have the allocator keep freed memory */
    ACTION_PIN_THREADS,
    ACTION_PAD,                /* give each thread's data a cache line of its own */
    ACTION_PRIVATIZE,          /* let each thread update a copy of its own */
    ACTION_PREFER_HBM,         /* `nodes` are the HBM nodes beside the users */
    ACTION_DROP_POLICY,        /* leave the placement to the first touch */
    ACTION_RUN_ON_NODE,        /* run all threads on `nodes`, which is one node */
    ACTION_REUSE_BLOCK,        /* allocate once, and keep the block */
    ACTION_PLACE_BY_USERS,     /* each thread allocates or places what it uses */
    ACTION_FRESH_PAGES,        /* have the allocator map new pages for each large block */
    ACTION_WIDEN_AFFINITY,     /* let the threads run on the idle CPUs too */
    ACTION_REREAD_FILE,        /* drop a file from the page cache, and read it again from `nodes` */
    ACTION_DROP_PREFAULT,      /* leave out MAP_POPULATE, or lock pages only as they are touched */
    ACTION_ALLOW_NODE,         /* add `nodes` to the cpuset */
    ACTION_RESERVE_HUGE_PAGES, /* in the hugetlb pool of `nodes` */
    ACTION_MAKE_ROOM,          /* on `nodes` */
    ACTION_KIND_COUNT
} ActionKind;

typedef struct {
    ActionKind kind;
    bool is_for_whole_run; /* else it is for every site of its finding */
    char *nodes;           /* such as "0,1", or NULL where the kind has none */
} Action;

/* Such as "huge-pages". */
const char *action_kind_name(ActionKind kind);
