/* How the run was set up, so that no fix advises what it did already or cannot do. */
#pragma once

#include "analysis/model/model.h"

/* Of the variables that steer placement, which are all that a profile keeps. NULL where unset. */
const char *run_environment(const Model *model, const char *name);

/* Whether the command line has numactl with an option that starts so, such as "--local". */
bool run_has_numactl_option(const Model *model, const char *start);

bool code_is_openmp_region(const ModelLocation *location);
bool run_uses_openmp(const Model *model);

/* The file name of an allocator library that stands in for the C library's, or NULL. */
const char *run_other_allocator(const Model *model);

/* Whether these ModelThreads are separate processes of one recording, such as forked workers. */
bool threads_are_processes(const GPtrArray *threads);

bool thread_is_unpinned(const ModelThread *thread);

/* Those with a real part in the work, as a list of ModelThread. */
GPtrArray *run_busy_threads(const Model *model);

/* Whether most of the work ran under a thread policy of this mode. */
bool run_has_policy(const Model *model, Np__Policy__Mode mode);

/* The most that the run kept in memory, on all nodes. */
double run_peak_bytes(const Model *model);

/* NULL where the run has nothing on that node, and nothing is known of it. */
const NodePages *run_node_pages(const Model *model, uint16_t node);

/* Whether its cpuset allows memory there, or is unknown. */
bool thread_may_use_node(const ModelThread *thread, uint16_t node);

/* The same for every busy thread. */
bool run_may_use_node(const Model *model, uint16_t node);

/* Whether the program was started with these CPUs, rather than choosing them. */
bool affinity_is_from_launch(const Model *model, const AffinityChange *affinity);

/* Whether the environment asks OpenMP to bind its threads. */
bool run_asks_openmp_to_bind(const Model *model);

/* What the run could put on a node beyond what it keeps there. */
double run_room_on_node(const Model *model, uint16_t node);

/* Whether the node has a CPU for each busy thread and room for all of the memory. */
bool run_fits_on_node(const Model *model, uint16_t node);
