#include "analysis/tally/tally.h"

static SumsById sums_make(size_t item_bytes, size_t *usage)
{
    return (SumsById){pool_make(item_bytes, usage), g_ptr_array_new()};
}

void *sums_add(SumsById *sums, uint32_t id)
{
    if (id >= sums->items->len)
        g_ptr_array_set_size(sums->items, (int)id + 1);
    return sums->items->pdata[id] = pool_take(&sums->pool);
}

Tally *tally_new(unsigned details)
{
    Tally *tally = g_new0(Tally, 1);
    size_t *usage = &tally->usage;
    tally->details = details;
    tally->owners = sums_make(sizeof(OwnerSums), usage);
    tally->locations = sums_make(sizeof(LocationSums), usage);
    tally->placed = sums_make(sizeof(Counters), usage);
    tally->threads = sums_make(sizeof(ThreadSums), usage);
    tally->regions = sums_make(sizeof(RegionTimes), usage);
    tally->region_sets = sums_make(sizeof(Counters), usage);
    for (CellKind which = 0; which < CELLS_COUNT; which++)
        tally->cells[which] =
            cells_make(which, cells_are_of_uses(which) ? &tally->usage_of_uses : usage);
    timeline_init(&tally->timeline);
    if (details & DETAIL_CACHE_LINES)
        tally->cache_lines = cache_lines_new(usage);
    if (details & DETAIL_HUGE_PAGES)
        tally->visit_log = visit_log_new();
    if (details & DETAIL_PARTS)
        tally->jump_finder = jump_finder_new();
    return tally;
}

void tally_free(Tally *tally)
{
    if (!tally)
        return;
    for (guint id = 0; id < tally->threads.items->len; id++) {
        ThreadSums *thread = sums_find(&tally->threads, id);
        if (thread)
            stays_clear(&thread->stays);
    }
    for (guint id = 0; id < tally->regions.items->len; id++) {
        RegionTimes *times = sums_find(&tally->regions, id);
        if (times)
            region_times_clear(times);
    }
    SumsById *lists[] = {&tally->owners,  &tally->locations, &tally->placed,
                         &tally->threads, &tally->regions,   &tally->region_sets};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        pool_clear(&lists[i]->pool);
        g_ptr_array_unref(lists[i]->items);
    }
    for (CellKind which = 0; which < CELLS_COUNT; which++)
        table_clear(&tally->cells[which]);
    cache_lines_free(tally->cache_lines);
    g_free(tally->visit_log);
    g_free(tally->jump_finder);
    g_free(tally);
}
