#include "cli/recording/budget/size_budget.h"

#include <string.h>

#include "base/clock.h"
#include "base/format.h"
#include "cli/recording/budget/compaction.h"

#define LIVE_WINDOW_NS (400 * NS_PER_MS)
#define WINDOWS_IN_RUN                                                        \
    1024 /* totals are joined within one, so this is their resolution in time \
          */
#define END_BYTES 4096
#define MAX_ONE_IN (UINT32_C(1) << 24)

/* The rest of the budget takes what comes while the file is being copied. */
#define COMPACT_AT_SHARE 0.9

/* A copy that is not smaller than this share of the original shows that no more can be won. */
#define USEFUL_SHARE 0.95

/* With fewer records than one for so many bytes, it is not they that fill the file, and joining
 * the totals is tried without lowering the rate. */
#define BYTES_PER_RECORD 48

struct SizeBudget {
    ProfileWriter *writer;
    Thinner *thinner;
    char *path;
    uint64_t max_bytes;
    uint64_t limit_bytes; /* higher than max_bytes once that could not be kept to */
    uint64_t largest_write_bytes;
    uint32_t one_in;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t removed_records; /* of the thinner's output, by compactions */
    char *excuse;             /* why the budget was not kept */

    Compaction *compaction; /* or NULL; the next two are of its start */
    uint64_t original_bytes;
    uint64_t original_records;
};

static bool write_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    RecordSink file = profile_writer_sink(((SizeBudget *)context)->writer);
    return file.catalog(file.context, catalog, error);
}

static bool write_batch(void *context, const Batch *batch, GError **error)
{
    SizeBudget *budget = context;
    RecordSink file = profile_writer_sink(budget->writer);
    return file.batch(file.context, batch, error) && profile_writer_flush(budget->writer, error);
}

SizeBudget *size_budget_new(ProfileWriter *writer, const char *path, uint64_t max_bytes)
{
    SizeBudget *budget = g_new0(SizeBudget, 1);
    budget->writer = writer;
    budget->thinner = thinner_new((RecordSink){write_catalog, write_batch, budget});
    budget->path = g_strdup(path);
    budget->max_bytes = budget->limit_bytes = max_bytes;
    budget->one_in = 1;
    return budget;
}

uint64_t size_budget_file_bytes(const SizeBudget *budget)
{
    return profile_writer_bytes(budget->writer);
}

static uint64_t records_in_file(const SizeBudget *budget)
{
    return thinner_record_count(budget->thinner) - budget->removed_records;
}

static void give_up(SizeBudget *budget, char *excuse)
{
    g_free(budget->excuse);
    budget->excuse = excuse;
    budget->limit_bytes = 2 * MAX(budget->limit_bytes, size_budget_file_bytes(budget));
}

static void give_up_for(SizeBudget *budget, const GError *failure)
{
    give_up(budget, g_strdup_printf("the file could not be rewritten: %.*s",
                                    (int)strcspn(failure->message, "\n"), failure->message));
}

static bool start_compaction(SizeBudget *budget, GError **error)
{
    if (!thinner_flush(budget->thinner, error))
        return false;
    budget->original_bytes = size_budget_file_bytes(budget);
    budget->original_records = records_in_file(budget);
    bool halves = budget->original_records >= budget->original_bytes / BYTES_PER_RECORD &&
                  budget->one_in < MAX_ONE_IN;
    uint32_t one_in = halves ? 2 : 1;
    budget->one_in *= one_in;
    thinner_set(budget->thinner, budget->one_in, LIVE_WINDOW_NS);
    uint64_t window_ns = MAX((budget->last_ns - budget->first_ns) / WINDOWS_IN_RUN, LIVE_WINDOW_NS);
    g_autoptr(GError) failure = NULL;
    budget->compaction =
        compaction_start(budget->writer, budget->path, one_in, window_ns, &failure);
    if (!budget->compaction)
        give_up_for(budget, failure);
    return true;
}

static bool finish_compaction(SizeBudget *budget, GError **error)
{
    g_autoptr(Compaction) compaction = g_steal_pointer(&budget->compaction);
    if (!profile_writer_flush(budget->writer, error))
        return false;
    uint64_t added_bytes = size_budget_file_bytes(budget) - budget->original_bytes;
    g_autoptr(GError) failure = NULL;
    uint64_t copied;
    ProfileWriter *writer = compaction_finish(compaction, budget->writer, &copied, &failure);
    if (!writer) {
        give_up_for(budget, failure);
        return true;
    }
    profile_writer_free(budget->writer);
    budget->writer = writer;
    budget->removed_records += budget->original_records - copied;
    budget->largest_write_bytes /= 2;
    if ((double)(size_budget_file_bytes(budget) - added_bytes) >
        USEFUL_SHARE * (double)budget->original_bytes)
        give_up(budget, g_strdup("it is filled by what cannot be thinned: symbols, threads, marks "
                                 "of regions, or blocks and pages that live long"));
    return true;
}

static bool keep_within_limit(SizeBudget *budget, GError **error)
{
    bool is_full = size_budget_file_bytes(budget) + 2 * budget->largest_write_bytes + END_BYTES >
                   budget->limit_bytes;
    bool is_nearly_full =
        (double)size_budget_file_bytes(budget) > COMPACT_AT_SHARE * (double)budget->limit_bytes;
    if (!budget->compaction && (is_full || is_nearly_full) && !start_compaction(budget, error))
        return false;
    /* While we wait, the daemon holds the records, and thins them if it must. */
    if (budget->compaction && (is_full || compaction_is_ready(budget->compaction)))
        return finish_compaction(budget, error);
    return true;
}

static bool take_batch(void *context, const Batch *batch, GError **error)
{
    SizeBudget *budget = context;
    budget->last_ns = MAX(budget->last_ns, batch->watermark_ns);
    if (budget->first_ns == 0)
        budget->first_ns = budget->last_ns;
    uint64_t before = size_budget_file_bytes(budget);
    RecordSink thinner = thinner_sink(budget->thinner);
    if (!thinner.batch(thinner.context, batch, error))
        return false;
    uint64_t written = size_budget_file_bytes(budget) - before;
    budget->largest_write_bytes =
        MIN(MAX(budget->largest_write_bytes, written), budget->limit_bytes / 8);
    return keep_within_limit(budget, error);
}

RecordSink size_budget_sink(SizeBudget *budget)
{
    return (RecordSink){write_catalog, take_batch, budget};
}

char *size_budget_describe(const SizeBudget *budget)
{
    bool is_over = budget->excuse && size_budget_file_bytes(budget) > budget->max_bytes;
    if (budget->one_in == 1 && !is_over)
        return NULL;
    g_autofree char *size = g_format_size(budget->max_bytes);
    g_autofree char *ascii_size = g_str_to_ascii(size, "C");
    GString *text = g_string_new(NULL);
    if (budget->one_in > 1)
        phrase_add(text, " ",
                   "For a size of %s (--max-size), the profile keeps down to one sample in %u, and "
                   "likewise of short-lived blocks and their first touches, with weights.",
                   ascii_size, budget->one_in);
    if (is_over)
        phrase_add(text, " ", "The profile is larger than %s, because %s.", ascii_size,
                   budget->excuse);
    return g_string_free(text, false);
}

/* An unfinished copy is of no use to a file that fits. */
static bool settle(SizeBudget *budget, GError **error)
{
    bool succeeded = !budget->original_bytes || thinner_flush(budget->thinner, error);
    succeeded = succeeded && profile_writer_flush(budget->writer, error);
    while (succeeded && size_budget_file_bytes(budget) + END_BYTES > budget->limit_bytes) {
        succeeded =
            budget->compaction ? finish_compaction(budget, error) : start_compaction(budget, error);
    }
    g_clear_pointer(&budget->compaction, compaction_free);
    return succeeded;
}

bool size_budget_close(SizeBudget *budget, const Np__End *end, GError **error)
{
    if (!settle(budget, error))
        return false;
    g_autofree char *text = size_budget_describe(budget);
    Np__Note note = NP__NOTE__INIT;
    note.code = "size-budget";
    note.text = text;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.end = (Np__End *)end;
    catalog.notes = (Np__Note *[]){&note};
    catalog.n_notes = text != NULL;
    return (!(end || text) || write_catalog(budget, &catalog, error)) &&
           profile_writer_close(budget->writer, error);
}

void size_budget_free(SizeBudget *budget)
{
    if (!budget)
        return;
    compaction_free(budget->compaction);
    /* A recording that failed is not closed, and keeps what it has all the same. */
    if (budget->original_bytes && profile_writer_fd(budget->writer) >= 0)
        thinner_flush(budget->thinner, NULL);
    thinner_free(budget->thinner);
    profile_writer_free(budget->writer);
    g_free(budget->excuse);
    g_free(budget->path);
    g_free(budget);
}
