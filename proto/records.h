/* The frequent records, as plain structs. Profiles store the enums' numbers, so none changes. */
#pragma once

#include <stdint.h>

#define NODE_UNKNOWN UINT16_MAX
#define CPU_UNKNOWN UINT16_MAX

typedef enum {
    OPERATION_NONE = 0, /* no data address: the thread was computing, or it could not be told */
    OPERATION_LOAD = 1,
    OPERATION_STORE = 2, /* read-modify-write too */
} Operation;

typedef enum {
    LEVEL_UNKNOWN = 0,
    LEVEL_L1 = 1,
    LEVEL_FILL_BUFFER = 2,
    LEVEL_L2 = 3,
    LEVEL_L3 = 4,
    LEVEL_MEMORY = 5,
    LEVEL_OTHER_CACHE = 6,
    LEVEL_COUNT
} Level;

typedef enum {
    SAMPLE_HITM = 1 << 0,
    SAMPLE_TLB_MISS = 1 << 1,
    SAMPLE_LOCKED = 1 << 2,
    SAMPLE_IN_KERNEL = 1 << 3,     /* the kernel made the access for the thread; ip is 0 */
    SAMPLE_SHORT_LIVED = 1 << 4,   /* its small block was gone before its site could be read */
    SAMPLE_MISSED_L1 = 1 << 5,     /* all that some hardware tells where level is unknown */
    SAMPLE_REMOTE_SOURCE = 1 << 6, /* the hardware says that another node supplied the data */
    SAMPLE_BASE_ONLY = 1 << 7,     /* address names the array but not the element or its page */
    SAMPLE_SPINNING = 1 << 8,      /* the timer found the thread at the pause of a spin loop */
    SAMPLE_AFTER_FAULT = 1 << 9,   /* the timer found it about to repeat an access that faulted */
    SAMPLE_CLOCK_ONLY = 1 << 10,   /* of the timer beside a hardware sampler; period is in ns */
    SAMPLE_ALSO_LOADS = 1 << 11,   /* a store of IBS that read first, and has that load's latency */
} SampleFlag;

typedef struct {
    uint64_t time_ns; /* first in every record, which is what orders them */
    uint64_t ip;      /* of the instruction that made the access, where there is one */
    uint64_t address;
    uint64_t physical_address; /* has no column, so it never leaves the process */
    uint64_t period; /* what the sample stands for: ns, or events scaled for multiplexing */
    uint32_t pid;
    uint32_t tid;
    uint32_t location;          /* of ip; the client fills it in */
    uint32_t small_block_stack; /* who allocated the small block at address; the client again */
    uint32_t latency_cycles;
    uint16_t cpu;
    uint16_t node; /* of the page at that time */
    uint16_t flags;
    uint8_t operation;
    uint8_t level;
    uint8_t page_shift; /* 0 for unknown */
    uint8_t event;      /* index into Sampling.events */
} Sample;

typedef enum {
    TOUCH_APPROXIMATE = 1 << 0, /* a page fault, which may have been only a read */
    TOUCH_IN_KERNEL = 1 << 1,   /* by a system call such as read(2), made at ip */
    TOUCH_ESTIMATED = 1 << 2,   /* the fault allocated the page, and may not have mapped it */
    TOUCH_INTERLEAVED = 1 << 3, /* over the nodes of its policy; node is unknown */
} TouchFlag;

/* The code of the note that a recording with TOUCH_ESTIMATED has. */
#define NOTE_ESTIMATED_TOUCHES "estimated-first-touches"

/* The note of a profile whose threads had their affinity and policy polled for some of the time. */
#define NOTE_POLLED_PINNING "polled-pinning"

/* Adjacent pages that one instruction of one thread brought into being on one node. */
typedef struct {
    uint64_t time_ns; /* of the first of them */
    uint64_t ip;
    uint64_t address;
    uint64_t bytes;
    uint64_t stack_top; /* the word at the stack pointer, or 0; on the socket only */
    uint32_t pid;
    uint32_t tid;
    uint32_t location; /* of ip or, within memset and its like, of the call; the client sets it */
    uint32_t stack;    /* of ip and its callers, for some touches only; the client again */
    uint32_t repeats;  /* how many others like it were left out, and count with it */
    uint16_t cpu;
    uint16_t node;
    uint8_t page_shift;
    uint8_t flags;
} Touch;

/* Blocks of different kinds nest: a named object in a heap block in an arena. */
typedef enum {
    BLOCK_HEAP = 0,
    BLOCK_MAPPING = 1, /* from the program's own mmap, mremap or shmat */
    BLOCK_ARENA = 2,   /* an allocator's pool, which is not the array of whoever grew it */
    BLOCK_NAMED = 3,   /* label is a Name */
    BLOCK_STACK = 4,   /* of thread tid */
    BLOCK_TLS = 5,     /* of thread tid; label is the Module, or 0 for the thread's whole area */
    BLOCK_KIND_COUNT
} BlockKind;

typedef enum {
    BLOCK_END = 1 << 0,        /* ends the block of this kind that starts at address */
    BLOCK_REMEMBERED = 1 << 1, /* allocated before the recording */
    BLOCK_POPULATED = 1 << 2,  /* mapped with MAP_POPULATE */
} BlockFlag;

/* A beginning is timed after the allocating call and an end before the freeing one, so that two
 * owners of one address never overlap. */
typedef struct {
    uint64_t time_ns;
    uint64_t address;
    uint64_t bytes;
    uint32_t pid;
    uint32_t tid;
    uint32_t stack;
    uint32_t label;
    uint32_t repeats; /* as in a Touch */
    uint8_t kind;
    uint8_t flags;
} Block;

/* Resident pages seen on a node, whoever touched them. */
typedef struct {
    uint64_t time_ns;
    uint64_t address;
    uint64_t bytes;
    uint32_t pid;
    uint16_t node;
    uint8_t page_shift; /* 0 for unknown */
} PageRun;

/* A thread enters or leaves a region that the program named. */
typedef struct {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    uint32_t name;
    uint8_t is_end;
} Mark;
