/* What DWARF says of the names in a function: where each variable lives, and what type it has. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbolize/naming/tokens.h"

#define FOR_EACH_CHILD(child, parent)                                            \
    for (bool more = (parent)->addr && dwarf_child(parent, &(child)) == 0; more; \
         more = dwarf_siblingof(&(child), &(child)) == 0)

typedef enum {
    STORAGE_UNKNOWN,
    STORAGE_LOCAL,
    STORAGE_PARAMETER,
    STORAGE_MEMBER, /* of `this` */
    STORAGE_GLOBAL, /* a static local too */
} Storage;

typedef struct {
    Storage storage;
    int position;   /* of a parameter, among those that a call spells out; NO_POSITION for `this` */
    Dwarf_Die type; /* its `addr` is NULL for unknown, as with every type here */
} Declaration;

#define NO_POSITION (-1)

typedef enum {
    TYPE_UNKNOWN,
    TYPE_SCALAR, /* a number or an enumeration, which holds no block */
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_CLASS, /* a structure or a union too */
} TypeKind;

/* False for a language that has no Syntax. */
bool function_syntax(Dwarf_Die *function, Syntax *syntax);

/* Of Dwarf_Die: the variables of a function or a unit, with those of its blocks and namespaces. */
GArray *scope_variables(Dwarf_Die scope);

/* What a name means at that line of the function, which may be an inlined call. `variables` is NULL
 * or the function's scope_variables(), which take long to list where much has been inlined. */
Declaration function_find(Dwarf_Die *function, const GArray *variables, const char *name,
                          uint32_t line);

/* False where it was compiled with line tables only, or has no variable at all. */
bool function_has_variables(Dwarf_Die *function);

/* The parameter at that position; for NO_POSITION, `this` or Rust's `self`. */
bool function_parameter(Dwarf_Die *function, int position, Dwarf_Die *parameter);

/* Whether it is a method that may change its object. */
bool function_changes_object(Dwarf_Die *function);

/* The type of a variable or a member, a function's result, or what a pointer points to. */
Dwarf_Die die_type(Dwarf_Die *die);

/* Typedefs and qualifiers make no difference to these. */
TypeKind type_kind(Dwarf_Die type);

/* What is left of the type without all pointers, references and arrays around it. */
Dwarf_Die type_innermost(Dwarf_Die type);

/* The type of a member of the innermost type, or of one of its bases. */
Dwarf_Die type_member(Dwarf_Die type, const char *name);

/* The member that the item with that number initialises in a list in curly brackets, or NULL. */
const char *type_member_at(Dwarf_Die type, int number);

bool type_is_untyped_pointer(Dwarf_Die type);

/* Whether it is a Fortran array that an assignment may allocate. */
bool type_is_allocatable(Dwarf_Die type);

/* Whether the names of the innermost type's members say nothing about what is in them: it takes
 * subscripts, or is an instance of a template with just one member that can hold a block. */
bool type_is_container(Dwarf_Die type);
