/* The regions that a program marks: their times, and what happens inside them. */
#include "analysis/replay/state.h"

enum { MAX_VISITS = 10000 };

void region_free(void *data)
{
    Region *region = data;
    g_array_unref(region->visits);
    g_free(region);
}

static uint32_t region_named(Analysis *analysis, const char *name)
{
    uint32_t *id = table_get(&analysis->region_ids, text_key(name, 0, 0));
    if (*id == 0) {
        Region *region = g_new0(Region, 1);
        region->name = name ? name : "unnamed region";
        region->visits = g_array_new(FALSE, FALSE, sizeof(RegionVisit));
        g_ptr_array_add(analysis->regions, region);
        analysis->usage += sizeof *region;
        *id = analysis->regions->len;
    }
    return *id - 1;
}

static void count_visit(Analysis *analysis, const Thread *thread, OpenRegion open, uint64_t end_ns)
{
    if (!thread->is_selected || !time_is_selected(analysis, open.begin_ns))
        return;
    Region *region = analysis->regions->pdata[open.region];
    RegionVisit visit = {thread->index, open.begin_ns, MAX(end_ns, open.begin_ns)};
    double ns = (double)(visit.end_ns - visit.begin_ns);
    region->min_ns = region->count > 0 ? MIN(region->min_ns, ns) : ns;
    region->max_ns = MAX(region->max_ns, ns);
    /* Welford's update, which keeps its precision where the visits are all alike. */
    double step = ns - region->mean_ns;
    region->mean_ns += step / ++region->count;
    region->squared_deviations += step * (ns - region->mean_ns);
    if ((analysis->options.details & DETAIL_TIMELINE) && region->visits->len < MAX_VISITS) {
        g_array_append_val(region->visits, visit);
        analysis->usage += sizeof visit;
    }
}

void region_add(Region *sum, const Region *part, uint32_t first_thread)
{
    sum->unfinished += part->unfinished;
    counters_add(&sum->counters, &part->counters);
    if (part->count == 0)
        return;
    double count = sum->count + part->count;
    double step = part->mean_ns - sum->mean_ns;
    sum->min_ns = sum->count > 0 ? MIN(sum->min_ns, part->min_ns) : part->min_ns;
    sum->max_ns = MAX(sum->max_ns, part->max_ns);
    sum->squared_deviations +=
        part->squared_deviations + step * step * sum->count * part->count / count;
    sum->mean_ns += step * part->count / count;
    sum->count = count;
    for (guint i = 0; i < part->visits->len && sum->visits->len < MAX_VISITS; i++) {
        RegionVisit visit = g_array_index(part->visits, RegionVisit, i);
        visit.thread += first_thread;
        g_array_append_val(sum->visits, visit);
    }
}

static void abandon_oldest(Analysis *analysis, Thread *thread)
{
    Region *region =
        analysis->regions->pdata[g_array_index(thread->open_regions, OpenRegion, 0).region];
    region->unfinished += thread->is_selected;
    g_array_remove_index(thread->open_regions, 0);
}

void regions_abandon(Analysis *analysis, Thread *thread)
{
    while (thread->open_regions && thread->open_regions->len > 0)
        abandon_oldest(analysis, thread);
}

void regions_mark(Analysis *analysis, const Mark *mark)
{
    uint64_t time_ns = analysis_time(analysis, mark->time_ns);
    Thread *thread = thread_get(analysis, mark->pid, mark->tid, time_ns);
    uint32_t region = region_named(analysis, catalog_get(analysis->catalog.names, mark->name));
    if (!thread->open_regions)
        thread->open_regions = g_array_new(FALSE, FALSE, sizeof(OpenRegion));
    GArray *open = thread->open_regions;
    if (!mark->is_end) {
        if (open->len == MAX_OPEN_REGIONS)
            abandon_oldest(analysis, thread);
        g_array_append_vals(open, &(OpenRegion){region, time_ns}, 1);
        return;
    }
    for (guint i = open->len; i-- > 0;) {
        if (g_array_index(open, OpenRegion, i).region == region) {
            count_visit(analysis, thread, g_array_index(open, OpenRegion, i), time_ns);
            g_array_remove_index(open, i);
            return;
        }
    }
}

/* A program marks a parallel loop from its first thread, and means the workers too. */
static size_t regions_around(const Analysis *analysis, const Thread *thread, Region **regions)
{
    const Thread *marker = thread->open_regions ? thread : thread->process->leader;
    const GArray *open = marker ? marker->open_regions : NULL;
    size_t count = 0;
    for (guint i = 0; open && i < open->len; i++) {
        Region *region = analysis->regions->pdata[g_array_index(open, OpenRegion, i).region];
        size_t seen = 0;
        while (seen < count && regions[seen] != region)
            seen++;
        if (seen == count)
            regions[count++] = region;
    }
    return count;
}

void regions_add_access(Analysis *analysis, const Thread *thread, const Access *access)
{
    Region *regions[MAX_OPEN_REGIONS];
    size_t count = regions_around(analysis, thread, regions);
    for (size_t i = 0; i < count; i++)
        counters_add_access(&regions[i]->counters, access);
}

void regions_add_touch(Analysis *analysis, const Thread *thread, const FirstTouch *touch)
{
    Region *regions[MAX_OPEN_REGIONS];
    size_t count = regions_around(analysis, thread, regions);
    for (size_t i = 0; i < count; i++)
        counters_add_touch(&regions[i]->counters, touch);
}
