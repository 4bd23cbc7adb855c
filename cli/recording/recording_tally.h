/* What a recording has brought so far, for the status line and the closing summary. */
#pragma once

#include "cli/recording/resolver.h"
#include "proto/batch.h"

typedef struct {
    uint64_t start_ns;
    const char *sampler;
    bool is_hardware;
    GArray *node_of_cpu;

    uint64_t samples;
    uint64_t placed;   /* samples whose page's node is known */
    uint64_t off_node; /* of those, on another node than the CPU's */
    uint64_t losses[NP__LOSS__WHAT__THINNED + 1];

    double sampled_ns; /* the CPU time that the timer's samples stand for */
    double agent_ns;   /* the part of that within the agent */
    double user_ns;    /* the CPU time that the kernel charged to the target */
    double kernel_ns;
} RecordingTally;

void recording_tally_init(RecordingTally *tally);
void recording_tally_learn_machine(RecordingTally *tally, const Np__Catalog *catalog);
void recording_tally_add_samples(RecordingTally *tally, const Batch *batch);
void recording_tally_add_events(RecordingTally *tally, const Batch *batch);

/* For samples that have their locations. */
void recording_tally_add_agent_time(RecordingTally *tally, const Batch *batch,
                                    const Resolver *resolver);

/* Samples, the kernel's events and the agent's. */
uint64_t recording_tally_lost_records(const RecordingTally *tally);

void recording_tally_clear(RecordingTally *tally);
