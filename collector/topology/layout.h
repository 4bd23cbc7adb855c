/* What hwloc and sysfs tell of a machine's nodes and CPUs, before it becomes a Topology. */
#pragma once

#include <glib.h>
#include <hwloc.h>
#include <stdbool.h>

#include "proto/profile.pb-c.h"

#define LAYOUT_MAX_NODES 1024 /* the kernel's own limit, on their count and on their numbers */
#define LAYOUT_MAX_CPUS 32768

typedef struct {
    uint32_t id;
    hwloc_bitmap_t own_cpus;
    hwloc_bitmap_t near_cpus; /* those that hwloc attaches it to */
    uint64_t bytes;
    uint64_t bandwidth_mib_s;
    uint64_t latency_ns;
    char *subtype;     /* NULL for none */
    GArray *distances; /* of uint32_t, to each node by rising id */
} LayoutNode;

typedef struct {
    GPtrArray *nodes;  /* of LayoutNode, by rising id */
    GArray *cpus;      /* of Np__Cpu, each with its socket and core */
    GPtrArray *caches; /* from cache_list_new() */
    char *cpu_model;
} MachineLayout;

/* The CPUs of each node are inferred, since hwloc does not say which nodes have none. */
MachineLayout *layout_from_hwloc(hwloc_topology_t topology, GError **error);

/* Takes the kernel's word on which nodes exist, whose the CPUs are, and the distances.
 * Changes nothing where `directory`, normally /sys/devices/system/node, lists no nodes. */
void layout_apply_sysfs(MachineLayout *layout, const char *directory);

/* The node of that id, which is added if it is new. */
LayoutNode *layout_node(MachineLayout *layout, uint32_t id);

/* Gives each node its kind. `machine` has the other facts, and the result is a copy of it. */
Np__Machine *layout_describe(const MachineLayout *layout, Np__Machine machine);

MachineLayout *layout_new(void);
void layout_free(MachineLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachineLayout, layout_free)
