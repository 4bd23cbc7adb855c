/* Reports the threads of a process that have to wait for a CPU, from the scheduler's statistics. */
#pragma once

#include <sys/types.h>

#include "proto/sequencer.h"

typedef struct CpuWaitWatch CpuWaitWatch;

CpuWaitWatch *cpu_wait_watch_new(pid_t pid, int pidfd);

/* With NULL for `out`, it only notes where the threads stand. */
void cpu_wait_watch_read(CpuWaitWatch *watch, uint64_t time_ns, Sequencer *out);

void cpu_wait_watch_free(CpuWaitWatch *watch);
