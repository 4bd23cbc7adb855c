#include "collector/placement/node_usage.h"

#include <stdlib.h>
#include <string.h>

#include "base/page.h"
#include "base/proc_maps.h"
#include "collector/placement/proc_files.h"

#define WALKABLE_BYTES (UINT64_C(2) << 30)
#define WALKABLE_PAGE_TABLE_BYTES (UINT64_C(64) << 20) /* few pages may be spread very thinly */

/* This many pages give each node's share to about one point. */
#define PROBES 8192

/* A reservation of terabytes must not draw all the probes. So an area counts as at most this many
 * times the process's resident memory. */
#define WIDEST_AREA_FACTOR 4

ProcessSize process_size_read(pid_t pid)
{
    g_autoptr(GString) status = proc_read_memory_file(pid, "status");
    const char *text = status ? status->str : NULL;
    return (ProcessSize){.resident_bytes = proc_bytes_after(text, "\nVmRSS:"),
                         .hugetlb_bytes = proc_bytes_after(text, "\nHugetlbPages:"),
                         .page_table_bytes = proc_bytes_after(text, "\nVmPTE:")};
}

bool process_size_is_walkable(const ProcessSize *size)
{
    return size->resident_bytes <= WALKABLE_BYTES &&
           size->page_table_bytes <= WALKABLE_PAGE_TABLE_BYTES;
}

static bool read_exactly(NodeUsage *usage, pid_t pid)
{
    g_autoptr(GString) text = proc_read_memory_file(pid, "numa_maps");
    for (char *rest = text ? text->str : NULL, *line; (line = strsep(&rest, "\n"));) {
        AreaUsage area;
        if (area_parse_usage(line, &area, usage->node_bytes))
            g_array_append_val(usage->areas, area);
    }
    return usage->areas->len > 0;
}

typedef struct {
    uint64_t start;
    uint64_t bytes;
    double weight;
} ProbedArea;

/* One page at random from each of PROBES equal stretches of the areas. A fixed step could fall in
 * with an interleaving. Returns how many pages it chose. */
static size_t choose_pages(GString *maps, uint64_t resident_bytes, uint64_t *pages)
{
    g_autoptr(GArray) areas = g_array_new(false, false, sizeof(ProbedArea));
    double total = 0;
    MapsEntry entry;
    for (char *cursor = maps->str; proc_maps_next(&cursor, &entry) && entry.start <= INT64_MAX;) {
        ProbedArea area = {entry.start, entry.end - entry.start};
        area.weight = (double)MIN(area.bytes, resident_bytes * WIDEST_AREA_FACTOR);
        if (entry.readable || entry.writable) {
            g_array_append_val(areas, area);
            total += area.weight;
        }
    }
    double stretch = total / PROBES;
    double at = g_random_double() * stretch;
    double area_begins = 0;
    size_t count = 0;
    for (guint i = 0; i < areas->len; i++) {
        const ProbedArea *area = &g_array_index(areas, ProbedArea, i);
        while (count < PROBES && at < area_begins + area->weight) {
            uint64_t offset = (uint64_t)((at - area_begins) / area->weight * (double)area->bytes);
            pages[count++] = (area->start + offset) & ~(BASE_PAGE_BYTES - 1);
            at = ((double)count + g_random_double()) * stretch;
        }
        area_begins += area->weight;
    }
    return count;
}

static bool estimate(NodeUsage *usage, pid_t pid, PageLocator *locator, uint64_t resident_bytes)
{
    g_autoptr(GString) maps = proc_read_memory_file(pid, "maps");
    g_autofree uint64_t *pages = g_new(uint64_t, PROBES);
    g_autofree uint16_t *nodes = g_new(uint16_t, PROBES);
    size_t count = maps ? choose_pages(maps, resident_bytes, pages) : 0;
    page_locator_look_up(locator, pages, count, nodes);
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += nodes[i] < AREAS_MAX_NODES;
    for (size_t i = 0; found > 0 && i < count; i++) {
        if (nodes[i] < AREAS_MAX_NODES)
            usage->node_bytes[nodes[i]] += resident_bytes / found;
    }
    return found > 0;
}

bool node_usage_read(NodeUsage *usage, pid_t pid, int pidfd, PageLocator *locator)
{
    ProcessSize size = process_size_read(pid);
    usage->areas = g_array_new(false, false, sizeof(AreaUsage));
    usage->is_estimate = !process_size_is_walkable(&size);
    bool is_known = usage->is_estimate
                        ? estimate(usage, pid, locator, size.resident_bytes + size.hugetlb_bytes)
                        : read_exactly(usage, pid);
    if (is_known && proc_is_running(pidfd))
        return true;
    g_array_set_size(usage->areas, 0);
    return false;
}

static int compare_areas(const void *left, const void *right)
{
    uint64_t a = ((const AreaUsage *)left)->address, b = ((const AreaUsage *)right)->address;
    return (a > b) - (a < b);
}

const AreaUsage *node_usage_find_area(const NodeUsage *usage, uint64_t address)
{
    AreaUsage key = {.address = address};
    unsigned index;
    return g_array_binary_search(usage->areas, &key, compare_areas, &index)
               ? &g_array_index(usage->areas, AreaUsage, index)
               : NULL;
}

void node_usage_clear(NodeUsage *usage)
{
    g_clear_pointer(&usage->areas, g_array_unref);
}
