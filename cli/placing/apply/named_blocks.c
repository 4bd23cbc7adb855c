#include "cli/placing/apply/named_blocks.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/proc_maps.h"
#include "cli/placing/site_finder.h"

/* On an overlay file system the inode may differ, and a deleted file has nothing but that. */
static bool is_mapping_of(uint32_t pid, const MapsEntry *mapping, const Binary *binary)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/root%s", pid, mapping->path);
    struct stat file;
    if (stat(path, &file) != 0)
        return mapping->inode == binary->inode;
    return (uint64_t)file.st_size == binary->file_bytes &&
           file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec == binary->modified_unix_ns;
}

static bool find_bias(uint32_t pid, const Binary *binary, uint64_t *bias)
{
    g_autofree char *maps = proc_maps_read((pid_t)pid);
    MapsEntry mapping;
    for (char *cursor = maps; proc_maps_next(&cursor, &mapping);)
        if (mapping.executable && *mapping.path == '/' && is_mapping_of(pid, &mapping, binary) &&
            binary_bias(binary, mapping.start, mapping.end - mapping.start, mapping.offset, bias))
            return true;
    return false;
}

static void add_globals(GArray *blocks, uint32_t pid, const PlanEntry *entry, const GArray *spans,
                        const SiteFinder *finder)
{
    for (guint i = 0; i < spans->len; i++) {
        const PlanSpan *span = &g_array_index(spans, PlanSpan, i);
        uint64_t bias;
        if (find_bias(pid, site_finder_binary(finder, span->binary), &bias))
            g_array_append_val(blocks, ((NamedBlock){bias + span->start, bias + span->end, entry}));
    }
}

static bool is_in_spans(const ModelLocation *location, const GArray *spans,
                        const SiteFinder *finder)
{
    for (guint i = 0; location->module && i < spans->len; i++) {
        const PlanSpan *span = &g_array_index(spans, PlanSpan, i);
        if (location->address >= span->start && location->address < span->end &&
            site_finder_binary(finder, span->binary)->modified_unix_ns ==
                location->module->modified_unix_ns)
            return true;
    }
    return false;
}

static void add_heap_blocks(GArray *blocks, const Observation *observation, const PlanEntry *entry,
                            const GArray *spans, const SiteFinder *finder)
{
    if (observation->accesses->len == 0)
        return;
    const ModelProfile *profile = &observation->model->profiles.at[0];
    g_autofree bool *is_named = g_new0(bool, profile->owner_stacks.count);
    for (size_t owner = 0; owner < profile->owner_stacks.count; owner++) {
        const SiteStack *stack = profile->owner_stacks.at[owner];
        for (size_t i = 0; stack && i < stack->locations.count; i++)
            is_named[owner] |= is_in_spans(stack->locations.at[i], spans, finder);
    }
    NamedBlock block = {0};
    for (guint i = 0; i < observation->accesses->len; i++) {
        const SeenAccess *access = &g_array_index(observation->accesses, SeenAccess, i);
        if (!is_named[access->owner] || !access->block_bytes || access->block_start == block.start)
            continue;
        block = (NamedBlock){access->block_start, access->block_start + access->block_bytes, entry};
        g_array_append_val(blocks, block);
    }
}

static int by_start(const void *left, const void *right)
{
    const NamedBlock *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Two entries may name one block, and a freed block may have a successor. The sort is stable, so
 * the earlier entry holds. */
static void drop_overlaps(GArray *blocks)
{
    g_array_sort(blocks, by_start);
    NamedBlock *all = (NamedBlock *)blocks->data;
    guint kept = 0;
    for (guint i = 0; i < blocks->len; i++)
        if (kept == 0 || all[i].start >= all[kept - 1].end)
            all[kept++] = all[i];
    g_array_set_size(blocks, kept);
}

GArray *named_blocks_find(uint32_t pid, const PlacementPlan *plan, const Observation *observation)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    char *command[] = {link, NULL};
    g_autoptr(SiteFinder) finder = site_finder_new(plan, command);
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(NamedBlock));
    for (guint i = 0; i < plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(plan, i);
        PlanTarget kind = entry->site.kind;
        if (!plan_action_picks_nodes(entry->action) ||
            (kind != TARGET_CODE && kind != TARGET_GLOBAL))
            continue;
        g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(PlanSpan));
        site_finder_spans(finder, &entry->site, spans);
        if (kind == TARGET_GLOBAL)
            add_globals(blocks, pid, entry, spans, finder);
        else
            add_heap_blocks(blocks, observation, entry, spans, finder);
    }
    drop_overlaps(blocks);
    return blocks;
}
