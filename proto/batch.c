#include "proto/batch.h"

typedef struct {
    uint64_t time_ns;
    RecordKind kind;
} RecordOrder;

static bool precedes(RecordOrder a, RecordOrder b)
{
    return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.kind < b.kind);
}

bool batch_next_run(const Batch *batch, BatchCursor *cursor)
{
    RecordOrder first = {UINT64_MAX, RECORD_KIND_COUNT};
    RecordOrder second = first;
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (cursor->next[kind] == batch->count[kind])
            continue;
        RecordOrder head = {batch_time_ns(batch, kind, cursor->next[kind]), kind};
        if (precedes(head, first)) {
            second = first;
            first = head;
        } else if (precedes(head, second)) {
            second = head;
        }
    }
    if (first.kind == RECORD_KIND_COUNT)
        return false;

    RecordKind kind = first.kind;
    size_t end = second.kind == RECORD_KIND_COUNT ? batch->count[kind] : cursor->next[kind] + 1;
    while (end < batch->count[kind] &&
           precedes((RecordOrder){batch_time_ns(batch, kind, end), kind}, second))
        end++;
    cursor->kind = kind;
    cursor->begin = cursor->next[kind];
    cursor->end = cursor->next[kind] = end;
    return true;
}

bool batch_is_ordered(const Batch *batch, RecordKind kind)
{
    for (size_t i = 1; i < batch->count[kind]; i++) {
        if (batch_time_ns(batch, kind, i) < batch_time_ns(batch, kind, i - 1))
            return false;
    }
    return true;
}

size_t batch_records(const Batch *batch)
{
    size_t records = 0;
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        records += batch->count[kind];
    return records;
}
