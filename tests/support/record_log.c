#include "tests/support/record_log.h"

#include "proto/message.h"

static void clear_event(void *element)
{
    message_free(*(Np__Event **)element);
}

RecordLog *record_log_new(void)
{
    RecordLog *log = g_new0(RecordLog, 1);
    log->catalogs = g_ptr_array_new_with_free_func(message_free);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        log->records[kind] = g_array_new(false, false, record_size(kind));
    g_array_set_clear_func(log->records[RECORD_EVENT], clear_event);
    log->watermarks = g_array_new(false, false, sizeof(uint64_t));
    return log;
}

static bool keep_catalog(void *context, const Np__Catalog *catalog, GError **error G_GNUC_UNUSED)
{
    RecordLog *log = context;
    g_ptr_array_add(log->catalogs, message_copy(&catalog->base));
    log->catalogs_after_batches += log->watermarks->len > 0;
    return true;
}

static bool keep_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    RecordLog *log = context;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        Np__Event *copy = message_copy(&batch->events[i]->base);
        g_array_append_val(log->records[RECORD_EVENT], copy);
    }
    for (RecordKind kind = RECORD_EVENT + 1; kind < RECORD_KIND_COUNT; kind++)
        g_array_append_vals(log->records[kind], batch->rows[kind], batch->count[kind]);
    g_array_append_val(log->watermarks, batch->watermark_ns);
    return true;
}

RecordSink record_log_sink(RecordLog *log)
{
    return (RecordSink){keep_catalog, keep_batch, log};
}

void record_log_free(RecordLog *log)
{
    if (!log)
        return;
    g_ptr_array_unref(log->catalogs);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        g_array_unref(log->records[kind]);
    g_array_unref(log->watermarks);
    g_free(log);
}
