/* A stage that makes a recording smaller, and keeps the expected value of every sum. It keeps a
 * random share of the samples and of short-lived memory, with weights, and joins running totals. */
#pragma once

#include "proto/batch.h"

typedef struct Thinner Thinner;

/* It hands everything on unchanged until thinner_set(). */
Thinner *thinner_new(RecordSink next);

/* From now on it keeps one in `one_in`, and holds records back for about `window_ns`. A longer
 * window finds more that is short-lived. Flush it first. */
void thinner_set(Thinner *thinner, uint32_t one_in, uint64_t window_ns);

RecordSink thinner_sink(Thinner *thinner);

/* Hands on what it holds. There is always a batch. */
bool thinner_flush(Thinner *thinner, GError **error);

/* How many records of the kinds that take weights it has handed on: samples, touches and blocks. */
uint64_t thinner_record_count(const Thinner *thinner);

void thinner_free(Thinner *thinner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thinner, thinner_free)
