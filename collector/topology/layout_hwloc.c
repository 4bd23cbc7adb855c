/* Reads a MachineLayout from hwloc. */
#include "base/error.h"
#include "collector/topology/caches.h"
#include "collector/topology/layout.h"

static hwloc_obj_t next_object(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t last)
{
    return hwloc_get_next_obj_by_type(topology, type, last);
}

static bool check_numbers(hwloc_topology_t topology, hwloc_obj_type_t type, const char *what,
                          unsigned limit, GError **error)
{
    for (hwloc_obj_t object = NULL; (object = next_object(topology, type, object));)
        if (object->os_index >= limit)
            return error_set(error, ERROR_LIMIT, "the topology has %s %u, and %u is the highest",
                             what, object->os_index, limit - 1);
    return true;
}

static uint64_t best_value(hwloc_topology_t topology, hwloc_obj_t node, hwloc_memattr_id_t what)
{
    struct hwloc_location initiator;
    hwloc_uint64_t value;
    return hwloc_memattr_get_best_initiator(topology, what, node, 0, &initiator, &value) ? 0
                                                                                         : value;
}

#if HWLOC_API_VERSION < 0x20800 /* which has no figures for reads */
#define HWLOC_MEMATTR_ID_READ_BANDWIDTH HWLOC_MEMATTR_ID_BANDWIDTH
#define HWLOC_MEMATTR_ID_READ_LATENCY HWLOC_MEMATTR_ID_LATENCY
#endif

/* Some firmware gives only the figure for reads. */
static uint64_t attribute(hwloc_topology_t topology, hwloc_obj_t node, hwloc_memattr_id_t overall,
                          hwloc_memattr_id_t for_reads)
{
    uint64_t value = best_value(topology, node, overall);
    return value ? value : best_value(topology, node, for_reads);
}

static void read_node(MachineLayout *layout, hwloc_topology_t topology, hwloc_obj_t object)
{
    LayoutNode *node = layout_node(layout, object->os_index);
    node->bytes = object->attr->numanode.local_memory;
    g_free(node->subtype);
    node->subtype = g_strdup(object->subtype);
    node->bandwidth_mib_s =
        attribute(topology, object, HWLOC_MEMATTR_ID_BANDWIDTH, HWLOC_MEMATTR_ID_READ_BANDWIDTH);
    node->latency_ns =
        attribute(topology, object, HWLOC_MEMATTR_ID_LATENCY, HWLOC_MEMATTR_ID_READ_LATENCY);
    hwloc_bitmap_copy(node->near_cpus, object->cpuset);
    hwloc_bitmap_clr_range(node->near_cpus, LAYOUT_MAX_CPUS, -1);
}

static unsigned position_of(MachineLayout *layout, hwloc_obj_t object)
{
    unsigned position = 0;
    g_ptr_array_find(layout->nodes, layout_node(layout, object->os_index), &position);
    return position;
}

static void read_distances(MachineLayout *layout, hwloc_topology_t topology)
{
    struct hwloc_distances_s *matrix;
    unsigned found = 1;
    if (hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &found, &matrix,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) ||
        !found)
        return;
    unsigned count = matrix->nbobjs;
    if (count == layout->nodes->len) {
        g_autofree unsigned *positions = g_new(unsigned, count);
        for (unsigned i = 0; i < count; i++)
            positions[i] = position_of(layout, matrix->objs[i]);
        for (unsigned from = 0; from < count; from++) {
            LayoutNode *node = layout->nodes->pdata[positions[from]];
            g_array_set_size(node->distances, count);
            for (unsigned to = 0; to < count; to++)
                g_array_index(node->distances, uint32_t, positions[to]) =
                    matrix->values[from * count + to];
        }
    }
    hwloc_distances_release(topology, matrix);
}

/* Of the nodes near a CPU, its own is plain memory, is near the fewest CPUs, and has the lowest
 * number, because the kernel numbers the nodes with CPUs first. */
static LayoutNode *infer_owner(const MachineLayout *layout, unsigned cpu)
{
    LayoutNode *owner = NULL;
    int best = INT_MAX;
    for (unsigned i = 0; i < layout->nodes->len; i++) {
        LayoutNode *node = layout->nodes->pdata[i];
        if (!hwloc_bitmap_isset(node->near_cpus, cpu))
            continue;
        bool plain = !node->subtype || g_str_equal(node->subtype, "DRAM");
        int rank = hwloc_bitmap_weight(node->near_cpus) + (plain ? 0 : LAYOUT_MAX_CPUS);
        if (rank < best) {
            best = rank;
            owner = node;
        }
    }
    return owner;
}

static void read_cpu(MachineLayout *layout, hwloc_topology_t topology, hwloc_obj_t object)
{
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object);
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, object);
    Np__Cpu cpu = NP__CPU__INIT;
    cpu.id = object->os_index;
    cpu.core = core ? (int32_t)core->logical_index : -1;
    cpu.socket = -1;
    if (package)
        cpu.socket = package->os_index <= INT32_MAX ? package->os_index : package->logical_index;
    g_array_append_val(layout->cpus, cpu);

    LayoutNode *owner = infer_owner(layout, cpu.id);
    if (owner)
        hwloc_bitmap_set(owner->own_cpus, cpu.id);
    if (package && !layout->cpu_model)
        layout->cpu_model = g_strdup(hwloc_obj_get_info_by_name(package, "CPUModel"));
}

static void read_caches(MachineLayout *layout, hwloc_topology_t topology)
{
    for (hwloc_obj_type_t type = HWLOC_OBJ_L1CACHE; hwloc_obj_type_is_dcache(type); type++) {
        for (hwloc_obj_t object = NULL; (object = next_object(topology, type, object));) {
            const struct hwloc_cache_attr_s *cache = &object->attr->cache;
            cache_list_add(layout->caches, cache->depth, cache->size, cache->linesize,
                           MAX(hwloc_bitmap_weight(object->cpuset), 0));
        }
    }
}

MachineLayout *layout_from_hwloc(hwloc_topology_t topology, GError **error)
{
    if (!check_numbers(topology, HWLOC_OBJ_NUMANODE, "node", LAYOUT_MAX_NODES, error) ||
        !check_numbers(topology, HWLOC_OBJ_PU, "CPU", LAYOUT_MAX_CPUS, error))
        return NULL;
    MachineLayout *layout = layout_new();
    for (hwloc_obj_t node = NULL; (node = next_object(topology, HWLOC_OBJ_NUMANODE, node));)
        read_node(layout, topology, node);
    for (hwloc_obj_t cpu = NULL; (cpu = next_object(topology, HWLOC_OBJ_PU, cpu));)
        read_cpu(layout, topology, cpu);
    read_distances(layout, topology);
    read_caches(layout, topology);
    return layout;
}
