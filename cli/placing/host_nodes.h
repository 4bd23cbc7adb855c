/* What placing needs to know of this machine. It reads sysfs, which takes less time than hwloc. */
#pragma once

#include "collector/agent/placing/layout.h"

/* Fills in the nodes that have CPUs, by rising id, and returns how many. */
uint32_t host_cpu_nodes(PlanNode nodes[PLAN_MAX_PARTS]);

/* The nodes on which any thread of the process may run, with equal weights. */
PlanParts host_nodes_of_process(uint32_t pid);

/* The nodes that have memory, with equal weights. */
PlanParts host_memory_nodes(void);

/* What a node could take without swapping: free memory and the page cache. 0 for no such node. */
uint64_t host_available_bytes(uint32_t node);

uint64_t host_huge_page_bytes(void);
bool host_has_huge_pages(void);
bool host_balances_pages(void);
