/* A short look at a running process: which node's threads use which addresses. */
#pragma once

#include "analysis/analysis.h"

/* A sample of the process whose page is known. */
typedef struct {
    uint64_t address;
    uint64_t block_start; /* with block_bytes 0 where it is no part of one object */
    uint64_t block_bytes;
    uint32_t owner; /* as in Access */
    uint32_t thread;
    uint16_t cpu_node;
    uint16_t page_node;
    uint8_t page_shift; /* 0 where the size of the page is unknown */
    bool is_remote;
    bool is_unpinned; /* its thread may run on several nodes */
} SeenAccess;

typedef struct {
    Analysis *analysis;
    Model *model;     /* NULL until it is finished */
    GArray *accesses; /* of SeenAccess; once finished, by rising address */
} Observation;

/* Give the records of a recording to analysis_sink() of its analysis. */
Observation *observation_new(void);

/* Keeps only the accesses of that process. */
void observation_finish(Observation *observation, uint32_t pid);

/* The accesses from `start` up to `end`. */
const SeenAccess *observation_within(const Observation *observation, uint64_t start, uint64_t end,
                                     size_t *count);

/* The site of the access's memory, or NULL. */
const ModelSite *observation_site(const Observation *observation, const SeenAccess *access);

void observation_free(Observation *observation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observation, observation_free)
