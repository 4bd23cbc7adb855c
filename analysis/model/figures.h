/* Figures that derive from a model, for text, JSON and the web page alike. One that is unknown is
 * NAN, which JSON writes as null and text as a dash. */
#pragma once

#include "analysis/model/model.h"

double node_number(uint16_t node);

/* For a line number, a distance or a size, of which 0 means unknown. */
double known_unless_zero(double value);

/* A profile's MPI rank, or else its place among the files. */
uint32_t profile_rank(const Model *model, uint32_t profile);

/* Of the cost, and 0 where there is none. */
double weight_remote_share(const Weight *weight);

/* Of the memory cost. */
double weight_remote_memory_share(const Weight *weight);

/* How many of the samples went to memory, judging by their cost. */
double weight_memory_samples(const Weight *weight);

/* The share of all stores that have no latency, and so no cost. Only hardware has such stores. */
double store_share(const Model *model, const Counters *counters);

/* An array of ModelFrame: the callers that have a line, on a site's costliest call path, from the
 * site's own frame outwards. */
GArray *site_callers(const ModelSite *site);

/* In cycles. */
typedef struct {
    double mean;
    double p50;
    double p99;
} Latencies;

Latencies latencies_of(const Counters *counters);
