/* Makes the stack of an allocation under Python: each line of a script is a location in a module
 * that stands for its file. */
#pragma once

#include "cli/recording/agent/logged_process.h"
#include "cli/recording/resolver.h"

typedef struct ScriptStacks ScriptStacks;

ScriptStacks *script_stacks_new(Resolver *resolver, Sequencer *out);

/* The id of the stack of a site that has script frames, or 0 where its native stack is better. */
uint32_t script_stacks_resolve(ScriptStacks *stacks, const LoggedProcess *process,
                               const LoggedSite *site, const char *allocator);

void script_stacks_free(ScriptStacks *stacks);
