/* The two witnesses of where CPU time went: the timer's samples, and the kernel's own accounts. */
#pragma once

#include "analysis/replay/sink.h"

/* Start from {0}. */
typedef struct {
    double samples;
    double sampled_ns[TIME_USE_COUNT];
    CpuTime read;
} TimeSums;

static inline void cpu_time_sum(CpuTime *sum, const CpuTime *part)
{
    sum->user_ns += part->user_ns;
    sum->page_fault_ns += part->page_fault_ns;
    sum->other_kernel_ns += part->other_kernel_ns;
    sum->page_faults += part->page_faults;
}

static inline void time_sums_add(TimeSums *sum, const TimeSums *part)
{
    sum->samples += part->samples;
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++)
        sum->sampled_ns[use] += part->sampled_ns[use];
    cpu_time_sum(&sum->read, &part->read);
}
