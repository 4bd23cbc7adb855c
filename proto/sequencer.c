#include "proto/sequencer.h"

#include "proto/message.h"

/* With the largest possible columns beside them, these still fit one message. */
#define BATCH_MAX_EVENT_BYTES (UINT32_C(4) << 20)

struct Sequencer {
    GPtrArray *catalogs;
    GArray *pending[RECORD_KIND_COUNT];
    uint64_t watermark_ns;
};

static void clear_event(void *element)
{
    message_free(*(Np__Event **)element);
}

Sequencer *sequencer_new(void)
{
    Sequencer *sequencer = g_new0(Sequencer, 1);
    sequencer->catalogs = g_ptr_array_new_with_free_func(message_free);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        sequencer->pending[kind] = g_array_new(false, false, record_size(kind));
    g_array_set_clear_func(sequencer->pending[RECORD_EVENT], clear_event);
    return sequencer;
}

void sequencer_add_catalog(Sequencer *sequencer, const Np__Catalog *catalog)
{
    g_ptr_array_add(sequencer->catalogs, message_copy(&catalog->base));
}

void sequencer_add_note(Sequencer *sequencer, const char *code, const char *text, uint32_t pid)
{
    Np__Note note = NP__NOTE__INIT;
    note.code = (char *)code;
    note.text = (char *)text;
    note.pid = pid;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_notes = 1;
    catalog.notes = (Np__Note *[]){&note};
    sequencer_add_catalog(sequencer, &catalog);
}

void sequencer_add_symbol(Sequencer *sequencer, uint32_t location, const Np__Frame *only_frame)
{
    Np__Symbol symbol = NP__SYMBOL__INIT;
    symbol.location = location;
    symbol.n_frames = 1;
    symbol.frames = (Np__Frame *[]){(Np__Frame *)only_frame};
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_symbols = 1;
    catalog.symbols = (Np__Symbol *[]){&symbol};
    sequencer_add_catalog(sequencer, &catalog);
}

void sequencer_add_event(Sequencer *sequencer, const Np__Event *event)
{
    Np__Event *copy = message_copy(&event->base);
    g_array_append_val(sequencer->pending[RECORD_EVENT], copy);
}

void sequencer_add_loss(Sequencer *sequencer, uint64_t time_ns, Np__Loss__What what, uint64_t count)
{
    Np__Loss loss = NP__LOSS__INIT;
    loss.what = what;
    loss.count = count;
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.what_case = NP__EVENT__WHAT_LOSS;
    event.loss = &loss;
    sequencer_add_event(sequencer, &event);
}

void sequencer_add_block(Sequencer *sequencer, const Block *block)
{
    g_array_append_vals(sequencer->pending[RECORD_BLOCK], block, 1);
}

void sequencer_add_page_run(Sequencer *sequencer, const PageRun *run)
{
    g_array_append_vals(sequencer->pending[RECORD_PAGE_RUN], run, 1);
}

void sequencer_add_touch(Sequencer *sequencer, const Touch *touch)
{
    g_array_append_vals(sequencer->pending[RECORD_TOUCH], touch, 1);
}

void sequencer_add_mark(Sequencer *sequencer, const Mark *mark)
{
    g_array_append_vals(sequencer->pending[RECORD_MARK], mark, 1);
}

void sequencer_add_samples(Sequencer *sequencer, const Sample *samples, size_t count)
{
    g_array_append_vals(sequencer->pending[RECORD_SAMPLE], samples, count);
}

size_t sequencer_pending(const Sequencer *sequencer)
{
    size_t count = 0;
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        count += sequencer->pending[kind]->len;
    return count;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static int compare_events(const void *a, const void *b)
{
    return compare_times(&(*(Np__Event *const *)a)->time_ns, &(*(Np__Event *const *)b)->time_ns);
}

/* Sorts the pending records, and returns those that are due as one batch of any size. */
static Batch sort_due(Sequencer *sequencer, uint64_t watermark_ns)
{
    bool everything = watermark_ns == UINT64_MAX;
    Batch due = {.watermark_ns = MAX(sequencer->watermark_ns, everything ? 0 : watermark_ns)};
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        GArray *pending = sequencer->pending[kind];
        due.rows[kind] = pending->data;
        due.count[kind] = pending->len;
        if (!batch_is_ordered(&due, kind))
            g_array_sort(pending, kind == RECORD_EVENT ? compare_events : compare_times);
        if (everything && pending->len)
            due.watermark_ns = MAX(due.watermark_ns, batch_time_ns(&due, kind, pending->len - 1));
        while (!everything && due.count[kind] &&
               batch_time_ns(&due, kind, due.count[kind] - 1) >= due.watermark_ns)
            due.count[kind]--;
    }
    return due;
}

static bool hand_on_in_pieces(const Batch *due, const RecordSink *sink, GError **error)
{
    Batch piece = {0};
    size_t records = 0;
    size_t event_bytes = 0;
    for (BatchCursor run = {0}; batch_next_run(due, &run);) {
        for (size_t i = run.begin; i < run.end; i++) {
            if (records == BATCH_MAX_RECORDS || event_bytes >= BATCH_MAX_EVENT_BYTES) {
                piece.watermark_ns = batch_time_ns(due, run.kind, i);
                if (!sink->batch(sink->context, &piece, error))
                    return false;
                piece = (Batch){0};
                records = event_bytes = 0;
            }
            if (!piece.count[run.kind]++)
                piece.rows[run.kind] = (char *)due->rows[run.kind] + i * record_size(run.kind);
            records++;
            if (run.kind == RECORD_EVENT)
                event_bytes += np__event__get_packed_size(due->events[i]);
        }
    }
    piece.watermark_ns = due->watermark_ns;
    return sink->batch(sink->context, &piece, error);
}

bool sequencer_flush(Sequencer *sequencer, uint64_t watermark_ns, const RecordSink *sink,
                     GError **error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < sequencer->catalogs->len; i++)
        ok = sink->catalog(sink->context, sequencer->catalogs->pdata[i], error);
    g_ptr_array_set_size(sequencer->catalogs, 0);

    Batch due = sort_due(sequencer, watermark_ns);
    sequencer->watermark_ns = due.watermark_ns;
    ok = ok && hand_on_in_pieces(&due, sink, error);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (due.count[kind])
            g_array_remove_range(sequencer->pending[kind], 0, due.count[kind]);
    }
    return ok;
}

void sequencer_free(Sequencer *sequencer)
{
    if (!sequencer)
        return;
    g_ptr_array_unref(sequencer->catalogs);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        g_array_unref(sequencer->pending[kind]);
    g_free(sequencer);
}
