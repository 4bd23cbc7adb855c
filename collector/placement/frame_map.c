#include "collector/placement/frame_map.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/page.h"
#include "collector/placement/proc_files.h"
#include "collector/topology/sysfs.h"
#include "proto/records.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint16_t node;
} Span;

/* Spans of different nodes may overlap in either list, and such a list then gives no answer. */
struct FrameMap {
    GArray *zones;
    GArray *blocks;
};

static void add_span(GArray *spans, Span span)
{
    Span *last = spans->len ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (last && last->node == span.node && last->end == span.start)
        last->end = span.end;
    else
        g_array_append_val(spans, span);
}

static void read_blocks(GArray *spans, const char *root)
{
    g_autofree char *size = sysfs_read("%s/sys/devices/system/memory/block_size_bytes", root);
    if (!size)
        return;
    uint64_t bytes = strtoull(size, NULL, 16);
    g_autofree char *directory = g_strconcat(root, SYSFS_NODES, NULL);
    g_autoptr(GArray) nodes = sysfs_list(directory, "node");
    for (unsigned i = 0; i < nodes->len; i++) {
        uint32_t node = g_array_index(nodes, uint32_t, i);
        g_autofree char *folder = g_strdup_printf("%s/node%u", directory, node);
        g_autoptr(GArray) blocks = sysfs_list(folder, "memory");
        for (unsigned j = 0; j < blocks->len; j++) {
            uint64_t start = g_array_index(blocks, uint32_t, j) * bytes;
            add_span(spans, (Span){start, start + bytes, node});
        }
    }
}

static bool read_field(const char *line, const char *label, uint64_t *value)
{
    line += strspn(line, " ");
    if (!g_str_has_prefix(line, label))
        return false;
    *value = strtoull(line + strlen(label), NULL, 10);
    return true;
}

static void read_zones(GArray *spans, const char *root)
{
    g_autofree char *text = sysfs_read("%s/proc/zoneinfo", root);
    uint64_t node = NODE_UNKNOWN, frames = 0, first;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        read_field(line, "Node ", &node);
        read_field(line, "spanned ", &frames);
        if (read_field(line, "start_pfn:", &first))
            add_span(spans,
                     (Span){first * BASE_PAGE_BYTES, (first + frames) * BASE_PAGE_BYTES, node});
    }
}

static bool any_overlap(const GArray *spans)
{
    const Span *all = (const Span *)spans->data;
    for (unsigned i = 0; i < spans->len; i++)
        for (unsigned j = 0; j < i; j++)
            if (all[i].node != all[j].node && all[i].start < all[j].end &&
                all[j].start < all[i].end)
                return true;
    return false;
}

FrameMap *frame_map_new_at(const char *root)
{
    FrameMap *map = g_new(FrameMap, 1);
    map->zones = g_array_new(false, false, sizeof(Span));
    map->blocks = g_array_new(false, false, sizeof(Span));
    read_zones(map->zones, root);
    /* Blocks come in thousands, so they are listed only where the zones leave a doubt. */
    if (!map->zones->len || any_overlap(map->zones))
        read_blocks(map->blocks, root);
    return map;
}

FrameMap *frame_map_new(void)
{
    return frame_map_new_at("");
}

static uint16_t sole_node(const GArray *spans, uint64_t address)
{
    uint16_t node = NODE_UNKNOWN;
    for (unsigned i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        if (address < span->start || address >= span->end)
            continue;
        if (node != NODE_UNKNOWN && node != span->node)
            return NODE_UNKNOWN;
        node = span->node;
    }
    return node;
}

uint16_t frame_map_node(const FrameMap *map, uint64_t physical_address)
{
    uint16_t node = sole_node(map->zones, physical_address);
    return node != NODE_UNKNOWN ? node : sole_node(map->blocks, physical_address);
}

void frame_map_free(FrameMap *map)
{
    if (!map)
        return;
    g_array_unref(map->zones);
    g_array_unref(map->blocks);
    g_free(map);
}
