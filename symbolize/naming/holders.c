#include "symbolize/naming/holders.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/classify.h"
#include "symbolize/dwarf_names.h"

enum { MAX_DEPTH = 16 };

/* Where a variable is over one range of instructions. */
typedef struct {
    Dwarf_Die variable;
    Dwarf_Addr start;
    Dwarf_Addr end;
    const Dwarf_Op *ops;
    size_t count;
    bool is_declaration_known;
    Declaration declaration;
} Whereabouts;

struct Holders {
    const SourceFrame *frame;
    Syntax syntax;
    Whereabouts frame_base;
    GArray *all;       /* Whereabouts */
    GHashTable *paths; /* for known_path_to_offset() */
};

/* ---- From an offset to a member ---- */

static bool is_library_class(Dwarf_Die *type)
{
    g_autofree char *name = die_qualified_name(type);
    g_autofree char *file = die_file(type, DW_AT_decl_file);
    return classify_frame(name ? name : "", file ? file : "") != NP__ROLE__USER;
}

static const char *path_to_offset(Dwarf_Die type, uint64_t offset, const char *path, Syntax syntax,
                                  int depth);

static const char *path_to_member(Dwarf_Die *type, uint64_t offset, const char *path, Syntax syntax,
                                  int depth)
{
    Dwarf_Die child, member = {0};
    uint32_t start = 0;
    FOR_EACH_CHILD (child, type) {
        uint32_t own = die_number(&child, DW_AT_data_member_location);
        if (dwarf_hasattr(&child, DW_AT_data_member_location) && own >= start && own <= offset) {
            member = child;
            start = own;
        }
    }
    const char *name = member.addr ? dwarf_diename(&member) : NULL;
    const char *link = syntax == SYNTAX_FORTRAN ? "%" : ".";
    if (name && g_str_equal(path, "*@")) {
        path = "@";
        link = syntax == SYNTAX_FORTRAN ? "%" : "->";
    }
    g_autofree char *longer = name ? g_strconcat(path, link, name, NULL) : NULL;
    return path_to_offset(die_type(&member), offset - start, name ? longer : path, syntax, depth);
}

/* The path to the pointer, the Fortran array or the library's container at that offset, or NULL. */
static const char *path_to_offset(Dwarf_Die type, uint64_t offset, const char *path, Syntax syntax,
                                  int depth)
{
    TypeKind kind = type_kind(type);
    Dwarf_Word bytes;
    if (kind == TYPE_UNKNOWN || depth++ == MAX_DEPTH || dwarf_peel_type(&type, &type) != 0)
        return NULL;
    if (kind == TYPE_POINTER || dwarf_hasattr(&type, DW_AT_data_location))
        return offset == 0 ? g_intern_string(path) : NULL;
    if (offset > 0 && (dwarf_aggregate_size(&type, &bytes) != 0 || offset >= bytes))
        return NULL;
    if (kind == TYPE_ARRAY) {
        Dwarf_Die element = die_type(&type);
        if (!element.addr || dwarf_aggregate_size(&element, &bytes) != 0 || bytes == 0)
            return NULL;
        path = path_apply(syntax == SYNTAX_FORTRAN ? "@()" : "@[]", path);
        return path_to_offset(element, offset % bytes, path, syntax, depth);
    }
    if (kind != TYPE_CLASS || dwarf_tag(&type) == DW_TAG_union_type)
        return NULL;
    return syntax == SYNTAX_CXX && is_library_class(&type)
               ? g_intern_string(path)
               : path_to_member(&type, offset, path, syntax, depth);
}

/* Every instruction of a function asks the same, and reading a large class takes long. `known` may
 * be NULL. */
static const char *known_path_to_offset(GHashTable *known, Dwarf_Die type, uint64_t offset,
                                        const char *path, Syntax syntax)
{
    g_autofree char *key = g_strdup_printf("%p %" G_GUINT64_FORMAT " %s", type.addr, offset, path);
    void *remembered = NULL;
    if (known && g_hash_table_lookup_extended(known, key, NULL, &remembered))
        return remembered;
    const char *found = path_to_offset(type, offset, path, syntax, 0);
    if (known)
        g_hash_table_insert(known, g_steal_pointer(&key), (void *)found);
    return found;
}

/* The path to the block from an object of that type at that address, or NULL. With an index in the
 * address, the offset does not tell the member. */
static const char *path_to_block(GHashTable *known, const FlowState *state, FlowValue address,
                                 Dwarf_Die type, const char *path, Syntax syntax)
{
    for (const FlowCell *cell = state->cells; cell < state->cells + state->cell_count; cell++) {
        if (!flow_value_is_block(cell->value) || cell->address.origin != address.origin ||
            address.is_inexact || cell->address.is_inexact)
            continue;
        uint64_t offset = (uint64_t)cell->address.offset - (uint64_t)address.offset;
        const char *found = known_path_to_offset(known, type, offset, path, syntax);
        if (found)
            return path_without_subscripts(found, syntax);
    }
    return NULL;
}

/* ---- The variables ---- */

static void add_variable(Holders *holders, Dwarf_Die *variable)
{
    const char *name = dwarf_diename(variable);
    Dwarf_Attribute location;
    /* One that is declared after the call is another name for the block, not its own. */
    if (!name || type_kind(die_type(variable)) <= TYPE_SCALAR ||
        die_number(variable, DW_AT_decl_line) > holders->frame->line ||
        (dwarf_hasattr_integrate(variable, DW_AT_artificial) && !g_str_equal(name, ROOT_OBJECT)) ||
        !dwarf_attr(variable, DW_AT_location, &location))
        return;
    Whereabouts where = {*variable};
    Dwarf_Addr base;
    Dwarf_Op *ops;
    for (ptrdiff_t next = 0; (next = dwarf_getlocations(&location, next, &base, &where.start,
                                                        &where.end, &ops, &where.count)) > 0;) {
        where.ops = ops;
        g_array_append_val(holders->all, where);
    }
}

static void add_variables(Holders *holders, Dwarf_Die *scope, uint64_t call_address, int depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(holders, &child);
        else if (tag == DW_TAG_lexical_block && depth < MAX_DEPTH &&
                 dwarf_haspc(&child, call_address) > 0)
            add_variables(holders, &child, call_address, depth + 1);
    }
}

Holders *holders_new(const SourceFrame *frame, const SourceFrame *outermost, uint64_t call_address)
{
    Holders *holders = g_new0(Holders, 1);
    holders->frame = frame;
    holders->all = g_array_new(FALSE, FALSE, sizeof(Whereabouts));
    holders->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Dwarf_Die scope = frame->scope, function = outermost->scope;
    Dwarf_Attribute base;
    Dwarf_Op *ops;
    size_t count;
    if (!scope.addr || !function.addr || !function_syntax(&scope, &holders->syntax))
        return holders;
    if (dwarf_attr(&function, DW_AT_frame_base, &base) &&
        dwarf_getlocation(&base, &ops, &count) == 0)
        holders->frame_base = (Whereabouts){.ops = ops, .count = count};
    add_variables(holders, &scope, call_address, 0);
    return holders;
}

/* Gives the variable's address, or with `*is_value` the variable itself. */
static bool locate(const Holders *holders, const Whereabouts *where, const FlowState *state,
                   FlowValue *found, bool *is_value)
{
    if (where->count == 0)
        return false;
    const Dwarf_Op *op = where->ops;
    *is_value = op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
    bool is_relative = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31, ignored;
    if (*is_value || is_relative)
        *found = state->registers[op->atom - (is_relative ? DW_OP_breg0 : DW_OP_reg0)];
    else if (op->atom == DW_OP_call_frame_cfa)
        *found = (FlowValue){ORIGIN_ENTRY + calling_convention.stack,
                             .offset = calling_convention.return_address_bytes};
    else if (op->atom != DW_OP_fbreg || where == &holders->frame_base ||
             !locate(holders, &holders->frame_base, state, found, &ignored))
        return false;
    if (is_relative || op->atom == DW_OP_fbreg)
        found->offset = (int64_t)((uint64_t)found->offset + op->number);
    while (++op < where->ops + where->count) {
        if (op->atom == DW_OP_stack_value)
            *is_value = true;
        else if (op->atom != DW_OP_deref || !flow_state_load(state, *found, found))
            return false;
    }
    return true;
}

static const char *path_from_variable(const Holders *holders, const Whereabouts *where,
                                      const FlowState *state)
{
    Dwarf_Die variable = where->variable, type = die_type(&variable);
    TypeKind kind = type_kind(type);
    FlowValue value;
    bool is_value;
    if (!locate(holders, where, state, &value, &is_value))
        return NULL;
    if (kind != TYPE_POINTER && kind != TYPE_REFERENCE)
        return is_value ? NULL
                        : path_to_block(holders->paths, state, value, type, "@", holders->syntax);
    if ((!is_value && !flow_state_load(state, value, &value)) || dwarf_peel_type(&type, &type) != 0)
        return NULL;
    if (flow_value_is_block(value))
        return kind == TYPE_POINTER ? "@" : NULL;
    return path_to_block(holders->paths, state, value, die_type(&type),
                         kind == TYPE_POINTER ? "*@" : "@", holders->syntax);
}

void holders_find(const Holders *holders, const FlowState *state, GArray *places)
{
    Dwarf_Die function = holders->frame->scope;
    for (guint i = 0; i < holders->all->len; i++) {
        Whereabouts *where = &g_array_index(holders->all, Whereabouts, i);
        if (state->address < where->start || state->address >= where->end)
            continue;
        const char *path = path_from_variable(holders, where, state);
        if (!path)
            continue;
        Lvalue place = {g_intern_string(dwarf_diename(&where->variable)), path};
        if (!where->is_declaration_known)
            where->declaration = function_find(&function, NULL, place.root, holders->frame->line);
        where->is_declaration_known = true;
        place.declaration = where->declaration;
        place.type = g_str_equal(path, "@") ? die_type(&where->variable) : place.type;
        g_array_append_val(places, place);
    }
}

void holders_free(Holders *holders)
{
    if (!holders)
        return;
    g_array_unref(holders->all);
    g_hash_table_unref(holders->paths);
    g_free(holders);
}

Lvalue holders_find_global(DebugInfo *info, const FlowState *state)
{
    for (const FlowCell *cell = state->cells; cell < state->cells + state->cell_count; cell++) {
        FlowValue start = {ORIGIN_ZERO};
        SourceFrame variable;
        Syntax syntax;
        if (!flow_value_is_block(cell->value) || cell->address.origin != ORIGIN_ZERO)
            continue;
        uint64_t address =
            symbol_table_variable_start(debug_info_symbols(info), (uint64_t)cell->address.offset);
        if (!address || !debug_info_dwarf(info) ||
            !dwarf_index_variable(debug_info_dwarf(info), address, false, &variable))
            continue;
        start.offset = (int64_t)address;
        Dwarf_Die type = die_type(&variable.scope);
        const char *root = g_intern_string(variable.name);
        g_free(variable.name);
        g_free(variable.file);
        const char *path = root && function_syntax(&variable.scope, &syntax)
                               ? path_to_block(NULL, state, start, type, "@", syntax)
                               : NULL;
        if (path)
            return (Lvalue){root, path, {STORAGE_GLOBAL, 0, type}};
    }
    return (Lvalue){0};
}
