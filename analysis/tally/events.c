/* Adds first touches and the other rare events to a tally. */
#include "analysis/tally/tally.h"

static void add_touch_to_parts(Tally *tally, const FirstTouch *touch)
{
    NodePartsCell *cell =
        table_get(&tally->cells[CELLS_NODE_PARTS], (Key){touch->owner, touch->page_node});
    double from = (double)touch->block_offset;
    double span = (double)touch->span_bytes;
    double part_bytes = (double)touch->block_bytes / SITE_PARTS;
    for (int part = 0; part < SITE_PARTS; part++) {
        double overlap = MIN(from + span, (part + 1) * part_bytes) - MAX(from, part * part_bytes);
        if (overlap > 0)
            cell->touched_bytes[part] += (float)(overlap * (touch->bytes / span));
    }
}

static void add_touch_to_owner(Tally *tally, const FirstTouch *touch)
{
    OwnerSums *owner = sums_get(&tally->owners, touch->owner);
    counters_add_touch(&owner->counters, touch);
    Key toucher_key = {touch->owner, touch->location, touch->thread, touch->page_node};
    ToucherCell *toucher = table_get(&tally->cells[CELLS_TOUCHERS], toucher_key);
    toucher->bytes += touch->bytes;
    toucher->unpinned_bytes += touch->unpinned ? touch->bytes : 0;
    NodeCell *node = table_get(&tally->cells[CELLS_NODES], (Key){touch->owner, touch->page_node});
    node->touched_bytes += touch->bytes;
    if ((tally->details & DETAIL_PARTS) && touch->block_bytes > 0)
        add_touch_to_parts(tally, touch);
}

static void add_touch_to_toucher(Tally *tally, const FirstTouch *touch)
{
    ThreadSums *thread = sums_get(&tally->threads, touch->thread);
    LocationSums *location = sums_get(&tally->locations, touch->location);
    counters_add_touch(&thread->counters, touch);
    counters_add_touch(&location->counters, touch);
    if (touch->regions != 0)
        counters_add_touch(sums_get(&tally->region_sets, touch->regions), touch);
    if (tally->details & DETAIL_TIMELINE)
        tally_bin(tally, touch->time_ns)->first_touch_bytes += touch->bytes;
}

static void add_found_pages(Tally *tally, const FoundPages *found)
{
    NodeCell *cell = table_get(&tally->cells[CELLS_NODES], (Key){found->owner, found->node});
    cell->resident_bytes += found->bytes;
}

static void add_migration(Tally *tally, const MigratedPages *migration)
{
    tally->migrated_pages += migration->pages;
    if (migration->by_balancer)
        tally->balancer_migrated_pages += migration->pages;
    if (tally->details & DETAIL_TIMELINE)
        tally_bin(tally, migration->time_ns)->migrated_pages += migration->pages;
}

static void add_region_exit(Tally *tally, const RegionExit *left)
{
    RegionTimes *times = sums_get(&tally->regions, left->region);
    region_times_count(times, left);
    if ((tally->details & DETAIL_TIMELINE) && !left->is_unfinished)
        region_times_keep_visit(times, (RegionVisit){left->thread, left->begin_ns, left->end_ns},
                                &tally->usage);
}

void tally_add_event(Tally *tally, const ReplayEvent *event)
{
    switch (event->kind) {
    case EVENT_FIRST_TOUCH:
        add_touch_to_owner(tally, &event->touch);
        if (!event->touch.changes_owner)
            add_touch_to_toucher(tally, &event->touch);
        break;
    case EVENT_FOUND_PAGES:
        add_found_pages(tally, &event->found);
        break;
    case EVENT_MIGRATION:
        add_migration(tally, &event->migration);
        break;
    case EVENT_LOSS:
        if ((unsigned)event->loss.what < G_N_ELEMENTS(tally->lost))
            tally->lost[event->loss.what] += event->loss.count;
        break;
    case EVENT_CPU_TIME:
        cpu_time_sum(&tally->time.read, &event->cpu_time);
        break;
    case EVENT_REGION_EXIT:
        add_region_exit(tally, &event->region_exit);
        break;
    }
}
