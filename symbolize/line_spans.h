/* Goes from source to code: the addresses of each line of a source file. */
#pragma once

#include "symbolize/dwarf_index.h"

/* A line's own instructions, or those of a call that was inlined at that line. */
typedef struct {
    uint64_t start; /* ELF addresses */
    uint64_t end;
    uint32_t line;
    const char *file; /* the whole path, interned: equal paths have equal pointers */
} LineSpan;

/* Whether `ending` is the path, or its last components. */
bool path_ends_with(const char *path, const char *ending);

/* The LineSpans of all files with that ending, in no order. `index` may be NULL. */
GArray *line_spans_of_file(DwarfIndex *index, const char *ending);
