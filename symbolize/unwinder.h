/* Walks a saved x86-64 stack by each module's call frame information. For one thread. */
#pragma once

#include "proto/profile.pb-c.h"
#include "symbolize/image_map.h"

#define UNWIND_MAX_FRAMES 48

typedef struct {
    uint64_t return_address; /* for the innermost frame, where the thread goes on */
    const Module *module;    /* NULL for none */
    const char *symbol;      /* mangled, from the module's own table; "" for none */
} StackFrame;

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(ImageMap *images);

/* Unwinds a SavedStack event, innermost first, as far as its bytes reach. Returns the depth. */
size_t unwinder_walk(Unwinder *unwinder, const Np__Event *event,
                     StackFrame frames[UNWIND_MAX_FRAMES]);

/* Where the thread was when its stack was saved, or 0. */
uint64_t saved_stack_ip(const Np__SavedStack *saved);

/* Whether the instruction is in a routine such as memset, which works for its caller, at a point
 * where the word on top of the stack is the return address. */
bool unwinder_is_in_helper(Unwinder *unwinder, const Image *image, uint64_t ip);

/* Whether a walk needs .debug_frame to get past that instruction. Says so once for each module. */
bool unwinder_newly_needs_debug_frame(Unwinder *unwinder, const Image *image, uint64_t ip);

void unwinder_free(Unwinder *unwinder);
