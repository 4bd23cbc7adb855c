#include "analysis/replay/struct_catalog.h"

#include <string.h>

enum { MAX_FIELDS = 4096, MAX_NAME_BYTES = 1024 };

#define MAX_STRUCT_BYTES (UINT64_C(1) << 48)

typedef struct {
    ModelField facts;
    uint32_t step_bytes;
} Field;

typedef struct {
    uint64_t offset;
    uint64_t bytes;
    uint64_t element_bytes;
} InnerArray;

typedef struct {
    uint64_t bytes; /* 0 for a type that was ignored */
    bool is_open_ended;
    uint32_t nameless_field; /* its real fields follow this one */
    uint32_t field_count;
    uint32_t first_array;
    uint32_t array_count;
} Struct;

/* The first entries of `types` and `fields` are unused. */
struct StructCatalog {
    size_t *usage;
    GArray *types;
    GArray *fields;
    GArray *arrays;
    GStringChunk *names;
};

StructCatalog *struct_catalog_new(size_t *usage)
{
    StructCatalog *structs = g_new(StructCatalog, 1);
    *structs = (StructCatalog){
        .usage = usage,
        .types = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Struct)), 1),
        .fields = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Field)), 1),
        .arrays = g_array_new(FALSE, FALSE, sizeof(InnerArray)),
        .names = g_string_chunk_new(1024),
    };
    return structs;
}

bool struct_catalog_is_empty(const StructCatalog *structs)
{
    return structs->types->len == 1;
}

static const char *keep_name(StructCatalog *structs, const char *name)
{
    size_t bytes = strnlen(name, MAX_NAME_BYTES);
    *structs->usage += bytes;
    return bytes > 0 ? g_string_chunk_insert_len(structs->names, name, (gssize)bytes) : NULL;
}

static bool is_sound(const Np__StructType *type)
{
    if (type->bytes > MAX_STRUCT_BYTES || type->n_fields > MAX_FIELDS ||
        type->n_arrays > MAX_FIELDS)
        return false;
    uint64_t end = 0;
    for (size_t i = 0; i < type->n_fields; i++) {
        const Np__StructField *field = type->fields[i];
        if (field->offset < end || MAX(field->offset, field->bytes) > MAX_STRUCT_BYTES)
            return false;
        end = field->offset + field->bytes;
    }
    for (size_t i = 0; i < type->n_arrays; i++) {
        if (type->arrays[i]->element_bytes == 0)
            return false;
    }
    return true;
}

static Struct keep_struct(StructCatalog *structs, const Np__StructType *given)
{
    Struct type = {given->bytes,         false,
                   structs->fields->len, (uint32_t)given->n_fields,
                   structs->arrays->len, (uint32_t)given->n_arrays};
    Field field = {{keep_name(structs, given->name), given->bytes}};
    g_array_append_val(structs->fields, field);
    for (size_t i = 0; i < given->n_fields; i++) {
        const Np__StructField *source = given->fields[i];
        field.facts.name = keep_name(structs, source->name);
        field.facts.type = keep_name(structs, source->type);
        field.facts.offset = source->offset;
        field.facts.bytes = source->bytes;
        field.step_bytes = source->step_bytes;
        g_array_append_val(structs->fields, field);
        type.is_open_ended |= source->bytes == 0;
    }
    for (size_t i = 0; i < given->n_arrays; i++) {
        const Np__InnerArray *source = given->arrays[i];
        InnerArray array = {source->offset, source->bytes, source->element_bytes};
        g_array_append_val(structs->arrays, array);
        type.is_open_ended |= source->bytes == 0;
    }
    *structs->usage += (given->n_fields + 1) * sizeof(Field) + given->n_arrays * sizeof(InnerArray);
    return type;
}

void struct_catalog_add(StructCatalog *structs, const Np__StructType *type)
{
    if (type->id != structs->types->len)
        return;
    Struct kept = is_sound(type) ? keep_struct(structs, type) : (Struct){0};
    g_array_append_val(structs->types, kept);
    *structs->usage += sizeof kept;
}

/* Turns an offset in the block into one in the struct. The count that new[] may put first takes
 * 8 bytes or the type's alignment, so it is what the elements leave over. */
static bool fold_block(const Struct *type, Np__BlockType__Shape shape, uint64_t block_bytes,
                       uint64_t *offset)
{
    uint64_t spare = block_bytes % type->bytes;
    switch (shape) {
    case NP__BLOCK_TYPE__SHAPE__ARRAY:
        *offset %= type->bytes;
        return spare == 0;
    case NP__BLOCK_TYPE__SHAPE__PADDED_ARRAY:
        *offset %= type->bytes;
        return true;
    case NP__BLOCK_TYPE__SHAPE__COUNTED_ARRAY:
        *offset = (*offset + type->bytes - spare) % type->bytes;
        return spare == 0 || spare == sizeof(uint64_t) % type->bytes ||
               (spare > sizeof(uint64_t) && __builtin_popcountll(spare) == 1 &&
                type->bytes % spare == 0);
    case NP__BLOCK_TYPE__SHAPE__SINGLE:
        return type->is_open_ended || block_bytes == type->bytes;
    default:
        return false;
    }
}

static uint64_t fold_inner_arrays(const StructCatalog *structs, const Struct *type, uint64_t offset)
{
    for (uint32_t i = 0; i < type->array_count; i++) {
        const InnerArray *array =
            &g_array_index(structs->arrays, InnerArray, type->first_array + i);
        uint64_t within = offset - array->offset;
        if (offset >= array->offset && (array->bytes == 0 || within < array->bytes))
            offset = array->offset + within % array->element_bytes;
    }
    return offset;
}

uint32_t struct_catalog_find(const StructCatalog *structs, BlockType block, uint64_t block_bytes,
                             uint64_t offset)
{
    if (block.struct_type >= structs->types->len || offset >= block_bytes)
        return 0;
    const Struct *type = &g_array_index(structs->types, Struct, block.struct_type);
    if (type->bytes == 0 || !fold_block(type, block.shape, block_bytes, &offset))
        return 0;
    offset = fold_inner_arrays(structs, type, offset);
    const Field *fields = (const Field *)structs->fields->data;
    uint32_t found = type->nameless_field;
    for (uint32_t last = found + type->field_count; found < last;) {
        uint32_t middle = last - (last - found) / 2;
        if (fields[middle].facts.offset <= offset)
            found = middle;
        else
            last = middle - 1;
    }
    const Field *field = &fields[found];
    uint64_t within = offset - field->facts.offset;
    bool fits = (field->facts.bytes == 0 || within < field->facts.bytes) &&
                (field->step_bytes == 0 || within % field->step_bytes == 0);
    return fits ? found : type->nameless_field;
}

const ModelField *struct_catalog_field(const StructCatalog *structs, uint32_t id)
{
    return &g_array_index(structs->fields, Field, id).facts;
}

void struct_catalog_free(StructCatalog *structs)
{
    if (!structs)
        return;
    g_array_unref(structs->types);
    g_array_unref(structs->fields);
    g_array_unref(structs->arrays);
    g_string_chunk_free(structs->names);
    g_free(structs);
}
