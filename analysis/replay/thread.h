/* What a replay knows of a thread: its life, and its history of affinity and memory policy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analysis/replay/stalled_loop.h"
#include "proto/profile.pb-c.h"

typedef enum {
    BINDING_UNKNOWN,
    BINDING_PINNED, /* within one node */
    BINDING_SOCKET, /* unpinned, but within one socket */
    BINDING_FREE,
} Binding;

typedef struct {
    uint64_t time_ns;
    const char *cpus;  /* such as "0-3,8" */
    const char *nodes; /* of those CPUs */
    Binding binding;
    const char *cause; /* inherited, call, other-thread, outside, snapshot or poll */
    /* Of the stretches under this affinity in which the thread had to wait for a CPU. */
    double running_ns;
    double waiting_ns;
} AffinityChange;

/* What holds for all threads of a process. The texts are NULL where unknown. */
typedef struct {
    const char *nodes;   /* that its cpuset allows for memory */
    const char *cpus;    /* that it allows */
    const char *cpuset;  /* its folder */
    double locked_bytes; /* the most that it had */
} Confinement;

typedef struct {
    Np__Policy__Mode mode;
    const char *mode_name; /* such as "interleave" */
    const char *nodes;     /* such as "0-1" */
    bool is_range;         /* from mbind, not set_mempolicy */
} ModelPolicy;

typedef struct {
    uint64_t time_ns;
    ModelPolicy policy;
} PolicyChange;

typedef struct Process Process;

typedef struct {
    uint32_t index; /* in RunHistory.threads */
    uint32_t pid;
    uint32_t tid;
    Process *process;
    const Confinement *confinement; /* its process's */
    bool is_selected;
    bool has_ended;
    uint16_t home_cpu; /* in a prediction, where it runs; else any CPU of its affinity */
    uint32_t policy;
    AffinityChange affinity;
    GArray *open_regions; /* NULL until it marks a region */
    const char *name;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t stack_pointer;
    uint32_t place_in_process;
    GArray *affinities; /* AffinityChange */
    GArray *policies;   /* PolicyChange */
    uint64_t samples;
    uint64_t touched_bytes;
    StallHistory stalls;
} Thread;
