/* Lists each source file that has counters. */
#include "cli/annotate/listing.h"

typedef struct {
    Section *section;
    const ModelModule *module; /* the oldest that was built from it */
    GTree *all_counts;         /* by line */
} File;

static int compare_lines(const void *left, const void *right)
{
    return (left > right) - (left < right);
}

static void free_file(void *pointer)
{
    File *file = pointer;
    g_tree_unref(file->all_counts);
    g_free(file);
}

/* NULL for a place that has no line, or that the options leave out. */
static EntryCounts *counts_at(Listing *listing, GHashTable *files, const ModelFrame *frame,
                              const ModelModule *module)
{
    const GRegex *wanted = listing->options->file;
    if (!frame->file || !frame->line || (wanted && !g_regex_match(wanted, frame->file, 0, NULL)))
        return NULL;
    File *file = g_hash_table_lookup(files, frame->file);
    if (!file) {
        file = g_new(File, 1);
        *file =
            (File){listing_add_section(listing, frame->file), module, g_tree_new(compare_lines)};
        g_hash_table_insert(files, (void *)frame->file, file);
    }
    if (module && (!file->module || module->modified_unix_ns < file->module->modified_unix_ns))
        file->module = module;
    EntryCounts *counts = g_tree_lookup(file->all_counts, GUINT_TO_POINTER(frame->line));
    if (!counts)
        g_tree_insert(file->all_counts, GUINT_TO_POINTER(frame->line),
                      counts = listing_add_counts(listing));
    return counts;
}

static void count_lines(Listing *listing, GHashTable *files)
{
    const Model *model = listing->model;
    EntryCounts *counts;
    for (size_t i = 0; i < model->lines.count; i++) {
        const ModelLine *line = &model->lines.at[i];
        const double *value = line->counters.value;
        if ((value[COUNTER_SAMPLES] > 0 || value[COUNTER_FIRST_TOUCH_BYTES] > 0) &&
            (counts = counts_at(listing, files, &line->frame, line->module)))
            counters_add(&counts->own, &line->counters);
    }
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        /* A pool is not the memory of the line that happened to grow it. */
        if (site->is_pool || !(counts = counts_at(listing, files, &site->frame, site->module)))
            continue;
        Weight weight = counters_weight(&site->counters);
        counts->allocations += site->allocations;
        counts->allocated_bytes += site->bytes;
        weight_add(&counts->allocated, &weight);
    }
}

static void fill_section(Listing *listing, const File *file)
{
    Section *section = file->section;
    const GPtrArray *lines = listing_source(listing, section, section->title, file->module);
    section->module = file->module ? file->module->path : NULL;
    for (guint i = 0; i < lines->len; i++) {
        Entry entry = {ENTRY_SOURCE, section->title, i + 1, .text = lines->pdata[i]};
        g_array_append_val(section->entries, entry);
    }
    for (GTreeNode *node = g_tree_node_first(file->all_counts); node;
         node = g_tree_node_next(node)) {
        Entry entry = {ENTRY_SOURCE, section->title, GPOINTER_TO_UINT(g_tree_node_key(node)),
                       .counts = g_tree_node_value(node)};
        if (entry.line <= lines->len)
            g_array_index(section->entries, Entry, entry.line - 1).counts = entry.counts;
        else
            g_array_append_val(section->entries, entry);
        if (entry.line > lines->len && lines->len > 0)
            section_warn(section, "The file is shorter than the one that was compiled.");
    }
    section_trim(section, listing->options->context);
}

static gboolean add_rank(void *line G_GNUC_UNUSED, void *counts, void *section)
{
    ((Section *)section)->rank += entry_counts_rank(counts);
    return FALSE;
}

Listing *listing_of_source(const Model *model, const ListingOptions *options)
{
    Listing *listing = listing_new(model, options);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file);
    count_lines(listing, files);
    for (guint i = 0; i < listing->sections->len; i++) {
        Section *section = listing->sections->pdata[i];
        const File *file = g_hash_table_lookup(files, section->title);
        g_tree_foreach(file->all_counts, add_rank, section);
    }
    listing_rank(listing);
    for (guint i = 0; i < listing->sections->len; i++) {
        const Section *section = listing->sections->pdata[i];
        fill_section(listing, g_hash_table_lookup(files, section->title));
    }
    return listing;
}
