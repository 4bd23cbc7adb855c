/* The records of a stretch of time, in the order in which a replay takes them, while the thinner
 * decides which of them to keep. */
#pragma once

#include "proto/batch.h"

typedef struct {
    RecordKind kind;
    bool is_dropped;
    union {
        Np__Event *event; /* owned */
        Block block;
        PageRun page_run;
        Touch touch;
        Mark mark;
        Sample sample;
    };
} WindowRecord;

typedef struct {
    WindowRecord *at;
    size_t count;
} Window;
