#include "cli/placing/host_nodes.h"

#include <sched.h>
#include <string.h>

#include "base/id_list.h"
#include "cli/placing/plan.h"
#include "collector/topology/sysfs.h"

#define HUGE_PAGE_FOLDER "/sys/kernel/mm/transparent_hugepage"
#define USUAL_HUGE_PAGE_BYTES (2 << 20)

static uint32_t nearest_with_memory(uint32_t node, const GArray *all_nodes, const IdSet *has_memory)
{
    g_autofree char *distances = sysfs_read(SYSFS_NODES "/node%u/distance", node);
    uint32_t nearest = node;
    uint64_t least = UINT64_MAX;
    char *next = distances;
    for (guint i = 0; next && !id_set_has(has_memory, node) && i < all_nodes->len; i++) {
        uint64_t distance = g_ascii_strtoull(next, &next, 10);
        if (distance < least && id_set_has(has_memory, g_array_index(all_nodes, uint32_t, i))) {
            least = distance;
            nearest = g_array_index(all_nodes, uint32_t, i);
        }
    }
    return nearest;
}

uint32_t host_cpu_nodes(PlanNode nodes[PLAN_MAX_PARTS])
{
    g_autoptr(GArray) ids = sysfs_list(SYSFS_NODES, "node");
    g_autofree char *with_memory = sysfs_read(SYSFS_NODES "/has_memory");
    IdSet has_memory, cpus;
    G_STATIC_ASSERT(sizeof cpus == sizeof nodes->cpus);
    id_set_parse(with_memory, &has_memory);
    uint32_t count = 0;
    for (guint i = 0; i < ids->len && count < PLAN_MAX_PARTS; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        g_autofree char *list = sysfs_read(SYSFS_NODES "/node%u/cpulist", id);
        if (!id_set_parse(list, &cpus) || id_set_count(&cpus) == 0)
            continue;
        nodes[count] = (PlanNode){id, nearest_with_memory(id, ids, &has_memory)};
        memcpy(&nodes[count++].cpus, &cpus, sizeof cpus);
    }
    return count;
}

static PlanCpus cpus_of_process(uint32_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GArray) threads = sysfs_list(folder, "");
    PlanCpus all = {0};
    for (guint i = 0; i < threads->len; i++) {
        PlanCpus own = {0};
        sched_getaffinity((pid_t)g_array_index(threads, uint32_t, i), sizeof own,
                          (cpu_set_t *)&own);
        for (size_t word = 0; word < G_N_ELEMENTS(all.words); word++)
            all.words[word] |= own.words[word];
    }
    return all;
}

PlanParts host_nodes_of_process(uint32_t pid)
{
    PlanCpus allowed = cpus_of_process(pid);
    g_autofree PlanNode *nodes = g_new(PlanNode, PLAN_MAX_PARTS);
    uint32_t count = host_cpu_nodes(nodes);
    PlanParts parts = {0};
    for (uint32_t i = 0; i < count; i++) {
        bool may_run = false;
        for (size_t word = 0; word < G_N_ELEMENTS(allowed.words); word++)
            may_run |= (allowed.words[word] & nodes[i].cpus.words[word]) != 0;
        parts.at[parts.count].node = nodes[i].memory_node;
        parts.at[parts.count].weight = 1;
        parts.count += may_run;
    }
    return parts;
}

PlanParts host_memory_nodes(void)
{
    g_autofree char *list = sysfs_read(SYSFS_NODES "/has_memory");
    return plan_parts_of_list(list);
}

uint64_t host_available_bytes(uint32_t node)
{
    static const char *const fields[] = {" MemFree:", " Active(file):", " Inactive(file):"};
    g_autofree char *text = sysfs_read(SYSFS_NODES "/node%u/meminfo", node);
    uint64_t kibibytes = 0;
    for (size_t i = 0; text && i < G_N_ELEMENTS(fields); i++) {
        const char *field = strstr(text, fields[i]);
        kibibytes += field ? g_ascii_strtoull(field + strlen(fields[i]), NULL, 10) : 0;
    }
    return kibibytes << 10;
}

uint64_t host_huge_page_bytes(void)
{
    g_autofree char *text = sysfs_read(HUGE_PAGE_FOLDER "/hpage_pmd_size");
    uint64_t bytes = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    return bytes ? bytes : USUAL_HUGE_PAGE_BYTES;
}

bool host_has_huge_pages(void)
{
    g_autofree char *text = sysfs_read(HUGE_PAGE_FOLDER "/enabled");
    return text && !strstr(text, "[never]");
}

bool host_balances_pages(void)
{
    g_autofree char *text = sysfs_read("/proc/sys/kernel/numa_balancing");
    return text && *text != '0';
}
