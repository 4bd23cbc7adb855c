/* Decides where each thread would run on a larger machine. */
#pragma once

#include "analysis/replay/node_map.h"
#include "proto/batch.h"

typedef struct Emulation Emulation;

Emulation *emulation_new(const AnalysisOptions *options, size_t *usage);

/* All of the profile goes through these two before anything is asked. */
void emulation_preview_catalog(Emulation *emulation, const Np__Catalog *part);
void emulation_preview(Emulation *emulation, const Batch *batch);

/* The CPU of the emulated machine that a thread would run on. */
uint16_t emulation_cpu(Emulation *emulation, const NodeMap *nodes, uint32_t pid, uint32_t tid);

/* How many threads do the work, in the busiest process and its siblings. */
size_t emulation_workers(Emulation *emulation);

void emulation_free(Emulation *emulation);
