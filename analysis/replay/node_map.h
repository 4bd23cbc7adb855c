/* A topology made safe to use, and quick to ask about places and bindings. */
#pragma once

#include "analysis/replay/options.h"
#include "analysis/replay/thread.h"

/* The kernel's own limits. Nodes and CPUs with higher numbers are left out. */
#define MAX_NODES 1024
#define MAX_CPUS 8192

typedef struct {
    Np__Topology *topology; /* ids rise, kinds are valid, and distances are whole or absent */
    const Np__Node *nodes[MAX_NODES];
    uint8_t *is_near[MAX_NODES]; /* for HBM: by CPU */
    uint16_t node_of_cpu[MAX_CPUS];
    int32_t socket_of_cpu[MAX_CPUS];
    uint16_t cpu_nodes[MAX_NODES]; /* the nodes that have CPUs */
    uint16_t first_cpu[MAX_NODES]; /* by node; CPU_UNKNOWN for one without */
    size_t cpu_node_count;
} NodeMap;

/* The topology may be NULL or nonsense. */
NodeMap *node_map_new(const Np__Topology *topology, const AnalysisOptions *options);

static inline uint16_t node_map_checked(const NodeMap *map, uint32_t node)
{
    return node < MAX_NODES && map->nodes[node] ? (uint16_t)node : NODE_UNKNOWN;
}

static inline uint16_t node_map_node_of(const NodeMap *map, uint32_t cpu)
{
    return cpu < MAX_CPUS ? map->node_of_cpu[cpu] : NODE_UNKNOWN;
}

/* The page's node must be a checked one. */
static inline Place node_map_place(const NodeMap *map, uint32_t cpu, uint16_t page_node)
{
    uint16_t cpu_node = node_map_node_of(map, cpu);
    if (page_node == NODE_UNKNOWN)
        return PLACE_UNPLACED;
    Np__Node__Kind kind = map->nodes[page_node]->kind;
    if (kind == NP__NODE__KIND__EXPANDER)
        return PLACE_EXPANDER;
    if (cpu_node == NODE_UNKNOWN)
        return PLACE_UNPLACED;
    if (kind == NP__NODE__KIND__HBM)
        return map->is_near[page_node][cpu] ? PLACE_HBM_LOCAL : PLACE_HBM_REMOTE;
    return cpu_node == page_node ? PLACE_LOCAL : PLACE_REMOTE;
}

/* Also gives the CPUs' nodes as text, for g_free(), and one CPU of them or CPU_UNKNOWN. */
Binding node_map_binding(const NodeMap *map, const uint32_t *cpus, size_t count, char **nodes,
                         uint16_t *any_cpu);

/* Such as "0-3,8", for g_free(). Numbers from MAX_CPUS up are left out. */
char *format_id_list(const uint32_t *ids, size_t count);

void node_map_free(NodeMap *map);
