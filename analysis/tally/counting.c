/* Counts judged samples. */
#include "analysis/replay/lanes.h"
#include "analysis/tally/cache_lines.h"

static inline void add_weight(Analysis *analysis, CellKind which, Key key, const Access *access)
{
    weight_add(table_get(&analysis->cells[which], key), &access->weight);
}

/* Tells data that all nodes use from data that is split among them at a fine grain. */
static void count_revisit(Analysis *analysis, const Lane *lane, uint64_t key)
{
    const Access *access = &lane->access;
    uint64_t tag =
        (key / PAGE_BYTES + ((uint64_t)lane->store.serial << 44)) * UINT64_C(0x9e3779b97f4a7c15);
    PageVisit *visit = &analysis->page_visits[tag >> (64 - PAGE_VISIT_BITS)];
    if (visit->tag == tag && lane->thread->last_page != tag) {
        Owner *owner = owner_at(analysis, access->owner);
        owner->page_revisits++;
        owner->shared_page_revisits +=
            visit->thread != access->thread && visit->cpu_node != access->cpu_node;
    }
    *visit = (PageVisit){tag, access->thread, access->cpu_node};
    lane->thread->last_page = tag;
}

static void count_details(Analysis *analysis, const Lane *lane)
{
    const Access *access = &lane->access;
    unsigned details = analysis->options.details;
    uint64_t key = lane->sample->address - lane->store.origin;
    if ((details & DETAIL_PLACED) && lane->history && !(lane->history->flags & PAGE_MOVED)) {
        LocationTally *toucher = location_tally(analysis, lane->history->location);
        if (!toucher->placed)
            toucher->placed = pool_take(&analysis->counters);
        counters_add_access(toucher->placed, access);
    }
    if ((details & DETAIL_HUGE_PAGES) && lane->page_shift >= HUGE_PAGE_SHIFT &&
        lane->page_shift < 64 && access->cpu_node != NODE_UNKNOWN) {
        uint32_t page = (uint32_t)(key >> lane->page_shift << (lane->page_shift - HUGE_PAGE_SHIFT));
        add_weight(analysis, CELLS_HUGE_PAGES,
                   (Key){access->owner, lane->store.serial, page, access->cpu_node}, access);
    }
    if (lane->sample->flags & SAMPLE_BASE_ONLY)
        return;
    if (analysis->page_visits && access->cpu_node != NODE_UNKNOWN)
        count_revisit(analysis, lane, key);
    if (analysis->cache_lines)
        cache_lines_add(
            analysis->cache_lines, access,
            &(LineAddress){lane->store.serial, key, lane->sample->address, lane->offset});
}

static void count(Analysis *analysis, const Lane *lane)
{
    const Access *access = &lane->access;
    uint32_t owner = access->owner;
    if (lane->policy != 0)
        add_weight(analysis, CELLS_POLICIES, (Key){owner, lane->policy}, access);
    const PageHistory *history = lane->history;
    if (history && history->owner != owner && !(history->flags & PAGE_MOVED)) {
        uint16_t node = history->flags & PAGE_INTERLEAVED ? access->page_node : history->node;
        ToucherCell *toucher = table_get(&analysis->cells[CELLS_TOUCHERS],
                                         (Key){owner, history->location, history->thread, node});
        toucher->inherited_samples++;
    }
    if (analysis->regions->len > 0)
        regions_add_access(analysis, lane->thread, access);
    if (analysis->options.details)
        count_details(analysis, lane);
    observe_access(analysis, access);
}

static void count_in_bins(Analysis *analysis, const Lane *lanes, size_t used)
{
    Key keys[LANES] = {0};
    void *cells[LANES];
    timeline_bin(analysis, analysis->now_ns); /* so that the bins widen before the keys are made */
    for (size_t i = 0; i < used; i++)
        keys[i] = (Key){lanes[i].access.owner, timeline_bin(analysis, lanes[i].access.time_ns)};
    table_get_many(&analysis->cells[CELLS_BINS], keys, used, cells);
    for (size_t i = 0; i < used; i++) {
        const Access *access = &lanes[i].access;
        TimelineBin *bin = &analysis->timeline.bins[keys[i].b];
        weight_add(cells[i], &access->weight);
        weight_add(&bin->weight, &access->weight);
        bin->places[access->place]++;
    }
}

static void count_in_parts(Analysis *analysis, const Lane *lanes, size_t used)
{
    Key by_thread[LANES], by_node[LANES];
    uint8_t parts[LANES];
    size_t count = 0;
    for (size_t i = 0; i < used; i++) {
        const Access *access = &lanes[i].access;
        by_thread[count] = (Key){access->owner, access->thread};
        by_node[count] = (Key){access->owner, access->page_node};
        parts[count] = access->part;
        count += access->part != NO_PART;
    }
    if (count == 0)
        return;
    void *threads[LANES], *nodes[LANES];
    table_get_many(&analysis->cells[CELLS_THREAD_PARTS], by_thread, count, threads);
    table_get_many(&analysis->cells[CELLS_NODE_PARTS], by_node, count, nodes);
    for (size_t i = 0; i < count; i++) {
        ((float *)threads[i])[parts[i]]++;
        ((NodePartsCell *)nodes[i])->samples[parts[i]]++;
    }
}

void lanes_count(Analysis *analysis, const Lane *lanes, size_t used)
{
    Summand *summands = adder_add(analysis->adder, used);
    for (size_t i = 0; i < used; i++) {
        const Lane *lane = &lanes[i];
        summands[i].access = lane->access;
        summands[i].counters[0] = owner_counters(analysis, lane->access.owner);
        summands[i].counters[1] = &lane->location->counters;
        summands[i].counters[2] = &lane->thread->counters;
    }
    if (analysis->options.details & DETAIL_TIMELINE)
        count_in_bins(analysis, lanes, used);
    if (analysis->options.details & DETAIL_PARTS)
        count_in_parts(analysis, lanes, used);
    for (size_t i = 0; i < used; i++)
        count(analysis, &lanes[i]);
}
