/* The container format of perf.data: its events, its optional sections and its records. */
#pragma once

#include <linux/perf_event.h>

#include "cli/import/byte_reader.h"

/* perf's numbers for the sections that we use. */
typedef enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_MODEL = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_CPU_TOPOLOGY = 13,
    FEATURE_NODES = 14,
    FEATURE_PMUS = 16,
    FEATURE_CACHES = 20,
    FEATURE_MEMORY_BLOCKS = 22,
    FEATURE_FOLDER_FORMAT = 24,
    FEATURE_COUNT = 256,
} Feature;

typedef struct PerfFile PerfFile;

/* Takes both the file and the pipe format. Errors are to follow the file's name. */
PerfFile *perf_file_new(GBytes *contents, GError **error);

size_t perf_file_event_count(const PerfFile *file);
const struct perf_event_attr *perf_file_event(const PerfFile *file, size_t index);

/* Empty where the file has no such section. */
ByteReader perf_file_feature(const PerfFile *file, Feature feature);

/* A section that is one string. Free it. */
char *perf_file_feature_text(const PerfFile *file, Feature feature);

/* NULL where perf noted none for that path. */
GBytes *perf_file_build_id(const PerfFile *file, const char *path);

/* Either returns false, with the error set, to end the reading. */
typedef struct {
    /* One of the kernel's records. The event is SIZE_MAX if it is none of the file's. */
    bool (*record)(void *context, size_t event, const void *bytes, size_t size, GError **error);
    /* perf has emptied every ring once more. */
    bool (*round)(void *context, GError **error);
    void *context;
} PerfFileVisitor;

/* Reads as far as the records are intact. May be called again. */
bool perf_file_read(PerfFile *file, const PerfFileVisitor *visitor, GError **error);

/* After a reading: how many samples it met, of any event. */
uint64_t perf_file_sample_count(const PerfFile *file);

/* After a reading: whether part of the file is missing or damaged. */
bool perf_file_is_cut(const PerfFile *file);

void perf_file_free(PerfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_free)
