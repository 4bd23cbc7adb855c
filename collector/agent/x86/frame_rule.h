/* Reads from a module's .eh_frame how to get from a frame to its caller's.
 *
 * The usual unwinders will not do inside malloc: they take locks, allocate or open pipes, and
 * loading one can change which of them handles the program's exceptions. */
#pragma once

#include <stdint.h>

typedef enum {
    CFA_NONE,      /* the frame cannot be unwound */
    CFA_OUTERMOST, /* it says that it has no caller */
    CFA_RSP,       /* the canonical frame address is rsp + cfa_offset */
    CFA_RBP,       /* ... rbp + cfa_offset */
    CFA_BELOW_RBP, /* ... stored at rbp + cfa_offset, in a frame that realigns the stack */
} CfaRule;

typedef enum {
    RBP_UNCHANGED,
    RBP_AT_CFA, /* the caller's is stored at the canonical frame address + rbp_offset */
    RBP_AT_RBP, /* ... at rbp + rbp_offset */
    RBP_LOST,
} RbpRule;

typedef struct {
    int32_t cfa_offset;
    int16_t rbp_offset;
    uint8_t cfa;
    uint8_t rbp;
} FrameRule;

/* `eh_frame_header` is the PT_GNU_EH_FRAME segment of the module that holds the instruction. */
FrameRule frame_rule_find(const uint8_t *eh_frame_header, uintptr_t instruction);
