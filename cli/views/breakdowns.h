/* Counters in words. Each function prints paragraphs, or nothing where there is nothing to say. */
#pragma once

#include "analysis/model/model.h"
#include "cli/output/text.h"

/* Where the pages lived. */
void print_places(const Page *page, const char *label, const Counters *counters);

/* Whether the threads and the pages were pinned. */
void print_unpinned(const Page *page, const char *label, const Counters *counters);

typedef struct {
    const char *levels;
    const char *latency;
    const char *stores;
} HardwareLabels;

/* What only PEBS and IBS know. */
void print_hardware(const Page *page, const HardwareLabels *labels, const Model *model,
                    const Counters *counters);
