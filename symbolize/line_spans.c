#include "symbolize/line_spans.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/dwarf_names.h"

typedef struct {
    GArray *spans;
    GHashTable *by_name; /* the unit's matching files, by libdw's pointers to their names */
    GPtrArray *by_number;
} Search;

bool path_ends_with(const char *path, const char *ending)
{
    if (!path || !g_str_has_suffix(path, ending))
        return false;
    size_t start = strlen(path) - strlen(ending);
    return start == 0 || path[start - 1] == '/';
}

static void add_span(Search *search, LineSpan span)
{
    /* Linkers leave the code that they discard at address 0 or 1. */
    if (span.file && span.start > 1 && span.start < span.end)
        g_array_append_val(search->spans, span);
}

static bool find_files(Search *search, Dwarf_Die *unit, const char *ending)
{
    g_hash_table_remove_all(search->by_name);
    g_ptr_array_set_size(search->by_number, 0);
    const char *slash = strrchr(ending, '/');
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        g_autofree char *path =
            path_ends_with(name, slash ? slash + 1 : ending) ? die_unit_path(unit, name) : NULL;
        void *file = path_ends_with(path, ending) ? (void *)g_intern_string(path) : NULL;
        g_ptr_array_add(search->by_number, file);
        if (file)
            g_hash_table_insert(search->by_name, (void *)name, file);
    }
    return g_hash_table_size(search->by_name) > 0;
}

static void add_rows(Search *search, Dwarf_Die *unit)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        LineSpan span = {.file =
                             g_hash_table_lookup(search->by_name, dwarf_linesrc(row, NULL, NULL))};
        bool is_last;
        int line;
        if (span.file && dwarf_lineendsequence(row, &is_last) == 0 && !is_last &&
            dwarf_lineno(row, &line) == 0 && dwarf_lineaddr(row, &span.start) == 0 &&
            dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &span.end) == 0) {
            span.line = (uint32_t)line;
            add_span(search, span);
        }
    }
}

static void add_inlined_call(Search *search, Dwarf_Die *call)
{
    uint32_t number = die_number(call, DW_AT_call_file);
    if (number >= search->by_number->len || !search->by_number->pdata[number])
        return;
    LineSpan span = {.line = die_number(call, DW_AT_call_line),
                     .file = search->by_number->pdata[number]};
    Dwarf_Addr base;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(call, next, &base, &span.start, &span.end)) > 0;)
        add_span(search, span);
}

static void add_inlined_calls(Search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DIE_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            add_inlined_call(search, &die);
        add_inlined_calls(search, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

GArray *line_spans_of_file(DwarfIndex *index, const char *ending)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) by_number = g_ptr_array_new();
    Search search = {g_array_new(FALSE, FALSE, sizeof(LineSpan)), by_name, by_number};
    Dwarf_Die lines;
    for (size_t unit = 0; index && dwarf_index_unit_lines(index, unit, &lines); unit++) {
        if (!find_files(&search, &lines, ending))
            continue;
        add_rows(&search, &lines);
        Dwarf_Die entries = dwarf_index_unit_entries(index, unit);
        add_inlined_calls(&search, &entries, 0);
    }
    return search.spans;
}
