/* Code that is in no file. Each process gets a module for it, whose names come from its perf map.
 */
#pragma once

#include "symbolize/module_set.h"

typedef struct JitCode JitCode;

/* With `live` the processes run on this machine, and their maps are read. */
JitCode *jit_code_new(ModuleSet *modules, Sequencer *out, bool live);

/* Says that the pid stands for another program from that time. */
void jit_code_restart(JitCode *code, uint32_t pid, uint64_t time_ns);

/* Where the id of the address's location is kept. The caller sets it where it is 0, and announces
 * the location as one of `module`. */
uint32_t *jit_code_location(JitCode *code, uint32_t pid, uint64_t time_ns, uint64_t address,
                            const Module **module);

/* Adds the symbols that the maps give by now to `out`. It reads them only now and then. */
void jit_code_collect(JitCode *code, bool is_last);

void jit_code_free(JitCode *code);
