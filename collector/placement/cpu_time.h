/* Reads a process's CPU time and page faults, for the time in the kernel that samples leave out. */
#pragma once

#include <sys/types.h>

#include "proto/sequencer.h"

/* The last reading. Start from {0}, with `time_ns` when the process began. */
typedef struct {
    uint64_t time_ns;
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t page_faults;
} CpuTimeReading;

/* Takes a new reading, and adds what has changed since the last to `out`, unless that is NULL. */
void cpu_time_read(CpuTimeReading *last, pid_t pid, int pidfd, uint64_t time_ns, Sequencer *out);
