#include "daemon/supervisor/routing/stage.h"

#include <string.h>

#include "daemon/worker/feed_entry.h"

#define STAGE_LIMIT_BYTES ((size_t)48 << 20)
#define LIFECYCLE_RESERVE_BYTES ((size_t)4 << 20)

struct Stage {
    uint8_t *bytes;
    size_t filled;
    size_t capacity;
    uint64_t cutoff_ns;
    GArray *lifecycle_events; /* offsets of those that are due */
    GArray *waiting;          /* offsets of the records that are not */
};

Stage *stage_new(void)
{
    Stage *stage = g_new0(Stage, 1);
    stage->lifecycle_events = g_array_new(false, false, sizeof(size_t));
    stage->waiting = g_array_new(false, false, sizeof(size_t));
    return stage;
}

static size_t staged_bytes(size_t size)
{
    return sizeof(Staged) + ((size + 7) & ~(size_t)7);
}

static Staged *staged_at(const Stage *stage, size_t offset)
{
    return (Staged *)(stage->bytes + offset);
}

void stage_begin(Stage *stage, uint64_t cutoff_ns)
{
    stage->cutoff_ns = cutoff_ns;
}

/* Accepts the record that has been written at the end. */
static void commit(Stage *stage, bool due)
{
    Staged *record = staged_at(stage, stage->filled);
    record->due = due;
    if (!due)
        g_array_append_val(stage->waiting, stage->filled);
    else if (staged_is_lifecycle_event(record))
        g_array_append_val(stage->lifecycle_events, stage->filled);
    stage->filled += staged_bytes(record->size);
}

bool stage_add(Stage *stage, uint32_t source, const RawRecord *record, bool is_credentials)
{
    Staged header = {.time_ns = record->time_ns,
                     .pid = record->pid,
                     .tid = record->tid,
                     .parent_pid = record->parent_pid,
                     .source = source,
                     .size = (uint32_t)record->size,
                     .kind = (uint8_t)record->kind,
                     .is_credentials = is_credentials};
    bool reserved = staged_is_lifecycle_event(&header) || record->kind == RAW_BROADCAST;
    size_t needed = stage->filled + staged_bytes(record->size);
    if (record->size > FEED_MAX_PAYLOAD_BYTES ||
        needed > STAGE_LIMIT_BYTES + (reserved ? LIFECYCLE_RESERVE_BYTES : 0))
        return false;
    if (needed > stage->capacity) {
        stage->capacity = MAX(2 * needed, (size_t)256 << 10);
        stage->bytes = g_realloc(stage->bytes, stage->capacity);
    }

    Staged *staged = staged_at(stage, stage->filled);
    *staged = header;
    if (record->size)
        memcpy(staged->bytes, record->bytes, record->size);
    commit(stage, record->time_ns < stage->cutoff_ns || record->kind == RAW_BROADCAST);
    return true;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first = (*(const Staged *const *)a)->time_ns;
    uint64_t second = (*(const Staged *const *)b)->time_ns;
    return (first > second) - (first < second);
}

GPtrArray *stage_lifecycle_events(const Stage *stage)
{
    GPtrArray *records = g_ptr_array_sized_new(stage->lifecycle_events->len);
    for (guint i = 0; i < stage->lifecycle_events->len; i++)
        g_ptr_array_add(records,
                        staged_at(stage, g_array_index(stage->lifecycle_events, size_t, i)));
    g_ptr_array_sort(records, compare_times);
    return records;
}

const Staged *stage_next(const Stage *stage, size_t *position)
{
    while (*position < stage->filled) {
        const Staged *record = staged_at(stage, *position);
        *position += staged_bytes(record->size);
        if (record->due && !staged_is_lifecycle_event(record))
            return record;
    }
    return NULL;
}

void stage_end(Stage *stage)
{
    stage->filled = 0;
    g_array_set_size(stage->lifecycle_events, 0);
    for (guint i = 0; i < stage->waiting->len; i++) {
        const Staged *record = staged_at(stage, g_array_index(stage->waiting, size_t, i));
        memmove(staged_at(stage, stage->filled), record, staged_bytes(record->size));
        commit(stage, true);
    }
    g_array_set_size(stage->waiting, 0);
}

void stage_release(Stage *stage)
{
    g_clear_pointer(&stage->bytes, g_free);
    stage->filled = stage->capacity = 0;
    g_array_set_size(stage->lifecycle_events, 0);
    g_array_set_size(stage->waiting, 0);
}

void stage_free(Stage *stage)
{
    if (!stage)
        return;
    g_free(stage->bytes);
    g_array_unref(stage->lifecycle_events);
    g_array_unref(stage->waiting);
    g_free(stage);
}
