/* All that a binary and its debug file say about an address. For one thread. */
#pragma once

#include "symbolize/debuginfod.h"
#include "symbolize/dwarf_index.h"
#include "symbolize/symbol_table.h"

typedef struct DebugInfo DebugInfo;

/* Without `with_lines` it reads only the symbol table, which for the C library saves inflating
 * ten megabytes of DWARF. Borrows the binary. */
DebugInfo *debug_info_new(const Binary *binary, bool with_lines);

/* Likewise, and downloads a debug file that is not on this machine. The servers may be NULL. */
DebugInfo *debug_info_fetch(const Binary *binary, bool with_lines, Debuginfod *servers);

/* What could not be read so far and what to do about it, for g_free(); or NULL. */
char *debug_info_problem(const DebugInfo *info);

/* Whether the file changed before it was read, so that there are no answers or fewer. */
bool debug_info_was_overwritten(const DebugInfo *info);

/* Only the file and the line. The caller frees the string. */
SourceFrame debug_info_line(DebugInfo *info, uint64_t address);

/* The inline chain at an ELF address as SourceFrames, innermost first. Empty for unknown. */
GArray *debug_info_frames(DebugInfo *info, uint64_t address);

SymbolTable *debug_info_symbols(DebugInfo *info);

/* NULL where there is no DWARF. */
DwarfIndex *debug_info_dwarf(DebugInfo *info);

/* The name and the declaration of a variable. The caller frees the strings. */
SourceFrame debug_info_variable(DebugInfo *info, const ElfSymbol *symbol, bool per_thread);

void debug_info_free(DebugInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugInfo, debug_info_free)
