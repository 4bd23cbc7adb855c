/* An x86-64 instruction, cut down to what decides addresses: its access, result and branch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/records.h"

#define INSTRUCTION_MAX_BYTES 15

/* Indexes into a sample's registers, in perf's order. */
typedef enum {
    REGISTER_AX,
    REGISTER_BX,
    REGISTER_CX,
    REGISTER_DX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_BP,
    REGISTER_SP,
    REGISTER_IP,
    REGISTER_FLAGS,
    REGISTER_R8,
    REGISTER_NONE = REGISTER_R8 + 8,
} Register;

#define REGISTER_BIT(index) (UINT32_C(1) << (index))

typedef enum {
    FLOW_NEXT,
    FLOW_BRANCH, /* to the target if its condition holds */
    FLOW_JUMP,
    FLOW_CALL, /* the next instruction follows, but not directly */
    FLOW_STOP, /* a return, an indirect jump or a trap */
} Flow;

#define CONDITION_UNKNOWN 16 /* 0 to 15 are the condition codes of jcc */

/* What goes into `destination`. Every other register that an instruction writes is lost. */
typedef enum {
    COMPUTE_UNKNOWN,
    COMPUTE_COPY,
    COMPUTE_SIGN_EXTEND,
    COMPUTE_ADDRESS,
    COMPUTE_ADD,
    COMPUTE_SUBTRACT,
    COMPUTE_MULTIPLY,
    COMPUTE_AND,
    COMPUTE_OR,
    COMPUTE_XOR,
    COMPUTE_SHIFT_LEFT,
    COMPUTE_SHIFT_RIGHT,
    COMPUTE_SHIFT_SIGNED,
    COMPUTE_COMPARE, /* these two set only the flags */
    COMPUTE_TEST,
} Computation;

typedef enum { INPUT_NONE, INPUT_REGISTER, INPUT_CONSTANT, INPUT_MEMORY } InputKind;

typedef struct {
    uint8_t kind;
    uint8_t index; /* of a register */
    uint8_t bits;
} Input;

typedef struct {
    int64_t displacement; /* the whole address where it is relative to the instruction */
    uint8_t base;
    uint8_t index;
    uint8_t scale;
    bool narrow : 1; /* computed in 32 bits */
    bool thread_local : 1;
    bool vector_index : 1;
} MemoryOperand;

typedef struct {
    uint64_t address;
    uint64_t constant; /* of an INPUT_CONSTANT, or the target of a branch or a jump */
    MemoryOperand memory;
    uint32_t written; /* REGISTER_BITs */
    Input inputs[2];
    uint8_t length;
    uint8_t flow;
    uint8_t condition;
    uint8_t operation;
    uint8_t computation;
    uint8_t destination;
    uint8_t bits;           /* of the computation */
    uint8_t string_bytes;   /* the element of movs, stos and the like; else 0 */
    bool string_source : 1; /* it reads at rsi */
    bool string_target : 1; /* it makes `operation` at rdi */
    bool repeated : 1;
    bool locked : 1;
    bool quick : 1;  /* plain arithmetic or a move, of a few cycles at most */
    bool opaque : 1; /* it accesses memory at an address that registers do not tell */
} X86Instruction;

/* Fills in only the address, length, flow, condition and target, which is much quicker. */
bool instruction_outline(const uint8_t *code, size_t size, uint64_t address, X86Instruction *out);

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address, X86Instruction *out);

/* The REGISTER_BITs that its address is made of. */
static inline uint32_t instruction_address_registers(const X86Instruction *instruction)
{
    return (REGISTER_BIT(instruction->memory.base) | REGISTER_BIT(instruction->memory.index)) &
           ~REGISTER_BIT(REGISTER_NONE);
}
