#include "analysis/tally/region_times.h"

enum { MAX_VISITS = 10000 };

void region_times_count(RegionTimes *times, const RegionExit *left)
{
    if (left->is_unfinished) {
        times->unfinished++;
        return;
    }
    double ns = (double)(left->end_ns - left->begin_ns);
    times->min_ns = times->count > 0 ? MIN(times->min_ns, ns) : ns;
    times->max_ns = MAX(times->max_ns, ns);
    /* Welford's update, which keeps its precision where the visits are all alike. */
    double step = ns - times->mean_ns;
    times->mean_ns += step / ++times->count;
    times->squared_deviations += step * (ns - times->mean_ns);
}

void region_times_keep_visit(RegionTimes *times, RegionVisit visit, size_t *usage)
{
    if (!times->visits)
        times->visits = g_array_new(FALSE, FALSE, sizeof visit);
    if (times->visits->len < MAX_VISITS) {
        g_array_append_val(times->visits, visit);
        *usage += sizeof visit;
    }
}

void region_times_add(RegionTimes *sum, const RegionTimes *part, uint32_t first_thread,
                      size_t *usage)
{
    sum->unfinished += part->unfinished;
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
    for (guint i = 0; part->visits && i < part->visits->len; i++) {
        RegionVisit visit = g_array_index(part->visits, RegionVisit, i);
        visit.thread += first_thread;
        region_times_keep_visit(sum, visit, usage);
    }
}

void region_times_clear(RegionTimes *times)
{
    g_clear_pointer(&times->visits, g_array_unref);
}
