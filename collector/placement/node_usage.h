/* How much of a process's memory is on each node.
 *
 * numa_maps tells it exactly, but the kernel walks every page for it, and holds the process's mmap
 * lock for at least a whole area at a time. So it is read for small processes only. Larger ones
 * get an estimate from a sample of their pages. */
#pragma once

#include "collector/placement/memory_areas.h"
#include "collector/placement/page_locator.h"

typedef struct {
    uint64_t resident_bytes; /* without hugetlb pages */
    uint64_t hugetlb_bytes;
    uint64_t page_table_bytes;
} ProcessSize;

/* All 0 for a process that is gone. */
ProcessSize process_size_read(pid_t pid);

/* Whether the kernel can walk all its pages in a few hundredths of a second. */
bool process_size_is_walkable(const ProcessSize *size);

/* Start from {0}. */
typedef struct {
    GArray *areas; /* of AreaUsage, by rising address; empty in an estimate */
    uint64_t node_bytes[AREAS_MAX_NODES];
    bool is_estimate;
} NodeUsage;

/* False where nothing could be learnt, as of a process that has ended. */
bool node_usage_read(NodeUsage *usage, pid_t pid, int pidfd, PageLocator *locator);

/* The area that starts at the address, or NULL. */
const AreaUsage *node_usage_find_area(const NodeUsage *usage, uint64_t address);

void node_usage_clear(NodeUsage *usage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NodeUsage, node_usage_clear)
