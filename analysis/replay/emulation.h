/* Decides where each thread would run on a larger machine. */
#pragma once

#include "analysis/replay/node_map.h"
#include "proto/batch.h"

typedef struct Emulation Emulation;

Emulation *emulation_new(size_t *usage);
void emulation_preview(Emulation *emulation, const Batch *batch);

/* The CPU of the emulated machine that a thread would run on. */
uint16_t emulation_cpu(Emulation *emulation, const NodeMap *nodes, uint32_t pid, uint32_t tid);
size_t emulation_workers(Emulation *emulation);
void emulation_free(Emulation *emulation);
