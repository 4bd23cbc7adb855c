/* A made-up server of 384 CPUs and 8 nodes, whose samples take the daemon's own way: from the rings
 * through the router, a feed and a worker's pipeline to a client's socket.
 *
 * The CPUs of nodes 0 to 5 read pages of their own node, and those of nodes 6 and 7 pages of node
 * 0. So each node makes an eighth of the accesses, and a quarter of them are remote. */
#pragma once

#include "proto/batch.h"

enum { LARGE_CPUS = 384, LARGE_NODES = 8, LARGE_LOCAL_NODES = 6 };

typedef struct LargeMachine LargeMachine;

/* `name` is a section of machines.ini. The sink gets what the client receives. */
LargeMachine *large_machine_new(const char *name, size_t feed_bytes, RecordSink sink);

/* Each CPU takes so many samples, and the worker gets through at most `worker_samples`. */
void large_machine_run_round(LargeMachine *machine, size_t each_cpu, size_t worker_samples);

/* The CPU time that the daemon's code has taken. */
uint64_t large_machine_daemon_ns(const LargeMachine *machine);

/* Lets the worker catch up first. */
void large_machine_free(LargeMachine *machine);
