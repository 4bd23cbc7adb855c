/* Chooses the rate of events that threads inherit. Each new thread starts a whole period anew, so
 * one that lives for less than a period is never sampled, and each loses half a period on average.
 * A new thread takes the rate that holds at its birth, so the rate is raised while that matters. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t usual_frequency_hz;
    uint32_t highest_frequency_hz;
    uint64_t since_ns;
    uint64_t exits;      /* of threads since then; the caller counts them */
    uint64_t sampled_ns; /* the CPU time that was sampled since then; likewise */
} ShortThreads;

/* The rate to sample at from now on, given the present one. */
uint32_t short_threads_choose_frequency(ShortThreads *threads, uint32_t present_hz,
                                        uint64_t now_ns);
