/* Writes a listing as text, or as the rows that JSON and CSV are made from. */
#include "cli/annotate/listing.h"

#include <inttypes.h>

#include "base/safe_text.h"
#include "cli/output/shares.h"
#include "cli/views/overview.h"

#define GUTTER "%6s %7s %9s %9s %6s %7s"
#define BOLD "\033[1m"
#define PLAIN "\033[0m"

enum { TAB_COLUMNS = 8, LINE_MAX_BYTES = 400 };

static ShortText cost_text(const Listing *listing, const Weight *weight)
{
    double total = listing->model->total.value[COUNTER_COST];
    if (weight->samples == 0)
        return (ShortText){""};
    /* Hardware gives most stores no latency, which does not make them free. */
    return weight->cost > 0 && total > 0 ? format_percent(weight->cost / total)
                                         : (ShortText){"stores"};
}

static ShortText remote_text(const Weight *weight)
{
    return weight->cost > 0 ? format_weight_remote_share(weight) : (ShortText){""};
}

static ShortText bytes_text(double bytes)
{
    return bytes > 0 ? format_bytes(bytes) : (ShortText){""};
}

static char *printable(const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (; text && *text && line->len < LINE_MAX_BYTES; text++) {
        if (*text == '\t')
            g_string_append_printf(line, "%*s", TAB_COLUMNS - (int)(line->len % TAB_COLUMNS), "");
        else
            g_string_append_c(line, *text);
    }
    if (text && *text)
        g_string_append(line, "...");
    return safe_text_line(line->str);
}

static char *body_of(const Section *section, const Entry *entry)
{
    g_autofree char *text = printable(entry->text);
    if (entry->kind == ENTRY_GAP)
        return g_strdup("  ...");
    if (entry->kind == ENTRY_INSTRUCTION)
        return g_strdup_printf("%9" PRIx64 ":  %s", entry->address, text);
    if (entry->file == section->title)
        return g_strdup_printf("%5u  %s", entry->line, text);
    g_autofree char *name = g_path_get_basename(entry->file);
    g_autofree char *safe_name = safe_text_line(name);
    return g_strdup_printf("%s:%u  %s", safe_name, entry->line, g_strchug(text));
}

static void print_entry(const Listing *listing, const Section *section, const Entry *entry,
                        const Page *page)
{
    static const EntryCounts nothing;
    const EntryCounts *counts = entry->counts ? entry->counts : &nothing;
    Weight own = counters_weight(&counts->own);
    g_autofree char *body = body_of(section, entry);
    bool bold = page->styled && entry->counts;
    fprintf(page->out, "%s" GUTTER " | %s%s\n", bold ? BOLD : "", cost_text(listing, &own).text,
            remote_text(&own).text, bytes_text(counts->own.value[COUNTER_FIRST_TOUCH_BYTES]).text,
            bytes_text(counts->allocated_bytes).text, cost_text(listing, &counts->allocated).text,
            remote_text(&counts->allocated).text, g_strchomp(body), bold ? PLAIN : "");
}

void listing_print(const Listing *listing, const Page *page)
{
    for (guint i = 0; i < listing->sections->len; i++) {
        const Section *section = listing->sections->pdata[i];
        page_heading(page, "%s", section->title);
        for (guint j = 0; j < section->warnings->len; j++)
            page_paragraph(page, "Warning: ", "%s", (const char *)section->warnings->pdata[j]);
        fprintf(page->out, "%14s %9s %24s |\n" GUTTER " |\n", "-- accesses --", "first",
                "---- allocated here ----", "cost", "remote", "touched", "size", "cost", "remote");
        for (guint j = 0; j < section->entries->len; j++)
            print_entry(listing, section, &g_array_index(section->entries, Entry, j), page);
        fputc('\n', page->out);
    }
    if (listing->omitted > 0)
        page_paragraph(page, "", "%zu more are left out: see them with --limit 0.",
                       listing->omitted);
    if (listing->sections->len > 0)
        page_paragraph(page, "",
                       "cost is a share of the whole profile's, and remote a share of that cost. "
                       "~ marks fewer than %d samples.",
                       ENOUGH_SAMPLES);
}

typedef struct {
    const Section *section;
    const Entry *entry;
} ListingRow;

static void put_row(json_object *row, const Model *model, const void *item)
{
    const Section *section = ((const ListingRow *)item)->section;
    const Entry *entry = ((const ListingRow *)item)->entry;
    bool is_instruction = entry->kind == ENTRY_INSTRUCTION;
    g_autofree char *address = g_strdup_printf("0x%" PRIx64, entry->address);
    put_text(row, "section", section->title);
    put_text(row, "module", section->module);
    put_text(row, "file", entry->file);
    put_number(row, "line", known_unless_zero(entry->line));
    put_text(row, "address", is_instruction ? address : NULL);
    put_text(row, "text", entry->text);
    put_flag(row, "source_is_newer", section->has_newer_source);
    put_counters(row, model, &entry->counts->own);
    put_number(row, "allocations", entry->counts->allocations);
    put_number(row, "allocated_bytes", entry->counts->allocated_bytes);
    put_number(row, "allocated_samples", entry->counts->allocated.samples);
    put_number(row, "allocated_cost", entry->counts->allocated.cost);
    put_number(row, "allocated_remote_cost", entry->counts->allocated.remote_cost);
}

Result *listing_result(const Listing *listing)
{
    Result *result = result_new(listing->model, (RowWriter){put_row});
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    result_own(result, rows, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < listing->sections->len; i++) {
        const Section *section = listing->sections->pdata[i];
        for (guint j = 0; j < section->entries->len; j++) {
            const Entry *entry = &g_array_index(section->entries, Entry, j);
            if (!entry->counts)
                continue;
            ListingRow *row = g_new(ListingRow, 1);
            *row = (ListingRow){section, entry};
            g_ptr_array_add(rows, row);
            result_add_counted(result, row, &entry->counts->own);
        }
    }
    result_sort_by_cost(result);
    return result;
}

json_object *listing_summary_to_json(const Listing *listing)
{
    json_object *summary = overview_to_json(listing->model);
    json_object *warnings = put_list(summary, "warnings");
    for (guint i = 0; i < listing->sections->len; i++) {
        const Section *section = listing->sections->pdata[i];
        for (guint j = 0; j < section->warnings->len; j++)
            put_text(append_object(warnings), "text", section->warnings->pdata[j]);
    }
    return summary;
}
