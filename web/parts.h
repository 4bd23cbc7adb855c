/* The pieces of data that the page loads one by one. app/profile.ts has their shapes. */
#pragma once

#include "web/slices.h"
#include "web/web.h"

typedef struct AssemblyIndex AssemblyIndex;

/* All that the parts are made from. */
typedef struct {
    const Model *model;
    const WebContent *content;
    CodeIndex *code;
    Slices *slices;
    AssemblyIndex *assembly;
} Parts;

/* The content must outlive it. */
Parts *parts_new(const WebContent *content, GError **error);

/* A kind of part: one, called `name`, or several, called `name`/0 and so on. */
typedef struct {
    const char *name;
    json_object *(*build)(const Parts *parts, size_t index);
    size_t (*count)(const Parts *parts); /* NULL for a single part */
    double share;                        /* of the room left in a saved page, for several */
} PartKind;

/* Ends with a NULL name. */
extern const PartKind part_kinds[];

/* Turns what PartKind.build made into gzipped JSON, and frees it. */
GBytes *part_pack(json_object *value);

/* Gzipped JSON, or NULL where no part has that name. */
GBytes *parts_get(const Parts *parts, const char *name);

void parts_free(Parts *parts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parts, parts_free)

/* Each is in the file part_NAME.c. */
json_object *part_profile(const Parts *parts, size_t index);
json_object *part_histories(const Parts *parts, size_t index);
json_object *part_diff(const Parts *parts, size_t index);
json_object *part_source(const Parts *parts, size_t index);
json_object *part_assembly(const Parts *parts, size_t index);
json_object *part_site(const Parts *parts, size_t index);

/* Pieces of the part "profile". */
void put_run_and_machine(json_object *profile, const Model *model);
void put_conclusions(json_object *profile, const Parts *parts);
void put_ranks(json_object *profile, const Model *model);

/* "interleave on 0-1", under the key "text". */
void put_policy_text(json_object *row, const ModelPolicy *policy);

AssemblyIndex *assembly_index_new(const Model *model);
void assembly_index_free(AssemblyIndex *index);
