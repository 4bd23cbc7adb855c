/* The struct types of one recording, and which of their fields lies at an offset in a block. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/profile.pb-c.h"

/* A field of a struct, nested ones included. */
typedef struct {
    const char *struct_name;
    uint64_t struct_bytes;
    const char *name; /* "mass", "position.x", "corners[].x" or, for shared bytes, "a|b" */
    const char *type;
    uint64_t offset; /* in the struct; within an inner array, that of the first element's field */
    uint64_t bytes;  /* 0 for a flexible array member */
} ModelField;

typedef struct {
    uint32_t struct_type; /* 0 for none */
    Np__BlockType__Shape shape;
} BlockType;

typedef struct StructCatalog StructCatalog;

StructCatalog *struct_catalog_new(size_t *usage);

/* Ignores a type that contradicts itself, or whose id is not the next. */
void struct_catalog_add(StructCatalog *structs, const Np__StructType *type);

bool struct_catalog_is_empty(const StructCatalog *structs);

/* The id of the field at that offset of such a block, or 0 where the block does not fit its type.
 * An offset at which no access to a field can begin gets the type's field without a name. */
uint32_t struct_catalog_find(const StructCatalog *structs, BlockType block, uint64_t block_bytes,
                             uint64_t offset);

/* Takes a result of struct_catalog_find() other than 0. */
const ModelField *struct_catalog_field(const StructCatalog *structs, uint32_t id);

void struct_catalog_free(StructCatalog *structs);
