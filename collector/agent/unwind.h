/* Walks the calling thread's stack, and takes a fingerprint by which to know that stack again. */
#pragma once

#include "collector/agent/layout.h"
#include "collector/agent/system.h"

/* A hook's own frame: its caller's rbp, then the return address. */
typedef const uintptr_t *Frame;
#define THIS_FRAME() ((Frame)__builtin_frame_address(0))

#define MAX_FINGERPRINT_WORDS (2 * AGENT_MAX_DEPTH)

/* The stack words that a walk read, in the order of reading. If all of them still hold the same
 * values, a new walk would give the same result. Comparing them in order is safe: as long as the
 * earlier ones match, the next lies where a new walk would read too. */
typedef struct {
    uint32_t count;
    struct __attribute__((packed, aligned(4))) {
        uint32_t index; /* in words from the frame */
        uintptr_t value;
    } words[MAX_FINGERPRINT_WORDS];
} StackFingerprint;

typedef struct {
    unsigned depth;
    uintptr_t return_addresses[AGENT_MAX_DEPTH];
    uint64_t hashes[AGENT_MAX_DEPTH]; /* of the frames up to each, and of their modules' paths */
} CallStack;

typedef struct {
    uintptr_t low;
    uintptr_t high;
} StackBounds;

void unwind_start(void);

/* Outside the bounds, as on a coroutine's stack, it asks the kernel before it reads a page. */
void unwind(Frame frame, StackBounds bounds, CallStack *stack, StackFingerprint *fingerprint);

/* Whether the word at the address can be read. It asks the kernel. */
bool unwind_is_readable(uintptr_t address);

/* Call it when a module has been unloaded. */
void unwind_forget_rules(void);

ALWAYS_INLINE bool fingerprint_matches(const StackFingerprint *fingerprint, Frame frame)
{
    for (uint32_t i = 0; i < fingerprint->count; i++)
        if (frame[fingerprint->words[i].index] != fingerprint->words[i].value)
            return false;
    return true;
}
