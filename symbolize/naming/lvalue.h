/* An expression that can hold a block, such as `grid->rows[i]`, as a variable and a path from it.
 *
 * A path is the expression's text with "@" for the variable, so "@->rows[i]". All strings here are
 * interned, and never freed. */
#pragma once

#include "symbolize/naming/declarations.h"

/* Keywords, so that no variable has these names. */
#define ROOT_RESULT "return"
#define ROOT_OBJECT "this"

typedef struct {
    const char *root; /* NULL for no place */
    const char *path;
    Declaration declaration; /* of the root */
    Dwarf_Die type;          /* of the whole expression, less a leading "&" */
    bool is_indirect;        /* the block is in what the place points to */
} Lvalue;

/* Where an expression stands. */
typedef struct {
    const Tokens *tokens;
    Dwarf_Die function;
    Span body;
    const GArray *variables; /* for function_find() */
} SourceScope;

/* No place unless all of the span is one. Casts are left out. */
Lvalue lvalue_parse(const SourceScope *scope, Span span);

Lvalue lvalue_of_result(const SourceScope *scope, const char *path);

/* `this` itself. */
Lvalue lvalue_of_object(const SourceScope *scope);

/* The place that `path` leads to from this one. */
Lvalue lvalue_extend(Lvalue place, const char *path);

/* The path from `outer` to `inner`, or NULL where the one does not contain the other. */
const char *lvalue_path_within(const Lvalue *outer, const Lvalue *inner);

/* The name for people of what `path` leads to from the place. NULL for a nameless one. */
const char *lvalue_name(const Lvalue *place, const char *path);

/* Puts an expression in the place of the "@", so "@->u" and "&mesh" give "mesh.u". */
const char *path_apply(const char *path, const char *expression);

/* Whether the path leads to the variable itself or to its elements, not to a member. */
bool path_is_whole(const char *path);

/* The path with its last subscripts left out and the others emptied, since those mean nothing
 * outside their function. */
const char *path_without_subscripts(const char *path, Syntax syntax);
