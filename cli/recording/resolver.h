/* The stage that gives records their names: locations, stacks, modules, symbols and variables. */
#pragma once

#include "proto/sequencer.h"
#include "symbolize/module.h"

typedef struct Resolver Resolver;

/* With `live`, the processes run on this machine, and their files are opened through /proc. */
Resolver *resolver_new(Sequencer *out, bool live);

/* Takes raw records, from the daemon or an import, and adds them to `out` with what they need. */
RecordSink resolver_sink(Resolver *resolver);

/* The id of the agent's stack of return addresses, innermost first. The sink must have seen the
 * process's mappings up to that time. */
uint32_t resolver_stack(Resolver *resolver, uint32_t pid, uint64_t time_ns, const char *allocator,
                        const uint64_t *return_addresses, size_t depth);

/* The steps of that, for a stack that also has lines of a script. */
uint32_t resolver_locate(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t ip);
uint32_t resolver_stack_of_locations(Resolver *resolver, const char *allocator, uint32_t *locations,
                                     size_t count, bool *is_new);

/* A script is a module whose addresses and symbols the caller makes up. */
const Module *resolver_add_script(Resolver *resolver, const char *path, ModuleRole role);
uint32_t resolver_locate_in_script(Resolver *resolver, const Module *script, uint64_t address,
                                   const Np__Frame *frame);

uint32_t resolver_name(Resolver *resolver, const char *text);

/* The module whose image holds the address, or NULL. */
const Module *resolver_module(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t address);

bool resolver_is_in_agent(const Resolver *resolver, uint32_t location);

/* Holds on to a running process's root, so that its files can be read after it has gone. */
void resolver_keep_root(Resolver *resolver, uint32_t pid);

/* Says that all records up to the watermark are done with, which frees the history before them. */
void resolver_forget(Resolver *resolver, uint64_t watermark_ns);

/* Adds the symbols that are ready to `out`; with `wait`, all of them. */
void resolver_collect(Resolver *resolver, bool wait);

void resolver_free(Resolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)
