#include "cli/placing/apply/goals.h"

#include "base/page.h"
#include "base/proc_maps.h"
#include "cli/placing/site_finder.h"

typedef struct {
    const Model *model;
    const PlacementPlan *plan; /* or NULL */
    const PlanEntry **by_owner;
    const PlanEntry *for_process;
    const PlanEntry *for_unnamed;
    bool *has_matched; /* for each entry */
    PlanParts users;   /* the nodes on which the process was seen running */
    GArray *goals;
} Planner;

static bool is_as_measured(const PlanEntry *entry)
{
    return entry->action == PLAN_PARTITION && entry->parts.count == 0;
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

static void match_owners(Planner *planner, const PlanEntry *entry, SiteFinder *finder)
{
    const ModelProfile *profile = &planner->model->profiles.at[0];
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(PlanSpan));
    if (entry->site.kind == TARGET_CODE)
        site_finder_spans(finder, &entry->site, spans);
    for (size_t owner = 0; owner < profile->owner_sites.count; owner++) {
        const ModelSite *site = profile->owner_sites.at[owner];
        const SiteStack *stack = profile->owner_stacks.at[owner];
        bool matches = site && site->kind == SITE_GLOBAL && entry->site.kind == TARGET_GLOBAL &&
                       g_str_equal(site->name, entry->site.name);
        for (size_t i = 0; stack && i < stack->locations.count; i++)
            matches |= is_in_spans(stack->locations.at[i], spans, finder);
        if (matches && !planner->by_owner[owner])
            planner->by_owner[owner] = entry;
        planner->has_matched[entry - plan_entry(planner->plan, 0)] |= matches;
    }
}

static void match_plan(Planner *planner, uint32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    char *command[] = {link, NULL};
    g_autoptr(SiteFinder) finder = site_finder_new(planner->plan, command);
    for (guint i = 0; i < planner->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(planner->plan, i);
        if (!plan_action_picks_nodes(entry->action))
            continue;
        if (entry->site.kind == TARGET_PROCESS) {
            planner->for_process = entry;
            planner->has_matched[i] = true;
        } else {
            match_owners(planner, entry, finder);
        }
        if (!planner->has_matched[i] && entry->action == PLAN_PARTITION)
            planner->for_unnamed = entry;
    }
}

static void add_remarks(const Planner *planner, GString *remarks)
{
    for (guint i = 0; i < planner->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(planner->plan, i);
        g_autofree char *name = plan_entry_describe(entry);
        if (!plan_action_picks_nodes(entry->action))
            g_string_append_printf(remarks, "\n  %s: only `numaprof run` can do that", name);
        else if (!planner->has_matched[i])
            g_string_append_printf(remarks, "\n  %s: matched nothing that is in use", name);
    }
}

static void add_stated_goals(Planner *planner, const PlanEntry *entry, uint64_t start, uint64_t end)
{
    const PlanParts *parts = entry->parts.count ? &entry->parts : &planner->users;
    uint64_t first = (start + BASE_PAGE_BYTES - 1) / BASE_PAGE_BYTES;
    uint64_t pages = MAX(end / BASE_PAGE_BYTES, first) - first;
    bool interleave = entry->action == PLAN_INTERLEAVE;
    for (uint32_t i = 0; i < (interleave ? 1 : parts->count); i++) {
        uint32_t next = interleave ? parts->count : i + 1;
        Goal goal = {(first + plan_part_offset(parts, i, pages)) * BASE_PAGE_BYTES,
                     (first + plan_part_offset(parts, next, pages)) * BASE_PAGE_BYTES, *parts};
        if (!interleave)
            goal.nodes = (PlanParts){1, {parts->at[i]}};
        g_array_append_val(planner->goals, goal);
    }
}

static const PlanEntry *entry_of_block(const Planner *planner, const SeenAccess *access)
{
    return planner->plan && access->block_bytes ? planner->by_owner[access->owner] : NULL;
}

/* For accesses to memory that no entry names, or to any memory where there is no plan. */
static void add_other_goals(Planner *planner, const SeenAccess *accesses, size_t count,
                            uint64_t start, uint64_t end, GString *remarks)
{
    const PlanEntry *entry = planner->for_process;
    if (entry && !is_as_measured(entry)) {
        add_stated_goals(planner, entry, start, end);
        return;
    }
    const ModelSite *site = planner->model->profiles.at[0].owner_sites.at[accesses[0].owner];
    bool stands_in = !entry && planner->for_unnamed && site && site->kind == SITE_BEFORE_ATTACH;
    guint before = planner->goals->len;
    if (!planner->plan || entry || stands_in)
        goals_from_accesses(accesses, count, start, end, planner->goals);
    if (stands_in && planner->goals->len > before && !remarks->len)
        g_string_append(remarks, "\n  Blocks have no names unless numaprofd ran when they were "
                                 "allocated. Such memory is partitioned by its samples instead.");
}

/* Takes the accesses to one mapping, in runs: those of a block that the plan names, and the rest.
 */
static void add_mapping(Planner *planner, const SeenAccess *accesses, size_t count,
                        const MapsEntry *mapping, GString *remarks)
{
    uint64_t low = mapping->start;
    for (size_t first = 0, next = 1; first < count; next++) {
        const SeenAccess *access = &accesses[first];
        const PlanEntry *entry = entry_of_block(planner, access);
        if (next < count && entry_of_block(planner, &accesses[next]) == entry &&
            (!entry || accesses[next].block_start == access->block_start))
            continue;
        uint64_t high = next < count ? accesses[next].block_start : mapping->end;
        if (entry) {
            low = MAX(low, access->block_start + BASE_PAGE_BYTES - 1) & ~(BASE_PAGE_BYTES - 1);
            high = access->block_start + access->block_bytes;
        }
        high = CLAMP(high & ~(BASE_PAGE_BYTES - 1), low, MAX(mapping->end, low));
        if (!entry)
            add_other_goals(planner, access, next - first, low, high, remarks);
        else if (is_as_measured(entry))
            goals_from_accesses(access, next - first, low, high, planner->goals);
        else
            add_stated_goals(planner, entry, low, high);
        low = high;
        first = next;
    }
}

GArray *goals_for_process(uint32_t pid, const Observation *observation, const PlacementPlan *plan,
                          GString *remarks)
{
    const Model *model = observation->model;
    const SeenAccess *accesses = (const SeenAccess *)observation->accesses->data;
    size_t count = observation->accesses->len;
    g_autofree const PlanEntry **by_owner =
        g_new0(const PlanEntry *, model->profiles.at[0].owner_sites.count + 1);
    bool has_matched[PLAN_MAX_ENTRIES] = {0};
    Planner planner = {model,
                       plan,
                       by_owner,
                       .has_matched = has_matched,
                       .users = seen_nodes(accesses, count, false),
                       .goals = g_array_new(FALSE, FALSE, sizeof(Goal))};
    if (plan)
        match_plan(&planner, pid);

    g_autofree char *maps = proc_maps_read((pid_t)pid);
    size_t first = 0;
    MapsEntry mapping;
    for (char *cursor = maps; proc_maps_next(&cursor, &mapping);) {
        while (first < count && accesses[first].address < mapping.start)
            first++;
        size_t next = first;
        while (next < count && accesses[next].address < mapping.end)
            next++;
        if (mapping.end - mapping.start >= PLAN_LEAST_BLOCK_BYTES)
            add_mapping(&planner, accesses + first, next - first, &mapping, remarks);
    }
    if (plan)
        add_remarks(&planner, remarks);
    return planner.goals;
}
