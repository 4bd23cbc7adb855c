#include "analysis/replay/regions.h"

#include "analysis/replay/tasks.h"

enum { MAX_OPEN_REGIONS = 64 };

typedef struct {
    uint32_t region;
    uint32_t set; /* of this region and those opened before it */
    uint64_t begin_ns;
} OpenRegion;

static uint32_t region_named(Replay *replay, const char *name)
{
    uint32_t *id = table_get(&replay->region_ids, text_key(name, 0, 0));
    if (*id == 0) {
        g_ptr_array_add(replay->run.region_names, (void *)(name ? name : "unnamed region"));
        *id = replay->run.region_names->len;
    }
    return *id - 1;
}

/* A region that is entered again from within itself is in the set only once. */
static uint32_t set_with(Replay *replay, uint32_t outer, uint32_t region)
{
    for (uint32_t set = outer; set != 0; set = region_set_at(&replay->run, set)->outer) {
        if (region_set_at(&replay->run, set)->region == region)
            return outer;
    }
    uint32_t *id = table_get(&replay->region_set_ids, (Key){region, outer});
    if (*id == 0) {
        *id = replay->run.region_sets->len;
        g_array_append_vals(replay->run.region_sets, &(RegionSet){region, outer}, 1);
        replay->usage += sizeof(RegionSet);
    }
    return *id;
}

static void update_sets(Replay *replay, GArray *open_regions, guint from)
{
    for (guint i = from; i < open_regions->len; i++) {
        OpenRegion *open = &g_array_index(open_regions, OpenRegion, i);
        open->set = set_with(replay, i > 0 ? open[-1].set : 0, open->region);
    }
}

static void leave(Replay *replay, Thread *thread, guint index, uint64_t end_ns, bool is_unfinished)
{
    OpenRegion open = g_array_index(thread->open_regions, OpenRegion, index);
    RegionExit left = {open.region, thread->index, open.begin_ns, MAX(end_ns, open.begin_ns),
                       is_unfinished};
    if (thread->is_selected && (is_unfinished || time_is_selected(replay, open.begin_ns)))
        replay_emit(replay, (ReplayEvent){EVENT_REGION_EXIT, .region_exit = left});
    g_array_remove_index(thread->open_regions, index);
    update_sets(replay, thread->open_regions, index);
}

void regions_abandon(Replay *replay, Thread *thread)
{
    while (thread->open_regions && thread->open_regions->len > 0)
        leave(replay, thread, thread->open_regions->len - 1, 0, true);
}

void regions_mark(Replay *replay, const Mark *mark)
{
    uint64_t time_ns = run_time(&replay->run, mark->time_ns);
    Thread *thread = thread_get(replay, mark->pid, mark->tid, time_ns);
    uint32_t region = region_named(replay, catalog_get(replay->run.catalog.names, mark->name));
    if (!thread->open_regions)
        thread->open_regions = g_array_new(FALSE, FALSE, sizeof(OpenRegion));
    GArray *open = thread->open_regions;
    if (!mark->is_end) {
        if (open->len == MAX_OPEN_REGIONS)
            leave(replay, thread, 0, 0, true);
        g_array_append_vals(open, &(OpenRegion){region, .begin_ns = time_ns}, 1);
        update_sets(replay, open, open->len - 1);
        return;
    }
    for (guint i = open->len; i-- > 0;) {
        if (g_array_index(open, OpenRegion, i).region == region) {
            leave(replay, thread, i, time_ns, false);
            return;
        }
    }
}

/* A program marks a parallel loop from its first thread, and means the workers too. */
uint32_t regions_around(const Thread *thread)
{
    const Thread *marker = thread->open_regions ? thread : thread->process->leader;
    const GArray *open = marker ? marker->open_regions : NULL;
    return open && open->len > 0 ? g_array_index(open, OpenRegion, open->len - 1).set : 0;
}
