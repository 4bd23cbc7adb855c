/* Source or assembly with counters beside it: sections of entries, ready to print. */
#pragma once

#include "cli/output/result.h"
#include "symbolize/source_file.h"

/* The line or instruction as one that accesses and first touches, and as one that allocates. */
typedef struct {
    Counters own;
    double allocations;
    double allocated_bytes;
    Weight allocated; /* the samples, anywhere, on what it allocated */
} EntryCounts;

typedef enum { ENTRY_SOURCE, ENTRY_INSTRUCTION, ENTRY_GAP } EntryKind;

typedef struct {
    EntryKind kind;
    const char *file; /* NULL for unknown, as is the text */
    uint32_t line;
    uint64_t address;
    const char *text;
    const EntryCounts *counts; /* NULL where nothing was counted */
} Entry;

/* One source file, or one function's assembly. */
typedef struct {
    const char *title;
    const char *module;
    double rank;
    bool has_newer_source;
    GPtrArray *warnings;
    GArray *entries;
} Section;

typedef struct {
    char **source_maps;
    GRegex *file;     /* NULL for all */
    unsigned context; /* entries shown around each one that has counters */
    unsigned limit;   /* of sections; 0 for all */
} ListingOptions;

typedef struct {
    const Model *model;
    const ListingOptions *options;
    GPtrArray *sections; /* costliest first */
    size_t omitted;      /* sections past the limit */
    GStringChunk *strings;
    GPtrArray *all_counts;
    GHashTable *sources;
} Listing;

Listing *listing_of_source(const Model *model, const ListingOptions *options);
Listing *listing_of_assembly(const Model *model, const ListingOptions *options);

void listing_print(const Listing *listing, const Page *page);

/* A row for each entry that has counters. */
Result *listing_result(const Listing *listing);
json_object *listing_summary_to_json(const Listing *listing);

void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* ---- For the two that build listings ---- */

Listing *listing_new(const Model *model, const ListingOptions *options);
Section *listing_add_section(Listing *listing, const char *title);
EntryCounts *listing_add_counts(Listing *listing);

/* Sorts the sections, and drops those past the limit. */
void listing_rank(Listing *listing);

/* The lines of a source file, the first at index 0. Where it is missing they are none, and the
 * section gets a warning; so it does where the file is newer than the module. */
const GPtrArray *listing_source(Listing *listing, Section *section, const char *file,
                                const ModelModule *module);

void section_warn(Section *section, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Replaces what is further than `context` from any counters by gaps. */
void section_trim(Section *section, unsigned context);

/* Orders by cost. Bytes only decide between those that have none. */
double entry_counts_rank(const EntryCounts *counts);
