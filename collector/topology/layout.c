#include "collector/topology/layout.h"

#include "collector/topology/caches.h"
#include "proto/message.h"

#define HBM_BANDWIDTH_RATIO 2

static void node_free(void *pointer)
{
    LayoutNode *node = pointer;
    hwloc_bitmap_free(node->own_cpus);
    hwloc_bitmap_free(node->near_cpus);
    g_free(node->subtype);
    g_array_unref(node->distances);
    g_free(node);
}

MachineLayout *layout_new(void)
{
    MachineLayout *layout = g_new0(MachineLayout, 1);
    layout->nodes = g_ptr_array_new_with_free_func(node_free);
    layout->cpus = g_array_new(false, false, sizeof(Np__Cpu));
    layout->caches = cache_list_new();
    return layout;
}

void layout_free(MachineLayout *layout)
{
    if (!layout)
        return;
    g_ptr_array_unref(layout->nodes);
    g_array_unref(layout->cpus);
    g_ptr_array_unref(layout->caches);
    g_free(layout->cpu_model);
    g_free(layout);
}

LayoutNode *layout_node(MachineLayout *layout, uint32_t id)
{
    unsigned position = 0;
    for (; position < layout->nodes->len; position++) {
        LayoutNode *node = layout->nodes->pdata[position];
        if (node->id == id)
            return node;
        if (node->id > id)
            break;
    }
    LayoutNode *node = g_new0(LayoutNode, 1);
    node->id = id;
    node->own_cpus = hwloc_bitmap_alloc();
    node->near_cpus = hwloc_bitmap_alloc();
    node->distances = g_array_new(false, true, sizeof(uint32_t));
    g_ptr_array_insert(layout->nodes, (int)position, node);
    return node;
}

static bool has_subtype(const LayoutNode *node, const char *subtype)
{
    return g_strcmp0(node->subtype, subtype) == 0;
}

static bool is_named_hbm(const LayoutNode *node)
{
    return has_subtype(node, "HBM") || has_subtype(node, "MCDRAM");
}

static bool is_dram(const LayoutNode *node)
{
    return !is_named_hbm(node) &&
           (!hwloc_bitmap_iszero(node->own_cpus) || has_subtype(node, "DRAM"));
}

static Np__Node__Kind node_kind(const LayoutNode *node, uint64_t dram_mib_s)
{
    if (is_dram(node))
        return NP__NODE__KIND__DRAM;
    /* A GPU's memory is fast for the GPU, and far from every CPU. */
    bool fast = dram_mib_s && node->bandwidth_mib_s / HBM_BANDWIDTH_RATIO >= dram_mib_s &&
                !has_subtype(node, "GPUMemory");
    return is_named_hbm(node) || fast ? NP__NODE__KIND__HBM : NP__NODE__KIND__EXPANDER;
}

static uint64_t dram_bandwidth_mib_s(const MachineLayout *layout)
{
    uint64_t best = 0;
    for (unsigned i = 0; i < layout->nodes->len; i++) {
        const LayoutNode *node = layout->nodes->pdata[i];
        if (is_dram(node))
            best = MAX(best, node->bandwidth_mib_s);
    }
    return best;
}

static int32_t common_socket(const MachineLayout *layout, hwloc_const_bitmap_t cpus)
{
    int32_t socket = -1;
    for (unsigned i = 0; i < layout->cpus->len; i++) {
        const Np__Cpu *cpu = &g_array_index(layout->cpus, Np__Cpu, i);
        if (cpu->socket < 0 || !hwloc_bitmap_isset(cpus, cpu->id))
            continue;
        if (socket >= 0 && socket != cpu->socket)
            return -1;
        socket = cpu->socket;
    }
    return socket;
}

/* Zeroed memory that lasts as long as `pool`. */
static void *pooled(GPtrArray *pool, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count + 1, size);
    g_ptr_array_add(pool, memory);
    return memory;
}

static Np__Node *describe_node(const MachineLayout *layout, const LayoutNode *from, GPtrArray *pool)
{
    hwloc_const_bitmap_t cpus =
        hwloc_bitmap_iszero(from->own_cpus) ? from->near_cpus : from->own_cpus;
    Np__Node *node = pooled(pool, 1, sizeof *node);
    np__node__init(node);
    node->id = from->id;
    node->kind = node_kind(from, dram_bandwidth_mib_s(layout));
    node->socket = common_socket(layout, cpus);
    node->bytes = from->bytes;
    node->bandwidth_mib_s = from->bandwidth_mib_s;
    node->latency_ns = from->latency_ns;
    if (from->subtype)
        node->subtype = from->subtype;
    if (from->distances->len == layout->nodes->len) {
        node->n_distances = from->distances->len;
        node->distances = (uint32_t *)from->distances->data;
    }
    node->local_cpus = pooled(pool, hwloc_bitmap_weight(cpus), sizeof(uint32_t));
    for (int id = hwloc_bitmap_first(cpus); id >= 0; id = hwloc_bitmap_next(cpus, id))
        node->local_cpus[node->n_local_cpus++] = id;
    return node;
}

/* A CPU that is offline has a node but no socket or core. One without a node is left out. */
static void describe_cpus(const MachineLayout *layout, Np__Topology *topology, GPtrArray *pool)
{
    Np__Cpu **by_id = pooled(pool, LAYOUT_MAX_CPUS, sizeof *by_id);
    for (unsigned i = 0; i < layout->nodes->len; i++) {
        const LayoutNode *node = layout->nodes->pdata[i];
        hwloc_const_bitmap_t cpus = node->own_cpus;
        for (int id = hwloc_bitmap_first(cpus); id >= 0; id = hwloc_bitmap_next(cpus, id)) {
            Np__Cpu *cpu = by_id[id] = pooled(pool, 1, sizeof *cpu);
            np__cpu__init(cpu);
            cpu->id = id;
            cpu->node = node->id;
            cpu->socket = cpu->core = -1;
        }
    }
    for (unsigned i = 0; i < layout->cpus->len; i++) {
        const Np__Cpu *known = &g_array_index(layout->cpus, Np__Cpu, i);
        if (by_id[known->id]) {
            by_id[known->id]->socket = known->socket;
            by_id[known->id]->core = known->core;
        }
    }
    topology->cpus = by_id;
    for (unsigned id = 0; id < LAYOUT_MAX_CPUS; id++)
        if (by_id[id])
            topology->cpus[topology->n_cpus++] = by_id[id];
}

Np__Machine *layout_describe(const MachineLayout *layout, Np__Machine machine)
{
    g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func(g_free);
    Np__Topology topology = NP__TOPOLOGY__INIT;
    topology.n_nodes = layout->nodes->len;
    topology.nodes = pooled(pool, topology.n_nodes, sizeof *topology.nodes);
    for (size_t i = 0; i < topology.n_nodes; i++)
        topology.nodes[i] = describe_node(layout, layout->nodes->pdata[i], pool);
    describe_cpus(layout, &topology, pool);

    machine.topology = &topology;
    machine.n_caches = layout->caches->len;
    machine.caches = (Np__Cache **)layout->caches->pdata;
    if (layout->cpu_model)
        machine.cpu_model = layout->cpu_model;
    return message_copy(&machine.base);
}
