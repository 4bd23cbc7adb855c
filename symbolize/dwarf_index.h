/* Source positions from DWARF. Each compilation unit is indexed when it is first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/binary.h"
#include "symbolize/dwarf_package.h"

typedef struct {
    char *name; /* demangled; NULL for unknown, as is the file */
    char *file;
    uint32_t line;
    uint32_t function_line;
    uint32_t column;
    Dwarf_Die scope; /* the function, inlined call or variable; its `addr` is NULL for unknown */
} SourceFrame;

/* An array of SourceFrame that owns their strings. */
GArray *source_frames_new(void);

typedef struct DwarfIndex DwarfIndex;

/* Borrows both. The package may be NULL. */
DwarfIndex *dwarf_index_new(Dwarf *dwarf, DwarfPackage *package);

/* Appends the inline chain, innermost first. `symbol` is the ELF symbol that holds the address, or
 * NULL. */
void dwarf_index_frames(DwarfIndex *index, uint64_t address, const char *symbol, GArray *frames);

/* Only the file and the line of the innermost frame. */
SourceFrame dwarf_index_line(DwarfIndex *index, uint64_t address);

/* The declaration of the variable at that address or TLS offset. In a very large program it gives
 * up rather than read everything. */
bool dwarf_index_variable(DwarfIndex *index, uint64_t address, bool per_thread,
                          SourceFrame *declaration);

/* The entry that has a compilation unit's line table. False for a number past the last unit. */
bool dwarf_index_unit_lines(DwarfIndex *index, size_t number, Dwarf_Die *lines);

/* The root of that unit's other entries, which may be in another file. */
Dwarf_Die dwarf_index_unit_entries(DwarfIndex *index, size_t number);

/* The name of a .dwo file that was needed and not found, or NULL. */
const char *dwarf_index_missing_unit(const DwarfIndex *index);

void dwarf_index_free(DwarfIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfIndex, dwarf_index_free)
