#include "symbolize/dwarf_index.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/demangle.h"
#include "symbolize/dwarf_names.h"
#include "symbolize/range_index.h"

/* Looking for variables stops after this many entries, which take about a second. */
#define VARIABLE_SEARCH_MAX_ENTRIES 5000000
#define PER_THREAD_BIT (UINT64_C(1) << 63)

typedef struct {
    Dwarf_Die lines; /* the skeleton, where the rest is in a .dwo file */
    Dwarf_Die entries;
    GArray *functions; /* ranges whose values index `dies`; NULL until it is indexed */
} Unit;

struct DwarfIndex {
    DwarfPackage *package;
    const char *missing_unit;
    GArray *units;
    GArray *unit_ranges; /* read from the units, since Clang writes no .debug_aranges */
    GArray *dies;
    GHashTable *variables; /* address to index in `dies` */
    guint units_searched;
    uint64_t entries_seen;
};

static void clear_frame(void *element)
{
    SourceFrame *frame = element;
    g_free(frame->name);
    g_free(frame->file);
}

GArray *source_frames_new(void)
{
    GArray *frames = g_array_new(FALSE, TRUE, sizeof(SourceFrame));
    g_array_set_clear_func(frames, clear_frame);
    return frames;
}

static bool add_ranges(GArray *ranges, Dwarf_Die *die, uint64_t value)
{
    guint before = ranges->len;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Linkers leave the code that they discard at address 0 or 1. */
        if (start > 1)
            range_index_add(ranges, start, end, value);
    }
    return ranges->len > before;
}

DwarfIndex *dwarf_index_new(Dwarf *dwarf, DwarfPackage *package)
{
    DwarfIndex *index = g_new0(DwarfIndex, 1);
    index->package = package;
    index->units = g_array_new(FALSE, FALSE, sizeof(Unit));
    index->unit_ranges = range_index_new();
    index->dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    index->variables = g_hash_table_new(NULL, NULL);

    Unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit.lines, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_ranges(index->unit_ranges, &unit.lines, index->units->len);
        g_array_append_val(index->units, unit);
    }
    range_index_sort(index->unit_ranges);
    return index;
}

/* The constant that an operation pushes, which DWARF 5 may keep in a table. */
static bool constant_of(Dwarf_Attribute *location, Dwarf_Op *op, uint64_t *value)
{
    Dwarf_Attribute entry;
    switch (op->atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
        *value = op->number;
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(location, op, &entry) == 0 &&
               dwarf_formaddr(&entry, value) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(location, op, &entry) == 0 &&
               dwarf_formudata(&entry, value) == 0;
    default:
        return false;
    }
}

static bool variable_key(Dwarf_Die *die, uint64_t *key)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        !(dwarf_hasform(&location, DW_FORM_exprloc) || dwarf_hasform(&location, DW_FORM_block1)) ||
        dwarf_getlocation(&location, &ops, &count) != 0 || count == 0 ||
        !constant_of(&location, ops, key))
        return false;
    bool per_thread = count == 2 && (ops[1].atom == DW_OP_form_tls_address ||
                                     ops[1].atom == DW_OP_GNU_push_tls_address);
    *key |= per_thread ? PER_THREAD_BIT : 0;
    return per_thread || count == 1;
}

static void add_variable(DwarfIndex *index, Dwarf_Die *die)
{
    /* A common block lies where its first member does. */
    Dwarf_Die located = *die;
    if (dwarf_tag(die) == DW_TAG_common_block)
        dwarf_child(die, &located);
    uint64_t key;
    if (!variable_key(&located, &key) || g_hash_table_contains(index->variables, (void *)key))
        return;
    g_hash_table_insert(index->variables, (void *)key, GUINT_TO_POINTER(index->dies->len));
    g_array_append_val(index->dies, *die);
}

/* Functions nest in anything: OpenMP bodies in blocks, lambdas in classes in functions. */
static void index_children(DwarfIndex *index, Unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DIE_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        index->entries_seen++;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable || tag == DW_TAG_common_block) {
            add_variable(index, &die);
            continue;
        }
        if (tag == DW_TAG_subprogram && add_ranges(unit->functions, &die, index->dies->len))
            g_array_append_val(index->dies, die);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            index_children(index, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Without its split unit, a skeleton still has the lines. */
static Dwarf_Die entries_of(DwarfIndex *index, Dwarf_Die *lines)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(lines->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *lines;
    if (split.addr || dwarf_package_find(index->package, lines, &split))
        return split;
    Dwarf_Attribute name;
    if (dwarf_attr(lines, DW_AT_dwo_name, &name) || dwarf_attr(lines, DW_AT_GNU_dwo_name, &name))
        index->missing_unit = dwarf_formstring(&name);
    return *lines;
}

static Unit *indexed_unit(DwarfIndex *index, guint number)
{
    Unit *unit = &g_array_index(index->units, Unit, number);
    if (unit->functions)
        return unit;
    unit->entries = entries_of(index, &unit->lines);
    unit->functions = range_index_new();
    index_children(index, unit, &unit->entries, 0);
    range_index_sort(unit->functions);
    return unit;
}

/* Replaces the scope by the call that was inlined into it at that address. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address, int depth)
{
    Dwarf_Die die;
    if (depth > DIE_MAX_DEPTH || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        /* A block's own ranges do not always cover what was inlined into it. */
        if ((tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) ||
            (tag == DW_TAG_lexical_block && enter_inlined_call(&inner, address, depth + 1))) {
            *scope = inner;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static SourceFrame line_at(Unit *unit, uint64_t address)
{
    SourceFrame frame = {0};
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        frame.file = die_unit_path(&unit->lines, dwarf_linesrc(line, NULL, NULL));
        frame.line = (uint32_t)number;
        frame.column = dwarf_linecol(line, &number) == 0 ? (uint32_t)number : 0;
    }
    return frame;
}

SourceFrame dwarf_index_line(DwarfIndex *index, uint64_t address)
{
    const Range *range = range_index_find(index->unit_ranges, address);
    return range ? line_at(&g_array_index(index->units, Unit, range->value), address)
                 : (SourceFrame){0};
}

void dwarf_index_frames(DwarfIndex *index, uint64_t address, const char *symbol, GArray *frames)
{
    const Range *range = range_index_find(index->unit_ranges, address);
    if (!range)
        return;
    Unit *unit = indexed_unit(index, (guint)range->value);
    Dwarf_Die chain[DIE_MAX_DEPTH];
    size_t depth = 0;
    if ((range = range_index_find(unit->functions, address))) {
        Dwarf_Die scope = g_array_index(index->dies, Dwarf_Die, range->value);
        do
            chain[depth++] = scope;
        while (depth < G_N_ELEMENTS(chain) && enter_inlined_call(&scope, address, 0));
    }

    SourceFrame frame = line_at(unit, address);
    for (; depth > 1; depth--) {
        Dwarf_Die *call = &chain[depth - 1];
        frame.name = die_qualified_name(call);
        frame.function_line = die_number(call, DW_AT_decl_line);
        frame.scope = *call;
        g_array_append_val(frames, frame);
        frame = (SourceFrame){.file = die_file(call, DW_AT_call_file),
                              .line = die_number(call, DW_AT_call_line),
                              .column = die_number(call, DW_AT_call_column)};
    }
    if (depth == 1) {
        frame.name = die_qualified_name(&chain[0]);
        frame.function_line = die_number(&chain[0], DW_AT_decl_line);
        frame.scope = chain[0];
    }
    if (!frame.name && symbol)
        frame.name = demangle(symbol);
    g_array_append_val(frames, frame);
}

bool dwarf_index_variable(DwarfIndex *index, uint64_t address, bool per_thread,
                          SourceFrame *declaration)
{
    void *key = (void *)(address | (per_thread ? PER_THREAD_BIT : 0)), *number;
    while (!g_hash_table_lookup_extended(index->variables, key, NULL, &number)) {
        if (index->units_searched == index->units->len ||
            index->entries_seen > VARIABLE_SEARCH_MAX_ENTRIES)
            return false;
        indexed_unit(index, index->units_searched++);
    }
    Dwarf_Die *die = &g_array_index(index->dies, Dwarf_Die, GPOINTER_TO_UINT(number));
    *declaration = (SourceFrame){.name = g_strdup(dwarf_diename(die)),
                                 .file = die_file(die, DW_AT_decl_file),
                                 .line = die_number(die, DW_AT_decl_line),
                                 .scope = *die};
    return true;
}

bool dwarf_index_unit_lines(DwarfIndex *index, size_t number, Dwarf_Die *lines)
{
    if (number < index->units->len)
        *lines = g_array_index(index->units, Unit, number).lines;
    return number < index->units->len;
}

Dwarf_Die dwarf_index_unit_entries(DwarfIndex *index, size_t number)
{
    return indexed_unit(index, (guint)number)->entries;
}

const char *dwarf_index_missing_unit(const DwarfIndex *index)
{
    return index->missing_unit;
}

void dwarf_index_free(DwarfIndex *index)
{
    if (!index)
        return;
    for (guint i = 0; i < index->units->len; i++)
        g_clear_pointer(&g_array_index(index->units, Unit, i).functions, g_array_unref);
    g_array_unref(index->units);
    g_array_unref(index->unit_ranges);
    g_array_unref(index->dies);
    g_hash_table_unref(index->variables);
    g_free(index);
}
