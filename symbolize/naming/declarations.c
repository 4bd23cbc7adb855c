#include "symbolize/naming/declarations.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_DEPTH = 32 };

/* The entry that lists the function's variables, also those that were optimised away. */
static Dwarf_Die origin_of(Dwarf_Die *function)
{
    Dwarf_Die die = *function;
    Dwarf_Attribute link;
    for (int i = 0; i < MAX_DEPTH && dwarf_attr(&die, DW_AT_abstract_origin, &link); i++) {
        if (!dwarf_formref_die(&link, &die))
            return *function;
    }
    return die;
}

bool function_syntax(Dwarf_Die *function, Syntax *syntax)
{
    Dwarf_Die origin = origin_of(function), unit;
    switch (dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case 0x2c: /* C17 */
        *syntax = SYNTAX_C;
        return true;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case 0x2a: /* C++17 */
    case 0x2b: /* C++20 */
        *syntax = SYNTAX_CXX;
        return true;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case 0x2d: /* Fortran 2018 */
        *syntax = SYNTAX_FORTRAN;
        return true;
    case DW_LANG_Rust:
        *syntax = SYNTAX_RUST;
        return true;
    default:
        return false;
    }
}

Dwarf_Die die_type(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die type;
    return die->addr && dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &link), &type)
               ? type
               : (Dwarf_Die){0};
}

/* Fortran's compilers store names in lower case, however the source spells them. */
static bool is_called(Dwarf_Die *die, const char *name)
{
    const char *own = dwarf_diename(die);
    Syntax syntax;
    return own && g_ascii_strcasecmp(own, name) == 0 &&
           (g_str_equal(own, name) || (function_syntax(die, &syntax) && syntax == SYNTAX_FORTRAN));
}

static bool is_artificial(Dwarf_Die *die)
{
    return dwarf_hasattr_integrate(die, DW_AT_artificial);
}

static bool is_receiver(Dwarf_Die *parameter)
{
    Syntax syntax;
    return is_called(parameter, "this")
               ? is_artificial(parameter)
               : is_called(parameter, "self") && function_syntax(parameter, &syntax) &&
                     syntax == SYNTAX_RUST;
}

bool function_parameter(Dwarf_Die *function, int position, Dwarf_Die *parameter)
{
    Dwarf_Die origin = origin_of(function);
    int next = 0;
    FOR_EACH_CHILD (*parameter, &origin) {
        if (dwarf_tag(parameter) != DW_TAG_formal_parameter)
            continue;
        if (is_receiver(parameter) ? position == NO_POSITION
                                   : !is_artificial(parameter) && next++ == position)
            return true;
    }
    return false;
}

static bool is_static(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_hasattr(variable, DW_AT_external))
        return true;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &ops, &count) != 0 || count == 0)
        return false;
    uint8_t last = ops[count - 1].atom;
    return last == DW_OP_addr || last == DW_OP_addrx || last == DW_OP_GNU_addr_index ||
           last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
}

static void add_variables(Dwarf_Die *scope, int depth, GArray *variables)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            g_array_append_val(variables, child);
        else if ((tag == DW_TAG_lexical_block ||
                  (tag == DW_TAG_namespace && !is_called(&child, "std"))) &&
                 depth < MAX_DEPTH)
            add_variables(&child, depth + 1, variables);
    }
}

GArray *scope_variables(Dwarf_Die scope)
{
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die origin = scope.addr ? origin_of(&scope) : scope;
    add_variables(&origin, 0, variables);
    return variables;
}

/* Of several variables with the name, finds the last that is declared up to the line. */
static Dwarf_Die find_variable(Dwarf_Die *scope, const GArray *listed, const char *name,
                               uint32_t line)
{
    g_autoptr(GArray) own_list = listed ? NULL : scope_variables(*scope);
    const GArray *variables = listed ? listed : own_list;
    Dwarf_Die found = {0};
    int best = 0;
    for (guint i = 0; i < variables->len; i++) {
        Dwarf_Die *variable = &g_array_index(variables, Dwarf_Die, i);
        int own = 0;
        if (!is_called(variable, name))
            continue;
        dwarf_decl_line(variable, &own);
        if ((uint32_t)own <= line && own >= best) {
            found = *variable;
            best = own;
        }
    }
    return found;
}

Declaration function_find(Dwarf_Die *function, const GArray *variables, const char *name,
                          uint32_t line)
{
    Dwarf_Die origin = origin_of(function), die = find_variable(function, variables, name, line),
              unit;
    if (die.addr)
        return (Declaration){is_static(&die) ? STORAGE_GLOBAL : STORAGE_LOCAL, 0, die_type(&die)};
    for (int position = 0; function_parameter(function, position, &die); position++) {
        Dwarf_Die next;
        if (!is_called(&die, name))
            continue;
        /* All parameters of a pack have its name. */
        if (function_parameter(function, position + 1, &next) && is_called(&next, name))
            return (Declaration){STORAGE_LOCAL, 0, die_type(&die)};
        return (Declaration){STORAGE_PARAMETER, position, die_type(&die)};
    }
    Dwarf_Die object = {0};
    if (function_parameter(function, NO_POSITION, &die)) {
        if (is_called(&die, name))
            return (Declaration){STORAGE_PARAMETER, NO_POSITION, die_type(&die)};
        object = type_innermost(die_type(&die));
    }
    Dwarf_Die member = type_member(object, name);
    if (member.addr)
        return (Declaration){STORAGE_MEMBER, NO_POSITION, member};
    die = (Dwarf_Die){0};
    if (dwarf_diecu(&origin, &unit, NULL, NULL))
        die = find_variable(&unit, NULL, name, UINT32_MAX);
    if (die.addr)
        return (Declaration){STORAGE_GLOBAL, 0, die_type(&die)};
    /* Compilers describe a class with virtual functions in just one unit. */
    bool is_hidden = object.addr && dwarf_hasattr(&object, DW_AT_declaration);
    return (Declaration){is_hidden ? STORAGE_MEMBER : STORAGE_UNKNOWN, NO_POSITION};
}

bool function_has_variables(Dwarf_Die *function)
{
    Dwarf_Die origin = origin_of(function), child;
    FOR_EACH_CHILD (child, &origin) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            return true;
    }
    return false;
}

bool function_changes_object(Dwarf_Die *function)
{
    Dwarf_Die object;
    if (!function->addr || !function_parameter(function, NO_POSITION, &object))
        return false;
    Dwarf_Die pointer = die_type(&object);
    if (!pointer.addr || dwarf_peel_type(&pointer, &pointer) != 0)
        return false;
    if (is_called(&object, "self"))
        return dwarf_diename(&pointer) && g_str_has_prefix(dwarf_diename(&pointer), "&mut ");
    Dwarf_Die target = die_type(&pointer);
    return target.addr && dwarf_tag(&target) != DW_TAG_const_type;
}

TypeKind type_kind(Dwarf_Die type)
{
    if (!type.addr || dwarf_peel_type(&type, &type) != 0)
        return TYPE_UNKNOWN;
    switch (dwarf_tag(&type)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return TYPE_SCALAR;
    case DW_TAG_pointer_type:
        return TYPE_POINTER;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return TYPE_REFERENCE;
    case DW_TAG_array_type:
        return TYPE_ARRAY;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return TYPE_CLASS;
    default:
        return TYPE_UNKNOWN;
    }
}

Dwarf_Die type_innermost(Dwarf_Die type)
{
    for (int i = 0; i < MAX_DEPTH && type.addr && dwarf_peel_type(&type, &type) == 0; i++) {
        TypeKind kind = type_kind(type);
        if (kind != TYPE_POINTER && kind != TYPE_REFERENCE && kind != TYPE_ARRAY)
            return type;
        type = die_type(&type);
    }
    return (Dwarf_Die){0};
}

static Dwarf_Die find_member(Dwarf_Die type, const char *name, int depth)
{
    Dwarf_Die inner = type_innermost(type), child, found = {0};
    FOR_EACH_CHILD (child, &inner) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_member && is_called(&child, name))
            return die_type(&child);
        bool is_nested =
            tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_diename(&child));
        if (is_nested && !found.addr && depth < MAX_DEPTH / 4)
            found = find_member(die_type(&child), name, depth + 1);
    }
    return found;
}

Dwarf_Die type_member(Dwarf_Die type, const char *name)
{
    return find_member(type, name, 0);
}

/* The call operator of a matrix returns a reference to an element. That of a functor does not. */
static bool is_subscript_operator(Dwarf_Die *method)
{
    return is_called(method, "operator[]") ||
           (is_called(method, "operator()") && type_kind(die_type(method)) == TYPE_REFERENCE);
}

const char *type_member_at(Dwarf_Die type, int number)
{
    Dwarf_Die child;
    if (type_kind(type) != TYPE_CLASS || dwarf_peel_type(&type, &type) != 0)
        return NULL;
    bool is_pair = dwarf_diename(&type) && g_str_has_prefix(dwarf_diename(&type), "pair<");
    const char *found = NULL;
    FOR_EACH_CHILD (child, &type) {
        int tag = dwarf_tag(&child);
        /* A list then holds the arguments of a constructor, or begins with a base. */
        if (!is_pair &&
            (tag == DW_TAG_inheritance || (tag == DW_TAG_subprogram && !is_artificial(&child) &&
                                           !dwarf_hasattr(&child, DW_AT_type))))
            return NULL;
        if (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration) && number-- == 0)
            found = dwarf_diename(&child);
        /* Without brackets of its own, an array or a struct takes several items of the list. */
        else if (tag == DW_TAG_member && number >= 0 && type_kind(die_type(&child)) == TYPE_ARRAY)
            return NULL;
    }
    return found;
}

bool type_is_untyped_pointer(Dwarf_Die type)
{
    return type_kind(type) == TYPE_POINTER && dwarf_peel_type(&type, &type) == 0 &&
           type_kind(die_type(&type)) == TYPE_UNKNOWN && !type_innermost(type).addr;
}

bool type_is_allocatable(Dwarf_Die type)
{
    return type.addr && dwarf_peel_type(&type, &type) == 0 && dwarf_hasattr(&type, DW_AT_allocated);
}

bool type_is_container(Dwarf_Die type)
{
    Dwarf_Die inner = type_innermost(type), child;
    bool is_template = false;
    int holders = 0;
    FOR_EACH_CHILD (child, &inner) {
        int tag = dwarf_tag(&child);
        Dwarf_Die member = die_type(&child);
        if (tag == DW_TAG_subprogram && is_subscript_operator(&child))
            return true;
        is_template |= tag == DW_TAG_template_type_parameter;
        if (type_kind(member) == TYPE_ARRAY && dwarf_peel_type(&member, &member) == 0)
            member = die_type(&member);
        holders += tag == DW_TAG_member && type_kind(member) != TYPE_SCALAR;
    }
    return is_template && holders == 1;
}
