/* Corrects a MachineLayout from sysfs: hwloc hides GPU nodes, and leaves out CPUs that are offline.
 */
#include <stdlib.h>
#include <string.h>

#include "collector/topology/layout.h"
#include "collector/topology/sysfs.h"

static void read_cpus(LayoutNode *node, const char *folder)
{
    /* Unlike the cpulist file, these links stay while a CPU is offline. */
    g_autoptr(GArray) cpus = sysfs_list(folder, "cpu");
    hwloc_bitmap_zero(node->own_cpus);
    for (unsigned i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, uint32_t, i) < LAYOUT_MAX_CPUS)
            hwloc_bitmap_set(node->own_cpus, g_array_index(cpus, uint32_t, i));
}

static void read_distances(LayoutNode *node, const char *folder)
{
    g_autofree char *text = sysfs_read("%s/distance", folder);
    g_array_set_size(node->distances, 0);
    for (char *cursor = text, *end; cursor; cursor = end) {
        uint32_t distance = strtoul(cursor, &end, 10);
        if (end == cursor)
            break;
        g_array_append_val(node->distances, distance);
    }
}

static void read_size(LayoutNode *node, const char *folder)
{
    static const char label[] = "MemTotal:";
    g_autofree char *text = sysfs_read("%s/meminfo", folder);
    const char *total = text ? strstr(text, label) : NULL;
    if (total)
        node->bytes = strtoull(total + strlen(label), NULL, 10) * 1024;
}

static bool is_listed(const GArray *ids, uint32_t id)
{
    for (unsigned i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) == id)
            return true;
    return false;
}

void layout_apply_sysfs(MachineLayout *layout, const char *directory)
{
    g_autoptr(GArray) ids = sysfs_list(directory, "node");
    if (!ids->len)
        return;
    for (unsigned i = layout->nodes->len; i-- > 0;)
        if (!is_listed(ids, ((LayoutNode *)layout->nodes->pdata[i])->id))
            g_ptr_array_remove_index(layout->nodes, i);
    for (unsigned i = 0; i < ids->len; i++) {
        LayoutNode *node = layout_node(layout, g_array_index(ids, uint32_t, i));
        g_autofree char *folder = g_strdup_printf("%s/node%u", directory, node->id);
        read_cpus(node, folder);
        read_distances(node, folder);
        if (!node->bytes)
            read_size(node, folder);
    }
}
