/* Follows a pointer through the machine code of the function that received it from a call. This
 * needs neither source nor debug information. */
#pragma once

#include "symbolize/machine_code.h"

/* An unknown quantity, which has a number, plus an offset. */
typedef struct {
    uint32_t origin;
    bool is_inexact; /* something unknown was added as well */
    int64_t offset;
} FlowValue;

enum {
    ORIGIN_ZERO,  /* the offset is an ELF address */
    ORIGIN_BLOCK, /* the pointer that is being followed */
    ORIGIN_ENTRY, /* plus a register's number: what it held when the function began */
};

typedef struct {
    FlowValue address;
    FlowValue value;
} FlowCell;

#define FLOW_MAX_CELLS 64

/* What is known before one instruction, on one path to it. */
typedef struct {
    uint64_t address;
    unsigned steps; /* since the call */
    FlowValue registers[REGISTER_COUNT];
    FlowCell cells[FLOW_MAX_CELLS]; /* oldest first */
    size_t cell_count;
    bool has_tested_block; /* the flags say whether it is null */
} FlowState;

typedef enum {
    FLOW_UNKNOWN,
    FLOW_FREED,       /* on every path */
    FLOW_IN_ARGUMENT, /* in memory that the caller passed */
    FLOW_IN_RESULT,   /* in memory that the result points to */
    FLOW_RESULT,
} FlowKind;

/* How a block leaves a function, and so how it arrives in the caller. */
typedef struct {
    FlowKind kind;
    int argument;   /* for FLOW_IN_ARGUMENT: its place among those in integer registers, */
    int64_t offset; /* and where in that memory the block is, or what leads to it */
} FlowRoute;

typedef void FlowVisitFn(void *context, const FlowState *state);

/* Shows `visit`, which may be NULL, the states after the call that returns to that address. */
FlowRoute pointer_flow_follow(const MachineCode *code, const ElfSymbol *function,
                              uint64_t return_address, FlowRoute arrival, FlowVisitFn *visit,
                              void *context);

/* False where nothing is known of that memory. */
bool flow_state_load(const FlowState *state, FlowValue address, FlowValue *value);

/* Whether it is the block's own address, and not one further in. */
bool flow_value_is_block(FlowValue value);
