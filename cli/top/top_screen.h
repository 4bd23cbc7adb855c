/* What `numaprof top` shows of a model, as lines of text that are safe for a terminal. */
#pragma once

#include "analysis/model/model.h"

typedef enum { LINE_PLAIN, LINE_HEADING, LINE_SELECTED } LineStyle;

typedef struct {
    char *text;
    LineStyle style;
} ScreenLine;

typedef struct {
    uint32_t pid;
    const char *name;
    unsigned threads; /* that were sampled */
    double taken;
    double unpinned_samples;
    double touched_bytes;
    Weight weight;
} TopProcess;

/* The processes that were sampled, busiest first. They borrow from the model. */
GArray *top_processes(const Model *model);

/* Each returns at most `rows` ScreenLines, for g_array_unref(). */
GArray *top_screen_processes(const Model *model, const GArray *processes, uint32_t selected_pid,
                             unsigned rows);
GArray *top_screen_process(const Model *model, uint32_t pid, unsigned rows);
