/* What the eBPF programs write and the daemon reads. It never leaves the daemon's processes.
 *
 * A struct that eBPF functions pass to each other has a tag: Linux 6.1 takes a pointer to a
 * nameless one for the program's context. */
#pragma once

#include "collector/bpf/credentials.h"

#define PROBE_NAME_BYTES 16
#define PROBE_CPU_WORDS 128 /* 8,192 CPUs, the most that a kernel can be built for */
#define PROBE_NODE_WORDS 16 /* 1,024 nodes, likewise */
#define PROBE_REGISTERS 17
#define PROBE_STACK_BYTES 4096
#define PROBE_NODE_UNKNOWN 0xffff

typedef enum {
    PROBE_TOUCHES,    /* RunRecord */
    PROBE_MIGRATIONS, /* RunRecord */
    PROBE_TASK_START, /* TaskRecord */
    PROBE_TASK_EXIT,  /* TaskRecord */
    PROBE_EXEC,       /* TaskRecord */
    PROBE_RENAME,     /* TaskRecord */
    PROBE_EXEC_DONE,  /* CredentialsRecord */
    PROBE_AFFINITY,   /* AffinityRecord */
    PROBE_POLICY,     /* PolicyRecord */
    PROBE_UNMAPPING,  /* RangeRecord */
    PROBE_REMAPPING,  /* RangeRecord */
    PROBE_HEAP_FREE,  /* RangeRecord */
    PROBE_STACK,      /* StackRecord */
    PROBE_REMEMBERED, /* StackRecord */
    PROBE_LOSS,       /* CountRecord */
    PROBE_HEAP_END,   /* HeapEndRecord */
    PROBE_KEEP,       /* KeepRecord; this and the next two go to remembered_mappings.c only */
    PROBE_FORGET,     /* ChangeRecord */
    PROBE_INHERIT,    /* ChangeRecord */
    PROBE_KIND_COUNT
} ProbeKind;

typedef struct {
    __u64 time_ns;
    __u32 pid;
    __u32 tid;
    __u32 kind;
    __u32 cpu;
} ProbeHeader;

/* A run's state is one word, so that the kernel can extend it and the daemon take it, each with
 * one compare-and-swap. The upper half tells a slot's successive runs apart. */
#define RUN_PAGES 0x7fffffffULL
#define RUN_DESCENDING 0x80000000ULL
#define RUN_SERIAL_UNIT 0x100000000ULL
#define RUN_SERIAL (~(RUN_SERIAL_UNIT - 1))

typedef enum {
    RUN_IN_KERNEL = 1 << 0,
    RUN_BY_BALANCER = 1 << 1,
    RUN_ESTIMATED = 1 << 2,
    RUN_INTERLEAVED = 1 << 3, /* by a policy, so the run has no one node */
} RunFlag;

typedef struct RunRecord {
    ProbeHeader header;
    __u64 state;
    __u64 ip;
    __u64 address;   /* of the first page touched, which is the highest in a descending run */
    __u64 stack_top; /* in memset and its like, the address in the caller */
    __u32 epoch;
    __u16 node;
    __u8 page_shift;
    __u8 flags;
} RunRecord;

/* The arrays that one loop can fill side by side and still be merged. */
#define RUN_TOUCH_SLOTS 16
#define RUN_MIGRATION_SLOT RUN_TOUCH_SLOTS
#define RUN_SLOTS (RUN_TOUCH_SLOTS + 1)

/* One CPU's runs that may still grow. */
typedef struct {
    RunRecord slots[RUN_SLOTS];
    __u64 next_victim;
    __u64 system_calls; /* that the tracepoint has seen on this CPU */
    __u64 padding[6];   /* to whole cache lines */
} OpenRuns;

typedef struct {
    ProbeHeader header;
    __u32 parent_pid;
    __u32 parent_tid;
    __u64 stack_pointer;
    __u64 ends_process;
    char name[PROBE_NAME_BYTES];
} TaskRecord;

typedef struct {
    ProbeHeader header;
    SavedCredentials credentials;
} CredentialsRecord;

typedef struct {
    ProbeHeader header;
    __u32 caller_tid;
    __u8 from_outside;
    __u8 is_polled;
    __u16 cpu_count; /* bits past these mean nothing */
    __u64 cpus[PROBE_CPU_WORDS];
} AffinityRecord;

typedef enum {
    POLICY_MOVES_PAGES = 1 << 0,
    POLICY_IS_POLLED = 1 << 1,
} PolicyFlag;

typedef struct {
    ProbeHeader header;
    __u64 address;
    __u64 bytes;
    __u32 mode;
    __u32 flags;
    __u64 nodes[PROBE_NODE_WORDS];
} PolicyRecord;

typedef struct {
    ProbeHeader header;
    __u64 address;
    __u64 bytes;
    __u64 old_address;
    __u64 old_bytes;
} RangeRecord;

/* The numbers of SavedStack.Call. */
typedef enum {
    CALL_MMAP,
    CALL_MREMAP,
    CALL_BRK,
    CALL_SHMAT,
    CALL_MALLOC,
    CALL_FAULT
} AllocatingCall;

typedef struct Allocation {
    __u64 address;
    __u64 bytes;
    __u32 call;
    __u32 protection;
    __u32 map_flags;
    __u32 padding;
} Allocation;

typedef struct {
    ProbeHeader header;
    Allocation allocation;
    __u64 registers[PROBE_REGISTERS];
    __u64 stack_bytes;
    __u8 stack[PROBE_STACK_BYTES];
} StackRecord;

typedef struct {
    ProbeHeader header;
    __u64 count;
} CountRecord;

typedef struct {
    __u64 epoch; /* changes with the process's mappings, affinity and policy, and so ends runs */
    __u64 heap_calls;
    __u64 paid_until_ns; /* limits the rate of the stacks of first touches */
} WatchedProcess;

/* The numbers of HeapFunction.Kind, which a heap probe carries as its cookie. */
typedef enum {
    HEAP_MALLOC,
    HEAP_CALLOC,
    HEAP_REALLOC,
    HEAP_MEMALIGN,
    HEAP_POSIX_MEMALIGN,
    HEAP_FREE,
} HeapCall;

/* From here on, frees may go unseen. */
typedef struct {
    ProbeHeader header;
    __u64 calls_per_s; /* where they cost too much, else 0 */
    __u64 errnum;      /* where they could not be set, else 0 */
} HeapEndRecord;

#define REMEMBERED_MIN_BYTES (1ULL << 20)

/* A process with remembered mappings. Where a change to them cannot be reported, the kernel side
 * deletes this, and what the daemon holds of that generation is void. */
typedef struct {
    __u64 generation;
    __u64 paid_until_ns;   /* limits the rate of saved stacks */
    __u64 forgotten_begin; /* known to hold nothing remembered */
    __u64 forgotten_end;
} RememberedProcess;

typedef struct {
    StackRecord call;
    SavedCredentials credentials;
    __u64 generation;
} KeepRecord;

typedef struct {
    ProbeHeader header;
    __u64 generation; /* a forked child shares its parent's */
    __u64 begin;      /* of the range to forget */
    __u64 end;
    __u64 parent_pid; /* from which to inherit */
} ChangeRecord;
