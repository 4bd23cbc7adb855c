/* Knows the nodes that the process may run on, and pins its threads to them.
 *
 * Threads that start in the same function are a team, with the main thread as its first member.
 * A team is spread over the nodes in blocks, and spread again whenever it grows. */
#pragma once

#include <stddef.h>

#include "collector/agent/placing/layout.h"

typedef struct PinnedThread PinnedThread;

/* Call it before an OpenMP runtime narrows the affinity. `entry` is the plan's pin-threads, or
 * NULL. */
void pinning_start(PlanTableEntry *entry);

/* The memory nodes of the process's threads, each weighted by the threads that it will have. */
const PlanParts *pinning_home_nodes(void);

/* In the child of a fork: lets it run on all nodes again. */
void pinning_leave_parent(void);

/* Replaces a thread's affinity by what it would be without the plan. 0 is the calling thread. */
void pinning_conceal(long tid, void *cpus, size_t bytes);

/* Reserves a place for a thread that is about to be created. NULL where it is not to be pinned. */
PinnedThread *pinning_reserve(const void *routine);

/* Follow a reservation with one of these: in the new thread, or where there is none. */
void pinning_arrive(PinnedThread *thread);
void pinning_cancel(PinnedThread *thread);
