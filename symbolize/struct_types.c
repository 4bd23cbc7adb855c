#include "symbolize/struct_types.h"

#include <dwarf.h>
#include <string.h>

#include "proto/message.h"
#include "proto/profile.pb-c.h"
#include "symbolize/dwarf_names.h"
#include "symbolize/naming/declarations.h"

enum { MAX_FIELDS = 1024, MAX_NESTING = 12, MAX_NAME_BYTES = 200 };

#define UNKNOWN_BYTES UINT64_MAX
#define OPEN_END (UINT64_C(1) << 48)

struct StructTypes {
    GHashTable *by_entry;
    GHashTable *by_content; /* each compilation unit has entries of its own for one type */
};

/* A data member or a base class. */
typedef struct {
    const char *name; /* NULL for a base class, or an anonymous struct or union */
    Dwarf_Die type;
    uint64_t offset;
    uint64_t bytes;
    bool is_bit_field;
} Member;

typedef struct {
    GArray *fields; /* Np__StructField */
    GArray *arrays; /* Np__InnerArray */
    GStringChunk *names;
    bool is_fortran;
    bool has_failed;
} Flattening;

/* Without typedefs and qualifiers, and from the type unit where the definition is in one. */
static Dwarf_Die bare(Dwarf_Die type)
{
    Dwarf_Attribute link;
    if (!type.addr || dwarf_peel_type(&type, &type) != 0 ||
        (dwarf_attr(&type, DW_AT_signature, &link) && !dwarf_formref_die(&link, &type)))
        return (Dwarf_Die){0};
    return type;
}

static int tag_of(Dwarf_Die die)
{
    return die.addr ? dwarf_tag(&die) : 0;
}

/* The entry of a Fortran allocatable or pointer describes the array, not its descriptor. */
static uint64_t bytes_of(Dwarf_Die type)
{
    Dwarf_Word bytes;
    type = bare(type);
    return type.addr && !dwarf_hasattr(&type, DW_AT_data_location) &&
                   dwarf_aggregate_size(&type, &bytes) == 0 && bytes < OPEN_END
               ? bytes
               : UNKNOWN_BYTES;
}

static bool is_array_in_place(Dwarf_Die type)
{
    return tag_of(type) == DW_TAG_array_type && !dwarf_hasattr(&type, DW_AT_data_location);
}

static bool is_class(Dwarf_Die type)
{
    return (tag_of(type) == DW_TAG_structure_type || tag_of(type) == DW_TAG_class_type) &&
           !dwarf_hasattr(&type, DW_AT_declaration);
}

static bool is_written_in(Dwarf_Die die, Syntax wanted)
{
    Syntax syntax;
    return function_syntax(&die, &syntax) && syntax == wanted;
}

static bool is_called_like(Dwarf_Die type, const char *start)
{
    return dwarf_diename(&type) && g_str_has_prefix(dwarf_diename(&type), start);
}

/* GNU Fortran makes such a struct for each polymorphic variable. */
static bool is_of_library(Dwarf_Die type)
{
    if (is_written_in(type, SYNTAX_FORTRAN))
        return is_called_like(type, "__");
    g_autofree char *name = die_qualified_name(&type);
    if (!name || is_called_like(type, "pair<"))
        return false;
    return g_str_has_prefix(name, "std::") || g_str_has_prefix(name, "__gnu_cxx::") ||
           (is_written_in(type, SYNTAX_RUST) &&
            (g_str_has_prefix(name, "core::") || g_str_has_prefix(name, "alloc::") ||
             g_str_has_prefix(name, "&")));
}

static Dwarf_Die first_child(Dwarf_Die parent, int tag)
{
    Dwarf_Die child;
    for (bool more = dwarf_child(&parent, &child) == 0; more;
         more = dwarf_siblingof(&child, &child) == 0) {
        if (dwarf_tag(&child) == tag)
            return child;
    }
    return (Dwarf_Die){0};
}

/* What is left of the type without the arrays around it. A std::array counts as one. */
static Dwarf_Die without_arrays(Dwarf_Die type)
{
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        Dwarf_Die holder = bare(type);
        if (is_class(holder) && is_called_like(holder, "array<") && is_of_library(holder))
            holder = first_child(holder, DW_TAG_member);
        else if (!is_array_in_place(holder))
            break;
        type = die_type(&holder);
    }
    return type;
}

/* A Rust enum is a struct with a variant part. */
Dwarf_Die type_element_struct(Dwarf_Die type)
{
    Dwarf_Die element = without_arrays(type), inner = bare(element);
    return is_class(inner) && !first_child(inner, DW_TAG_variant_part).addr && !is_of_library(inner)
               ? element
               : (Dwarf_Die){0};
}

static bool read_number(Dwarf_Die *die, unsigned attribute_name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, attribute_name, &attribute), value) == 0;
}

/* False for a virtual base class, whose offset only the running program knows. Compilers read a
 * bit-field with the whole word that holds it, so that is what it covers. */
static bool place_member(Dwarf_Die *die, Member *member)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Word bit;
    if (member->is_bit_field && read_number(die, DW_AT_data_bit_offset, &bit)) {
        member->offset = bit / 8 - bit / 8 % MAX(member->bytes, 1);
    } else if (dwarf_attr(die, DW_AT_data_member_location, &location)) {
        if (dwarf_getlocation(&location, &ops, &count) != 0 || count != 1 ||
            ops->atom != DW_OP_plus_uconst)
            return false;
        member->offset = ops->number;
    }
    return member->offset < OPEN_END;
}

/* NULL where one of them has no fixed place. */
static GArray *members_of(Dwarf_Die type)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    Dwarf_Die die;
    for (bool more = type.addr && dwarf_child(&type, &die) == 0; more;
         more = dwarf_siblingof(&die, &die) == 0) {
        bool is_static = dwarf_hasattr(&die, DW_AT_declaration);
        if ((tag_of(die) != DW_TAG_member && tag_of(die) != DW_TAG_inheritance) || is_static)
            continue;
        Member member = {dwarf_diename(&die), die_type(&die), .bytes = bytes_of(die_type(&die)),
                         .is_bit_field = dwarf_hasattr(&die, DW_AT_bit_size)};
        if (!place_member(&die, &member) || members->len == MAX_FIELDS)
            return NULL;
        g_array_append_val(members, member);
    }
    return g_steal_pointer(&members);
}

bool struct_is_open_ended(Dwarf_Die type)
{
    g_autoptr(GArray) members = members_of(bare(type));
    if (!members || members->len == 0 || is_written_in(type, SYNTAX_RUST))
        return false;
    const Member *last = &g_array_index(members, Member, members->len - 1);
    return is_array_in_place(bare(last->type)) &&
           (last->bytes == 0 || last->bytes == UNKNOWN_BYTES);
}

static void append_type_name(Dwarf_Die type, int depth, GString *text)
{
    int tag = tag_of(type);
    if (!type.addr) {
        g_string_append(text, "void");
    } else if (dwarf_diename(&type)) {
        g_string_append(text, dwarf_diename(&type));
    } else if (tag == DW_TAG_subroutine_type || tag == DW_TAG_string_type) {
        g_string_append(text, tag == DW_TAG_string_type ? "character" : "function");
    } else if (type_kind(type) == TYPE_CLASS && !dwarf_hasattr(&type, DW_AT_type)) {
        g_string_append(text, tag == DW_TAG_union_type ? "union" : "struct");
    } else if (depth < MAX_NESTING) {
        append_type_name(die_type(&type), depth + 1, text);
        if (tag == DW_TAG_array_type)
            g_string_append(text, is_written_in(type, SYNTAX_FORTRAN) ? "(:)" : "[]");
        else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type)
            g_string_append(text, tag == DW_TAG_pointer_type ? " *" : " &");
    }
}

static char *type_name(Flattening *flat, Dwarf_Die type)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_type_name(type, 0, text);
    return g_string_chunk_insert(flat->names, text->len <= MAX_NAME_BYTES ? text->str : "");
}

/* Compilers test and change single bytes of an integer, but not of a pointer or a real number. */
static uint32_t step_bytes_of(Dwarf_Die type)
{
    Dwarf_Die scalar = bare(without_arrays(type));
    bool is_indivisible =
        tag_of(scalar) == DW_TAG_pointer_type ||
        (tag_of(scalar) == DW_TAG_base_type && die_number(&scalar, DW_AT_encoding) == DW_ATE_float);
    return is_indivisible && bytes_of(scalar) <= sizeof(double) ? (uint32_t)bytes_of(scalar) : 0;
}

static void add_field(Flattening *flat, const char *name, const Member *member)
{
    Np__StructField field = NP__STRUCT_FIELD__INIT;
    field.name = g_string_chunk_insert(flat->names, name);
    field.type = type_name(flat, member->type);
    field.offset = member->offset;
    field.bytes = member->bytes;
    field.step_bytes = step_bytes_of(member->type);
    g_array_append_val(flat->fields, field);
    flat->has_failed |= flat->fields->len > MAX_FIELDS;
}

/* The members of a tuple are "__0" and so on, and each compiler has its name for the pointer to
 * the virtual functions. */
static char *path_to(const Flattening *flat, const char *outer, const Member *member)
{
    const char *name = member->name;
    if (!name)
        return g_strdup(outer);
    if (g_str_has_prefix(name, "__") && g_ascii_isdigit(name[2]))
        name += 2;
    else if (g_str_has_prefix(name, "_vptr"))
        name = "(vtable)";
    return g_strconcat(outer, !*outer ? "" : flat->is_fortran ? "%" : ".", name, NULL);
}

static void add_members(Flattening *flat, const char *path, const Member *holder, int depth);

/* The members of an anonymous union are added one by one, and joined later since they overlap. */
static void add_member(Flattening *flat, const char *outer, const Member *member, int depth)
{
    g_autofree char *path = path_to(flat, outer, member);
    Member element = {.type = type_element_struct(member->type), .offset = member->offset};
    element.bytes = bytes_of(element.type);
    bool is_in_union = depth < 0;
    if (!member->name && tag_of(bare(member->type)) == DW_TAG_union_type && depth > -MAX_NESTING) {
        add_members(flat, path, member, MIN(depth, 0) - 1);
    } else if (element.bytes == UNKNOWN_BYTES || element.bytes == 0 || depth >= MAX_NESTING ||
               is_in_union) {
        g_autofree char *base = g_strdup_printf("%s(%s)", outer, type_name(flat, member->type));
        add_field(flat, member->name ? path : base, member);
    } else if (element.type.addr == member->type.addr) {
        add_members(flat, path, &element, depth + 1);
    } else {
        Np__InnerArray array = NP__INNER_ARRAY__INIT;
        array.offset = member->offset;
        array.bytes = member->bytes == OPEN_END ? 0 : member->bytes;
        array.element_bytes = element.bytes;
        g_array_append_val(flat->arrays, array);
        g_autofree char *each = g_strconcat(path, flat->is_fortran ? "(:)" : "[]", NULL);
        add_members(flat, each, &element, depth + 1);
    }
}

/* A member whose size is not told reaches to the next one. An empty class has a size of 1, and
 * takes no room where it shares its place. */
static uint64_t room_of(const GArray *members, const Member *member, uint64_t holder_bytes)
{
    bool may_be_empty =
        member->bytes == UNKNOWN_BYTES || (member->bytes == 1 && is_class(bare(member->type)));
    uint64_t end = MAX(holder_bytes, member->offset);
    for (guint i = 0; may_be_empty && i < members->len; i++) {
        const Member *other = &g_array_index(members, Member, i);
        if (other != member && other->offset >= member->offset && other->bytes != 0)
            end = MIN(end, other->offset);
    }
    return MIN(member->bytes, end - member->offset);
}

/* `depth` counts down from 0 within anonymous unions. */
static void add_members(Flattening *flat, const char *path, const Member *holder, int depth)
{
    g_autoptr(GArray) members = members_of(bare(holder->type));
    flat->has_failed |= !members;
    for (guint i = 0; members && i < members->len && !flat->has_failed; i++) {
        Member member = g_array_index(members, Member, i);
        member.bytes = depth == 0 && i + 1 == members->len && struct_is_open_ended(holder->type)
                           ? OPEN_END
                           : room_of(members, &g_array_index(members, Member, i), holder->bytes);
        member.offset += holder->offset;
        if (member.bytes > 0)
            add_member(flat, path, &member, depth);
    }
}

static int by_offset(const void *a, const void *b)
{
    uint64_t left = ((const Np__StructField *)a)->offset;
    uint64_t right = ((const Np__StructField *)b)->offset;
    return (left > right) - (left < right);
}

static void join_overlapping_fields(Flattening *flat)
{
    g_array_sort(flat->fields, by_offset);
    Np__StructField *fields = (Np__StructField *)flat->fields->data;
    guint count = 0;
    for (guint i = 0; i < flat->fields->len; i++) {
        Np__StructField *last = count > 0 ? &fields[count - 1] : NULL;
        if (!last || fields[i].offset >= last->offset + last->bytes) {
            fields[count++] = fields[i];
            continue;
        }
        g_autofree char *name = g_strconcat(last->name, "|", fields[i].name, NULL);
        last->name = g_string_chunk_insert(flat->names, name);
        last->type = g_str_equal(last->type, fields[i].type) ? last->type : "";
        last->bytes = MAX(last->bytes, fields[i].offset + fields[i].bytes - last->offset);
        last->step_bytes = 0;
    }
    g_array_set_size(flat->fields, count);
    if (fields[count - 1].bytes >= OPEN_END)
        fields[count - 1].bytes = 0;
}

static void **pointers_to(const GArray *items, size_t item_bytes)
{
    void **pointers = g_new(void *, items->len + 1);
    for (guint i = 0; i < items->len; i++)
        pointers[i] = items->data + i * item_bytes;
    return pointers;
}

/* A typedef's name serves only where the struct has none. */
static char *struct_name(Flattening *flat, Dwarf_Die type)
{
    Dwarf_Die inner = bare(type);
    return type_name(flat, dwarf_diename(&inner) ? inner : type);
}

static uint32_t store(StructTypes *types, Np__StructType *type, GPtrArray *catalogs)
{
    GByteArray *packed = g_byte_array_new();
    message_append(packed, &type->base);
    g_autoptr(GBytes) content = g_byte_array_free_to_bytes(packed);
    type->id = GPOINTER_TO_UINT(g_hash_table_lookup(types->by_content, content));
    if (type->id)
        return type->id;
    type->id = g_hash_table_size(types->by_content) + 1;
    g_hash_table_insert(types->by_content, g_steal_pointer(&content), GUINT_TO_POINTER(type->id));
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_struct_types = 1;
    catalog.struct_types = &type;
    g_ptr_array_add(catalogs, message_copy(&catalog.base));
    return type->id;
}

static uint32_t describe(StructTypes *types, Dwarf_Die die, GPtrArray *catalogs)
{
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(Np__StructField));
    g_autoptr(GArray) arrays = g_array_new(FALSE, FALSE, sizeof(Np__InnerArray));
    g_autoptr(GStringChunk) names = g_string_chunk_new(1024);
    Flattening flat = {fields, arrays, names, is_written_in(die, SYNTAX_FORTRAN)};
    Member whole = {.type = die, .bytes = bytes_of(die)};
    if (whole.bytes == UNKNOWN_BYTES)
        return 0;
    add_members(&flat, "", &whole, 0);
    if (flat.has_failed || fields->len == 0)
        return 0;
    join_overlapping_fields(&flat);
    g_autofree void **field_list = pointers_to(fields, sizeof(Np__StructField));
    g_autofree void **array_list = pointers_to(arrays, sizeof(Np__InnerArray));
    Np__StructType type = NP__STRUCT_TYPE__INIT;
    type.name = struct_name(&flat, die);
    type.bytes = whole.bytes;
    type.n_fields = fields->len;
    type.fields = (Np__StructField **)field_list;
    type.n_arrays = arrays->len;
    type.arrays = (Np__InnerArray **)array_list;
    return store(types, &type, catalogs);
}

StructTypes *struct_types_new(void)
{
    StructTypes *types = g_new(StructTypes, 1);
    types->by_entry = g_hash_table_new(NULL, NULL);
    types->by_content =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return types;
}

uint32_t struct_types_id(StructTypes *types, Dwarf_Die type, GPtrArray *catalogs)
{
    void *id = NULL;
    if (type.addr && !g_hash_table_lookup_extended(types->by_entry, type.addr, NULL, &id)) {
        id = GUINT_TO_POINTER(describe(types, type, catalogs));
        g_hash_table_insert(types->by_entry, type.addr, id);
    }
    return GPOINTER_TO_UINT(id);
}

void struct_types_free(StructTypes *types)
{
    if (!types)
        return;
    g_hash_table_unref(types->by_entry);
    g_hash_table_unref(types->by_content);
    g_free(types);
}
