/* Writes a model in another tool's format. Each format is one file, and one row of a table. */
#pragma once

#include <stdio.h>

#include "analysis/model/model.h"

/* One of the figures that a call path has. */
typedef struct {
    const char *name;
    size_t offset; /* in Weight */
    bool is_cost;
} PathMetric;

#define PATH_METRIC_COUNT 5
extern const PathMetric path_metrics[PATH_METRIC_COUNT];

typedef struct {
    bool by_access_site; /* paths are the accessing code alone, without the allocation */
    const PathMetric *metric;
} ExportOptions;

typedef struct {
    const char *name;
    unsigned details; /* the ModelDetail bits that it needs */
    bool uses_paths;  /* then the model must have one site for each call path */
    bool is_binary;
    void (*write)(const Model *model, const ExportOptions *options, FILE *out);
} Exporter;

extern const Exporter exporter_pprof, exporter_callgrind, exporter_folded, exporter_perfetto;

/* Frames come outermost first, and each has a function. */
typedef void PathFn(void *context, const ModelFrame *frames, size_t depth, const Weight *weight);

/* Samples have no call stack. A path is the calls that allocated the data, then a frame for the
 * site, then the inline chain of the instruction that used it. */
void export_paths(const Model *model, const ExportOptions *options, PathFn *take, void *context);

/* Rounded, and within what every format can hold. */
int64_t export_integer(double value);
int64_t path_metric_value(const PathMetric *metric, const Weight *weight);
