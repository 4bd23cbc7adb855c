/* Looks up symbols and variables on a thread of its own, so that reading DWARF stalls nothing. */
#pragma once

#include "proto/sequencer.h"
#include "symbolize/module.h"

typedef struct Symbolizer Symbolizer;

/* The thread starts with the first request. Modules must have a binary, and outlive this. */
Symbolizer *symbolizer_new(void);

void symbolizer_want_symbol(Symbolizer *symbolizer, const Module *module, uint32_t location,
                            uint64_t address);

/* Asks for the variables in a range of ELF addresses or TLS offsets. Each is answered once. */
void symbolizer_want_variables(Symbolizer *symbolizer, const Module *module, bool per_thread,
                               uint64_t address, uint64_t bytes);

typedef struct {
    const Module *module; /* NULL for none, or for one without a binary */
    uint64_t address;
} StackCall;

/* Asks for the Trail of a stack, whose calls are innermost first. */
void symbolizer_want_trail(Symbolizer *symbolizer, uint32_t stack, const char *allocator,
                           const StackCall *calls, size_t depth);

/* Hands the requests so far to the thread, and adds the answers that are ready to `out`; with
 * `wait`, all of them. */
void symbolizer_collect(Symbolizer *symbolizer, bool wait, Sequencer *out);

void symbolizer_free(Symbolizer *symbolizer);
