#include "cli/annotate/listing.h"

#include <string.h>

typedef struct {
    SourceFile *file; /* its text is cut up into the lines */
    GError *error;
    GPtrArray *lines;
} Source;

static void free_source(void *pointer)
{
    Source *source = pointer;
    source_file_free(source->file);
    g_clear_error(&source->error);
    g_ptr_array_unref(source->lines);
    g_free(source);
}

static void free_section(void *pointer)
{
    Section *section = pointer;
    g_ptr_array_unref(section->warnings);
    g_array_unref(section->entries);
    g_free(section);
}

Listing *listing_new(const Model *model, const ListingOptions *options)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){
        .model = model,
        .options = options,
        .sections = g_ptr_array_new_with_free_func(free_section),
        .strings = g_string_chunk_new(4096),
        .all_counts = g_ptr_array_new_with_free_func(g_free),
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_source),
    };
    return listing;
}

Section *listing_add_section(Listing *listing, const char *title)
{
    Section *section = g_new0(Section, 1);
    section->title = g_string_chunk_insert(listing->strings, title);
    section->warnings = g_ptr_array_new_with_free_func(g_free);
    section->entries = g_array_new(FALSE, TRUE, sizeof(Entry));
    g_ptr_array_add(listing->sections, section);
    return section;
}

EntryCounts *listing_add_counts(Listing *listing)
{
    EntryCounts *counts = g_new0(EntryCounts, 1);
    g_ptr_array_add(listing->all_counts, counts);
    return counts;
}

double entry_counts_rank(const EntryCounts *counts)
{
    const double *own = counts->own.value;
    double bytes = own[COUNTER_FIRST_TOUCH_BYTES] + counts->allocated_bytes;
    return own[COUNTER_COST] + counts->allocated.cost + own[COUNTER_SAMPLES] +
           counts->allocated.samples + bytes / 1e15;
}

static int costliest_first(const void *left, const void *right)
{
    const Section *a = *(Section *const *)left, *b = *(Section *const *)right;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
                              : strcmp(a->title, b->title);
}

void listing_rank(Listing *listing)
{
    g_ptr_array_sort(listing->sections, costliest_first);
    unsigned limit = listing->options->limit;
    if (limit > 0 && listing->sections->len > limit) {
        listing->omitted = listing->sections->len - limit;
        g_ptr_array_set_size(listing->sections, (int)limit);
    }
}

void section_warn(Section *section, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(section->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(section->warnings, g_steal_pointer(&text));
}

static Source *read_source(const char *file, char *const *maps, uint64_t built_unix_ns)
{
    Source *source = g_new0(Source, 1);
    source->lines = g_ptr_array_new();
    source->file = source_file_read(file, maps, built_unix_ns, &source->error);
    for (char *rest = source->file ? source->file->text : NULL; rest && *rest;) {
        char *line = strsep(&rest, "\n");
        if (g_str_has_suffix(line, "\r"))
            line[strlen(line) - 1] = '\0';
        g_ptr_array_add(source->lines, line);
    }
    return source;
}

const GPtrArray *listing_source(Listing *listing, Section *section, const char *file,
                                const ModelModule *module)
{
    uint64_t built_unix_ns = module ? module->modified_unix_ns : 0;
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", built_unix_ns, file);
    Source *source = g_hash_table_lookup(listing->sources, key);
    if (!source) {
        source = read_source(file, listing->options->source_maps, built_unix_ns);
        g_hash_table_insert(listing->sources, g_steal_pointer(&key), source);
    }
    if (!source->file) {
        section_warn(section, "%s. If it is elsewhere, use --source-map OLD=NEW.",
                     source->error->message);
    } else if (module && source->file->is_newer) {
        section->has_newer_source = true;
        section_warn(section, "%s is newer than %s, so its lines may have moved.",
                     source->file->path, module->path);
    }
    return source->lines;
}

void section_trim(Section *section, unsigned context)
{
    g_autoptr(GArray) all = section->entries;
    section->entries = g_array_new(FALSE, TRUE, sizeof(Entry));
    const Entry *entries = (const Entry *)all->data;
    size_t done = 0;
    for (size_t i = 0; i < all->len; i++) {
        if (!entries[i].counts)
            continue;
        size_t from = MAX(done, i - MIN(i, context)), until = MIN(all->len, i + context + 1);
        if (from > done && done > 0)
            g_array_append_val(section->entries, ((Entry){.kind = ENTRY_GAP}));
        /* Instructions keep the source line that they stand under. */
        size_t heading = from;
        while (heading > done && heading < until && entries[heading].kind == ENTRY_INSTRUCTION)
            heading--;
        if (heading < from && entries[heading].kind == ENTRY_SOURCE)
            g_array_append_val(section->entries, entries[heading]);
        g_array_append_vals(section->entries, entries + from, (guint)(until - from));
        done = until;
    }
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    g_ptr_array_unref(listing->sections);
    g_string_chunk_free(listing->strings);
    g_ptr_array_unref(listing->all_counts);
    g_hash_table_unref(listing->sources);
    g_free(listing);
}
