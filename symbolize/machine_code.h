/* A module's instructions, cut down to how they move pointers and where they lead. */
#pragma once

#include "symbolize/symbol_table.h"

/* Registers go by their DWARF numbers. The upper half of a vector register has a number of its own,
 * so that two pointers in one can be told apart. */
#define REGISTER_COUNT 64
#define NO_REGISTER 0xff

typedef enum {
    MOVE_NONE,
    MOVE_COPY,    /* to = base */
    MOVE_ADDRESS, /* to = base + offset */
    MOVE_LOAD,    /* to = what is at base + offset */
    MOVE_STORE,   /* what is at base + offset = from */
} MoveKind;

/* Of one pointer's width. Without a base, the offset is an ELF address. */
typedef struct {
    MoveKind kind;
    uint8_t to;
    uint8_t from; /* NO_REGISTER for any other value */
    uint8_t base;
    bool is_indexed; /* the address has another, unknown term */
    int64_t offset;
} Move;

typedef enum {
    LEADS_ON,
    LEADS_TO_CALL,
    LEADS_TO_BRANCH, /* on, or to the target */
    LEADS_TO_JUMP,
    LEADS_TO_RETURN,
    LEADS_NOWHERE, /* a trap, or a call that reports an error and does not come back */
} Lead;

typedef enum { IF_OTHER, IF_ZERO, IF_NOT_ZERO } Condition;

typedef struct {
    uint64_t address;
    uint64_t next;
    uint64_t target; /* 0 where it is computed, or in another module */
    const char
        *callee; /* the function that it calls or jumps to, demangled and interned; or NULL */
    Lead lead;
    Condition condition; /* under which a branch is taken */
    bool sets_flags;
    uint8_t tested;     /* the register that it compares with zero, or NO_REGISTER */
    Move moves[2];      /* both read before either writes */
    uint64_t clobbered; /* a bit for each register that it writes, by a move or otherwise */
} MachineOp;

typedef struct {
    uint8_t result;
    uint8_t stack;
    uint8_t return_address_bytes; /* that a call puts on the stack */
    uint8_t arguments[6];
} CallingConvention;

extern const CallingConvention calling_convention;

/* The first or the second instruction that may come next, or 0 for none. */
uint64_t machine_op_successor(const MachineOp *operation, int number);

/* For one thread. */
typedef struct MachineCode MachineCode;

/* Borrows both. */
MachineCode *machine_code_new(const Binary *binary, const SymbolTable *symbols);

bool machine_code_decode(const MachineCode *code, uint64_t address, MachineOp *operation);

/* The call of a known function that returns to that address. */
bool machine_code_call_before(const MachineCode *code, uint64_t return_address, MachineOp *call);

/* The bounds of the function that holds the address, also in a stripped file. */
bool machine_code_function(const MachineCode *code, uint64_t address, ElfSymbol *function);

void machine_code_free(MachineCode *code);
