#include "cli/placing/apply/goals.h"

#include "base/page.h"
#include "base/proc_maps.h"
#include "cli/placing/apply/named_blocks.h"
#include "cli/placing/host_nodes.h"

typedef struct {
    const Observation *observation;
    const PlacementPlan *plan; /* or NULL */
    const GArray *named_blocks;
    const PlanEntry *for_process;
    bool has_spare_partition; /* an entry that found no block, perhaps for want of names */
    bool has_used_spare_partition;
    PlanParts own_nodes;
    GArray *goals;
} Planner;

static uint64_t page_below(uint64_t address)
{
    return address & ~(BASE_PAGE_BYTES - 1);
}

static uint64_t page_above(uint64_t address)
{
    return page_below(address + BASE_PAGE_BYTES - 1);
}

static bool is_as_measured(const PlanEntry *entry)
{
    return entry->action == PLAN_PARTITION && entry->parts.count == 0;
}

static bool has_found_blocks(const Planner *planner, const PlanEntry *entry)
{
    for (guint i = 0; i < planner->named_blocks->len; i++)
        if (g_array_index(planner->named_blocks, NamedBlock, i).entry == entry)
            return true;
    return false;
}

static void read_entries(Planner *planner)
{
    for (guint i = 0; i < planner->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(planner->plan, i);
        if (plan_action_picks_nodes(entry->action) && entry->site.kind == TARGET_PROCESS)
            planner->for_process = entry;
        else if (entry->action == PLAN_PARTITION && !has_found_blocks(planner, entry))
            planner->has_spare_partition = true;
    }
}

static const char *why_not_applied(const Planner *planner, const PlanEntry *entry)
{
    if (!plan_action_picks_nodes(entry->action) || entry->site.kind == TARGET_SCRIPT)
        return "only `numaprof run` can do that";
    if (is_as_measured(entry) && planner->observation->accesses->len < ENOUGH_SAMPLES)
        return "too few samples to tell who uses which part; give it a split=";
    if (entry->site.kind == TARGET_PROCESS || has_found_blocks(planner, entry))
        return NULL;
    return entry->site.kind == TARGET_GLOBAL ? "matched nothing" : "matched nothing that is in use";
}

static void add_remarks(const Planner *planner, GString *remarks)
{
    for (guint i = 0; i < planner->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(planner->plan, i);
        g_autofree char *name = plan_entry_describe(entry);
        const char *reason = why_not_applied(planner, entry);
        if (reason)
            g_string_append_printf(remarks, "\n  %s: %s", name, reason);
    }
    if (planner->has_used_spare_partition)
        g_string_append(remarks, "\n  Blocks have no names unless numaprofd ran when they were "
                                 "allocated. Such memory is partitioned by its samples instead.");
}

static void add_stated_goals(Planner *planner, const PlanEntry *entry, uint64_t start, uint64_t end)
{
    const PlanParts *parts = entry->parts.count ? &entry->parts : &planner->own_nodes;
    uint64_t pages = (end - start) / BASE_PAGE_BYTES;
    bool interleave = entry->action == PLAN_INTERLEAVE;
    for (uint32_t i = 0; i < (interleave ? MIN(parts->count, 1) : parts->count); i++) {
        uint32_t next = interleave ? parts->count : i + 1;
        Goal goal = {start + plan_part_offset(parts, i, pages) * BASE_PAGE_BYTES,
                     start + plan_part_offset(parts, next, pages) * BASE_PAGE_BYTES,
                     interleave ? *parts : (PlanParts){1, {parts->at[i]}}, entry};
        g_array_append_val(planner->goals, goal);
    }
}

static void add_measured_goals(Planner *planner, uint64_t start, uint64_t end)
{
    size_t count;
    const SeenAccess *accesses = observation_within(planner->observation, start, end, &count);
    goals_from_accesses(accesses, count, start, end, planner->goals);
}

static bool is_nameless(const Observation *observation, uint64_t start, uint64_t end)
{
    size_t count;
    const SeenAccess *accesses = observation_within(observation, start, end, &count);
    const ModelSite *site = count ? observation_site(observation, &accesses[0]) : NULL;
    return site && site->kind == SITE_BEFORE_ATTACH;
}

/* For a part of a mapping that no entry names. */
static void add_other_goals(Planner *planner, const MapsEntry *mapping, uint64_t start,
                            uint64_t end)
{
    const PlanEntry *entry = planner->for_process;
    if (start >= end)
        return;
    if (entry && !is_as_measured(entry)) {
        if (mapping->writable)
            add_stated_goals(planner, entry, start, end);
    } else if (entry || !planner->plan) {
        add_measured_goals(planner, start, end);
    } else if (planner->has_spare_partition && is_nameless(planner->observation, start, end)) {
        guint before = planner->goals->len;
        add_measured_goals(planner, start, end);
        planner->has_used_spare_partition |= planner->goals->len > before;
    }
}

/* A block may lie in several mappings, so its goals are added apart from theirs. */
static void add_named_blocks(Planner *planner)
{
    for (guint i = 0; i < planner->named_blocks->len; i++) {
        const NamedBlock *block = &g_array_index(planner->named_blocks, NamedBlock, i);
        uint64_t start = page_above(block->start), end = MAX(page_below(block->end), start);
        if (is_as_measured(block->entry))
            add_measured_goals(planner, start, end);
        else
            add_stated_goals(planner, block->entry, start, end);
    }
}

static void add_mappings(Planner *planner, uint32_t pid)
{
    const NamedBlock *blocks = (const NamedBlock *)planner->named_blocks->data;
    guint first = 0, count = planner->named_blocks->len;
    g_autofree char *maps = proc_maps_read((pid_t)pid);
    MapsEntry mapping;
    for (char *cursor = maps; proc_maps_next(&cursor, &mapping);) {
        if (mapping.end - mapping.start < PLAN_LEAST_BLOCK_BYTES)
            continue;
        while (first < count && blocks[first].end <= mapping.start)
            first++;
        uint64_t start = mapping.start;
        for (guint i = first; i < count && blocks[i].start < mapping.end; i++) {
            add_other_goals(planner, &mapping, start, page_below(blocks[i].start));
            start = page_above(blocks[i].end);
        }
        add_other_goals(planner, &mapping, start, mapping.end);
    }
}

static int by_start(const void *left, const void *right)
{
    const Goal *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

GArray *goals_for_process(uint32_t pid, const Observation *observation, const PlacementPlan *plan,
                          GString *remarks)
{
    g_autoptr(GArray) named_blocks = plan ? named_blocks_find(pid, plan, observation)
                                          : g_array_new(FALSE, FALSE, sizeof(NamedBlock));
    Planner planner = {observation, plan, named_blocks, .own_nodes = host_nodes_of_process(pid),
                       .goals = g_array_new(FALSE, FALSE, sizeof(Goal))};
    if (plan)
        read_entries(&planner);
    add_named_blocks(&planner);
    add_mappings(&planner, pid);
    if (plan)
        add_remarks(&planner, remarks);
    g_array_sort(planner.goals, by_start);
    return planner.goals;
}
