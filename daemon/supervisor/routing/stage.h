/* Holds one round's raw records, until it is known whose they are. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "collector/raw_record.h"

/* Samplers count up from 1. */
#define SOURCE_PROBES 0

typedef struct {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    uint32_t parent_pid;
    uint32_t source;
    uint32_t size;
    uint8_t kind;
    bool is_credentials; /* bytes are the SavedCredentials of a new program */
    bool due;            /* belongs to this round */
    _Alignas(8) uint8_t bytes[];
} Staged;

/* A lifecycle event changes which processes are followed, or which program one of them runs. */
static inline bool staged_is_lifecycle_event(const Staged *record)
{
    return record->is_credentials || record->kind == RAW_EXEC ||
           (record->kind == RAW_TASK_START && record->tid == record->pid);
}

typedef struct Stage Stage;

Stage *stage_new(void);

/* Records from the cutoff on wait for the next round. Take it before draining: a record's cause
 * is in its ring before the record is made, but may have come after that ring was drained. */
void stage_begin(Stage *stage, uint64_t cutoff_ns);

/* False if the stage is full. Some more room is kept for lifecycle events. */
bool stage_add(Stage *stage, uint32_t source, const RawRecord *record, bool is_credentials);

/* This round's lifecycle events in time order, as pointers to Staged. The caller frees the array.
 */
GPtrArray *stage_lifecycle_events(const Stage *stage);

/* Walks this round's other records in the order of their arrival. Start with *position at 0. */
const Staged *stage_next(const Stage *stage, size_t *position);

/* Drops this round's records. */
void stage_end(Stage *stage);

/* Drops all records, and gives the memory back. */
void stage_release(Stage *stage);

void stage_free(Stage *stage);
