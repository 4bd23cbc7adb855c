#include "analysis/replay/node_map.h"

#include <string.h>

#include "proto/message.h"

static Np__Node__Kind kind_of(const NodeMap *map, const Np__Node *node,
                              const AnalysisOptions *options)
{
    if (options->overrides_hbm && map->first_cpu[node->id] == CPU_UNKNOWN) {
        for (size_t i = 0; i < options->hbm_node_count; i++) {
            if (options->hbm_nodes[i] == node->id)
                return NP__NODE__KIND__HBM;
        }
        return NP__NODE__KIND__EXPANDER;
    }
    bool is_known = node->kind == NP__NODE__KIND__DRAM || node->kind == NP__NODE__KIND__HBM;
    return is_known ? node->kind : NP__NODE__KIND__EXPANDER;
}

static void keep_cpus(NodeMap *map, const Np__Topology *given, Np__Topology *kept)
{
    for (size_t i = 0; i < given->n_cpus; i++) {
        Np__Cpu *cpu = given->cpus[i];
        if (cpu->id >= MAX_CPUS || node_map_checked(map, cpu->node) == NODE_UNKNOWN ||
            (kept->n_cpus > 0 && cpu->id <= kept->cpus[kept->n_cpus - 1]->id))
            continue;
        kept->cpus[kept->n_cpus++] = cpu;
        map->node_of_cpu[cpu->id] = (uint16_t)cpu->node;
        map->socket_of_cpu[cpu->id] = cpu->socket;
        map->first_cpu[cpu->node] = MIN(map->first_cpu[cpu->node], (uint16_t)cpu->id);
    }
}

static void index_node(NodeMap *map, const Np__Node *node)
{
    map->nodes[node->id] = node;
    if (map->first_cpu[node->id] != CPU_UNKNOWN)
        map->cpu_nodes[map->cpu_node_count++] = (uint16_t)node->id;
    if (node->kind != NP__NODE__KIND__HBM)
        return;
    uint8_t *is_near = map->is_near[node->id] = g_malloc0(MAX_CPUS);
    for (size_t i = 0; i < node->n_local_cpus; i++) {
        if (node->local_cpus[i] < MAX_CPUS)
            is_near[node->local_cpus[i]] = true;
    }
}

NodeMap *node_map_new(const Np__Topology *topology, const AnalysisOptions *options)
{
    static const Np__Topology empty = NP__TOPOLOGY__INIT;
    const Np__Topology *given = topology ? topology : &empty;
    NodeMap *map = g_new0(NodeMap, 1);
    memset(map->node_of_cpu, 0xff, sizeof map->node_of_cpu);
    memset(map->first_cpu, 0xff, sizeof map->first_cpu);

    size_t most = MIN(given->n_nodes, MAX_NODES);
    g_autofree Np__Node *copies = g_new(Np__Node, most + 1);
    g_autofree Np__Node **nodes = g_new(Np__Node *, most + 1);
    g_autofree Np__Cpu **cpus = g_new(Np__Cpu *, MAX_CPUS);
    Np__Topology kept = NP__TOPOLOGY__INIT;
    kept.nodes = nodes;
    kept.cpus = cpus;
    for (size_t i = 0; i < given->n_nodes; i++) {
        const Np__Node *node = given->nodes[i];
        if (node->id >= MAX_NODES || (kept.n_nodes > 0 && node->id <= nodes[kept.n_nodes - 1]->id))
            continue;
        copies[kept.n_nodes] = *node;
        nodes[kept.n_nodes] = &copies[kept.n_nodes];
        map->nodes[node->id] = nodes[kept.n_nodes++];
    }
    keep_cpus(map, given, &kept);
    for (size_t i = 0; i < kept.n_nodes; i++) {
        nodes[i]->kind = kind_of(map, nodes[i], options);
        if (kept.n_nodes != given->n_nodes || nodes[i]->n_distances != kept.n_nodes)
            nodes[i]->n_distances = 0;
    }
    map->topology = message_copy(&kept.base);
    for (size_t i = 0; i < map->topology->n_nodes; i++)
        index_node(map, map->topology->nodes[i]);
    return map;
}

char *format_id_list(const uint32_t *ids, size_t count)
{
    bool present[MAX_CPUS + 1] = {0};
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] < MAX_CPUS) {
            present[ids[i]] = true;
            end = MAX(end, ids[i] + 1);
        }
    }
    GString *text = g_string_new(NULL);
    for (uint32_t id = 0; id < end; id++) {
        if (!present[id])
            continue;
        g_string_append_printf(text, "%s%u", text->len > 0 ? "," : "", id);
        uint32_t first = id;
        while (present[id + 1])
            id++;
        if (id > first)
            g_string_append_printf(text, "-%u", id);
    }
    return g_string_free(text, FALSE);
}

Binding node_map_binding(const NodeMap *map, const uint32_t *cpus, size_t count, char **nodes,
                         uint16_t *any_cpu)
{
    g_autofree uint32_t *seen = g_new(uint32_t, count + 1);
    size_t known = 0;
    bool one_node = true;
    bool one_socket = true;
    *any_cpu = CPU_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        uint16_t node = node_map_node_of(map, cpus[i]);
        if (node == NODE_UNKNOWN)
            continue;
        if (known == 0)
            *any_cpu = (uint16_t)cpus[i];
        seen[known++] = node;
        int32_t socket = map->socket_of_cpu[cpus[i]];
        one_node &= node == seen[0];
        one_socket &= socket >= 0 && socket == map->socket_of_cpu[*any_cpu];
    }
    *nodes = format_id_list(seen, known);
    if (known == 0)
        return BINDING_UNKNOWN;
    if (one_node)
        return BINDING_PINNED;
    /* On a machine of one socket, that socket is no binding. */
    const Np__Topology *topology = map->topology;
    for (size_t i = 0; one_socket && i < topology->n_cpus; i++) {
        if (topology->cpus[i]->socket != map->socket_of_cpu[*any_cpu])
            return BINDING_SOCKET;
    }
    return BINDING_FREE;
}

void node_map_free(NodeMap *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < MAX_NODES; i++)
        g_free(map->is_near[i]);
    message_free(map->topology);
    g_free(map);
}
