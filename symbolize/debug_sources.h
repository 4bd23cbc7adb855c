/* Opens whatever holds a binary's symbols and DWARF: the binary, its debug file, MiniDebugInfo, a
 * DWARF package, and the file that dwz has moved shared entries to. For one thread. */
#pragma once

#include "symbolize/debuginfod.h"
#include "symbolize/dwarf_index.h"
#include "symbolize/symbol_table.h"

typedef struct DebugSources DebugSources;

/* Borrows both. Nothing is downloaded where `servers` is NULL. */
DebugSources *debug_sources_open(const Binary *binary, Debuginfod *servers);

/* The caller frees these before the sources. Ask for the index once; it is NULL without DWARF. */
SymbolTable *debug_sources_read_symbols(DebugSources *sources);
DwarfIndex *debug_sources_read_index(DebugSources *sources);

/* Whether the file that is read from was written over. */
bool debug_sources_changed(const DebugSources *sources);

/* The first thing that could not be read, and what to do about it; or NULL. */
const char *debug_sources_problem(const DebugSources *sources);

void debug_sources_free(DebugSources *sources);
