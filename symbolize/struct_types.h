/* Flattens DWARF's structs, classes and derived types into the StructTypes of a profile. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The struct that the type is, or that it holds in place as an array of any rank. Its `addr` is
 * NULL for anything else: a union, a struct without a definition, or a class of the language's
 * library, whose members mean nothing to its users. Typedefs around the struct are kept. */
Dwarf_Die type_element_struct(Dwarf_Die type);

/* Whether the struct ends in a flexible array member. */
bool struct_is_open_ended(Dwarf_Die type);

/* The types that a profile has so far. Their entries must outlive it. */
typedef struct StructTypes StructTypes;

StructTypes *struct_types_new(void);

/* Takes a result of type_element_struct(). Returns 0 for none, and for one that cannot be laid out.
 * For a new type it adds a catalog, for message_free(), to `catalogs`. */
uint32_t struct_types_id(StructTypes *types, Dwarf_Die type, GPtrArray *catalogs);

void struct_types_free(StructTypes *types);
