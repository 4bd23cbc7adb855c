/* Which of a function's variables holds a block at one of its instructions, by the locations and
 * the types that DWARF gives them. */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/naming/lvalue.h"
#include "symbolize/naming/pointer_flow.h"

typedef struct Holders Holders;

/* The variables of `frame` that are in scope at the call. `outermost` is the frame that all others
 * of that call were inlined into. Borrows both. */
Holders *holders_new(const SourceFrame *frame, const SourceFrame *outermost, uint64_t call_address);

/* Appends an Lvalue for each variable, member or element that has the block in that state. */
void holders_find(const Holders *holders, const FlowState *state, GArray *places);

void holders_free(Holders *holders);

/* The global that has the block in that state, or no place. */
Lvalue holders_find_global(DebugInfo *info, const FlowState *state);
