#include "proto/read_ahead.h"

#include <string.h>

#include "base/work_queue.h"
#include "proto/message.h"

typedef struct {
    Batch batch;
    size_t capacities[RECORD_KIND_COUNT];
} Copy;

typedef struct {
    const RecordSink *sink;
    void (*on_batch)(void *context);
    void *context;
    WorkQueue *queue;
    GError *failure; /* the second thread's own until it has ended */
    int has_failed;
} ReadAhead;

static void copy_batch(Copy *copy, const Batch *batch)
{
    copy->batch.watermark_ns = batch->watermark_ns;
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        size_t count = copy->batch.count[kind] = batch->count[kind];
        if (count > copy->capacities[kind]) {
            g_free(copy->batch.rows[kind]);
            copy->batch.rows[kind] = g_malloc_n(count, record_size(kind));
            copy->capacities[kind] = count;
        }
        if (count > 0)
            memcpy(copy->batch.rows[kind], batch->rows[kind], count * record_size(kind));
    }
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++)
        copy->batch.events[i] = message_copy(&batch->events[i]->base);
}

static void clear_copy(void *copy)
{
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        g_free(((Copy *)copy)->batch.rows[kind]);
}

static void deliver_copy(void *copy, void *context)
{
    ReadAhead *ahead = context;
    const Batch *batch = &((Copy *)copy)->batch;
    if (!ahead->failure && !ahead->sink->batch(ahead->sink->context, batch, &ahead->failure))
        g_atomic_int_set(&ahead->has_failed, true);
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++)
        message_free(batch->events[i]);
}

/* All catalogs come before the first batch. */
static bool pass_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    const ReadAhead *ahead = context;
    return ahead->sink->catalog(ahead->sink->context, catalog, error);
}

static bool pass_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    ReadAhead *ahead = context;
    ahead->on_batch(ahead->context);
    Copy *copy = work_queue_take(ahead->queue);
    copy_batch(copy, batch);
    work_queue_submit(ahead->queue, copy);
    return !g_atomic_int_get(&ahead->has_failed);
}

bool profile_read_ahead(ProfileReader *reader, const RecordSink *sink,
                        void (*on_batch)(void *context), void *context, GError **error)
{
    ReadAhead ahead = {sink, on_batch, context};
    ahead.queue = work_queue_new(sizeof(Copy), (GFunc[]){deliver_copy}, 1, clear_copy, &ahead);
    RecordSink passing = {sink->catalog ? pass_catalog : NULL, pass_batch, &ahead};
    g_autoptr(GError) cause = NULL;
    bool succeeded = profile_reader_read(reader, &passing, &cause);
    work_queue_free(ahead.queue);
    if (succeeded && !ahead.failure)
        return true;
    g_propagate_error(error, ahead.failure ? ahead.failure : g_steal_pointer(&cause));
    return false;
}
