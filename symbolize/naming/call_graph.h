/* What the order and the targets of a function's calls tell, where a stack or a line does not. */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/machine_code.h"

/* A function's own name: without its scopes, template arguments and the suffixes of clones. For an
 * operator, its symbol. Interned, and "" for NULL. */
const char *function_base_name(const char *function);

bool function_is_constructor(const char *function);

/* Whether the name suggests that the function allocates for its caller. */
bool function_name_allocates(const char *function);

/* Whether it is the C or C++ library's, and frees its first argument. */
bool function_name_frees(const char *function);

/* The one jump by which the function at `entry` ends in `callee` (a base name), or else in a
 * function that does. Appends the addresses of such jumps, the last one first. */
bool call_graph_find_tail_calls(const MachineCode *code, uint64_t entry, const char *callee,
                                GArray *jumps);

typedef struct {
    int rank;  /* from 0 */
    int count; /* 0 for unknown */
} CallRank;

/* Of the allocating calls that these lines make one after the other, which one returns to that
 * address? Inlining and unrolling repeat all of them. */
CallRank call_graph_rank(const MachineCode *code, DebugInfo *info, uint64_t return_address,
                         uint32_t first_line, uint32_t last_line);
