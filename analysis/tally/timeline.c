#include "analysis/tally/timeline.h"

#include "base/clock.h"

void timeline_init(Timeline *timeline)
{
    *timeline = (Timeline){.bin_ns = NS_PER_MS};
}

void timeline_bin_add(TimelineBin *sum, const TimelineBin *part)
{
    weight_add(&sum->weight, &part->weight);
    sum->taken += part->taken;
    sum->first_touch_bytes += part->first_touch_bytes;
    sum->migrated_pages += part->migrated_pages;
    for (Place place = 0; place < PLACE_COUNT; place++)
        sum->places[place] += part->places[place];
}

void timeline_widen(Timeline *timeline, Table *cells, uint64_t bin_ns)
{
    uint64_t factor = 1;
    while (timeline->bin_ns * factor < bin_ns)
        factor *= 2;
    if (factor == 1)
        return;
    timeline->bin_ns *= factor;
    for (size_t i = 1; i < TIMELINE_MAX_BINS; i++) {
        TimelineBin bin = timeline->bins[i];
        timeline->bins[i] = (TimelineBin){0};
        timeline_bin_add(&timeline->bins[i / factor], &bin);
    }
    for (size_t i = 0, count = table_rewind(cells); i < count; i++) {
        Key key = *table_key(cells, i);
        BriefWeight part = *(const BriefWeight *)table_value(cells, i);
        BriefWeight *sum = table_get(cells, (Key){key.a, (uint32_t)(key.b / factor)});
        ADD_BRIEF_FIGURES(sum, &part);
    }
}

uint32_t timeline_bin(Timeline *timeline, Table *cells, uint64_t time_ns)
{
    if (time_ns / TIMELINE_MAX_BINS >= timeline->bin_ns)
        timeline_widen(timeline, cells, time_ns / TIMELINE_MAX_BINS + 1);
    return (uint32_t)(time_ns / timeline->bin_ns);
}
