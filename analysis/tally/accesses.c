/* Adds samples to all of a tally but the tables of uses.c. Each step handles a whole batch, so that
 * its cache misses overlap. */
#include "analysis/tally/tally.h"
#include "base/page.h"

static void count_taken(Tally *tally, const Access *access)
{
    ThreadSums *thread = sums_get(&tally->threads, access->thread);
    stays_add_sample(&thread->stays, access->cpu_node, access->time_ns, &tally->usage);
    thread->taken++;
    thread->taken_by_binding[access->binding]++;
    if (tally->details & DETAIL_TIMELINE)
        tally_bin(tally, access->time_ns)->taken++;
    if (access_has_address(access))
        return;
    LocationSums *location = sums_get(&tally->locations, access->location);
    location->unaddressed++;
    tally->agent_samples += (access->flags & ACCESS_IN_AGENT) != 0;
}

/* The bins are wide enough already, since count_taken() has seen these times. */
static void count_in_bins(Tally *tally, const Addressed *batch)
{
    Key keys[ACCESS_BATCH];
    for (size_t i = 0; i < batch->count; i++) {
        const Access *access = batch->at[i];
        keys[i] = (Key){access->owner, (uint32_t)(access->time_ns / tally->timeline.bin_ns)};
        TimelineBin *bin = &tally->timeline.bins[keys[i].b];
        weight_add(&bin->weight, &access->weight);
        bin->places[access->place]++;
    }
    if (tally->details & DETAIL_SITE_BINS)
        cells_add_brief_weights(&tally->cells[CELLS_BINS], keys, batch);
}

static void count_in_node_parts(Tally *tally, const Addressed *batch)
{
    Key keys[ACCESS_BATCH];
    for (size_t i = 0; i < batch->count; i++)
        keys[i] = (Key){batch->at[i]->owner, batch->at[i]->page_node};
    PartCells found;
    cells_find_parts(&tally->cells[CELLS_NODE_PARTS], keys, batch, &found);
    for (size_t i = 0; i < found.count; i++)
        ((NodePartsCell *)found.cells[i])->samples[found.parts[i]]++;
}

/* Charges the samples to the first touches that placed their pages. */
static void count_for_touchers(Tally *tally, const Addressed *batch)
{
    Key keys[ACCESS_BATCH];
    const Access *charged[ACCESS_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const Access *access = batch->at[i];
        const Placer *placer = &access->placer;
        if (!access_charges_placer(access))
            continue;
        charged[count] = access;
        keys[count++] = (Key){access->owner, placer->location, placer->thread, placer->node};
    }
    if (count == 0)
        return;
    void *cells[ACCESS_BATCH];
    table_get_many(&tally->cells[CELLS_TOUCHERS], keys, count, cells);
    for (size_t i = 0; i < count; i++) {
        ToucherCell *toucher = cells[i];
        toucher->inherited_samples += charged[i]->placer.is_inherited;
        toucher->remote_cost += charged[i]->weight.remote_cost;
    }
}

static void count_revisit(Tally *tally, const Access *access)
{
    ThreadSums *thread = sums_get(&tally->threads, access->thread);
    OwnerSums *owner = sums_get(&tally->owners, access->owner);
    visit_log_add(tally->visit_log, access, &thread->last_page, &owner->revisits);
}

static void count_huge_page(Tally *tally, const Access *access)
{
    uint32_t shift = access->data.page_shift;
    if (shift < HUGE_PAGE_SHIFT || shift >= 64)
        return;
    uint32_t page = (uint32_t)(access->data.store_offset >> shift << (shift - HUGE_PAGE_SHIFT));
    Key key = {access->owner, access->data.store, page, access->cpu_node};
    weight_add(table_get(&tally->cells[CELLS_HUGE_PAGES], key), &access->weight);
}

/* Counts a sample on a page that lies where it was first put, if that may not be where it was
 * asked for. */
static void count_displacement(Tally *tally, const Access *access)
{
    const Placer *placer = &access->placer;
    if (!placer->is_known || placer->toucher_node == NODE_UNKNOWN ||
        placer->node != access->page_node || placer->node == NODE_UNKNOWN ||
        (access->policy == 0 && placer->toucher_node == placer->node))
        return;
    Key key = {access->owner, access->policy, key_pair(access->cpu_node, access->page_node),
               key_pair(placer->toucher_node, (uint16_t)access->data.page_shift)};
    weight_add(table_get(&tally->cells[CELLS_DISPLACEMENTS], key), &access->weight);
}

/* The sums that only some samples, or only some views, have a part in. */
static void count_rest(Tally *tally, const Access *access)
{
    const Placer *placer = &access->placer;
    if (access->policy != 0)
        weight_add(table_get(&tally->cells[CELLS_POLICIES], (Key){access->owner, access->policy}),
                   &access->weight);
    if (access->field != 0 && (tally->details & DETAIL_FIELDS))
        weight_add(table_get(&tally->cells[CELLS_FIELDS], (Key){access->owner, access->field}),
                   &access->weight);
    if (tally->details & DETAIL_PARTS)
        count_displacement(tally, access);
    if (access->regions != 0)
        counters_add_access(sums_get(&tally->region_sets, access->regions), access);
    if ((tally->details & DETAIL_PLACED) && placer->is_known)
        counters_add_access(sums_get(&tally->placed, placer->location), access);
    if (access->flags & ACCESS_BASE_ONLY)
        tally->unknown_element_cost += access->weight.unplaced_memory_cost;
    if ((access->flags & ACCESS_BASE_ONLY) || access->cpu_node == NODE_UNKNOWN)
        return;
    if (tally->details & DETAIL_HUGE_PAGES) {
        count_huge_page(tally, access);
        count_revisit(tally, access);
    }
    /* Only a block of many pages can be jumped through. */
    if (tally->jump_finder && access->data.block_offset >> HUGE_PAGE_SHIFT > 0)
        jump_finder_add(tally->jump_finder, access,
                        &((OwnerSums *)sums_get(&tally->owners, access->owner))->jumps);
    if (tally->cache_lines)
        cache_lines_add(tally->cache_lines, access);
}

void tally_add_accesses(Tally *tally, const Access *accesses, size_t count)
{
    Addressed batch;
    batch.count = 0;
    for (size_t i = 0; i < count; i++) {
        tally->time.samples += accesses[i].clock_ns > 0;
        tally->time.sampled_ns[accesses[i].use] += accesses[i].clock_ns;
        if (accesses[i].flags & ACCESS_CLOCK_ONLY)
            continue;
        count_taken(tally, &accesses[i]);
        if (access_has_address(&accesses[i]))
            batch.at[batch.count++] = &accesses[i];
    }
    if (batch.count == 0)
        return;
    Counters *of_owner[ACCESS_BATCH], *of_location[ACCESS_BATCH];
    for (size_t i = 0; i < batch.count; i++) {
        OwnerSums *owner = sums_get(&tally->owners, batch.at[i]->owner);
        LocationSums *location = sums_get(&tally->locations, batch.at[i]->location);
        counters_prefetch(of_owner[i] = &owner->counters, batch.at[i]);
        counters_prefetch(of_location[i] = &location->counters, batch.at[i]);
        if (tally->visit_log) {
            prefetch_bytes(&owner->revisits, sizeof owner->revisits);
            visit_log_prefetch(tally->visit_log, batch.at[i]);
        }
    }
    count_for_touchers(tally, &batch);
    if (tally->details & DETAIL_TIMELINE)
        count_in_bins(tally, &batch);
    if (tally->details & DETAIL_PARTS)
        count_in_node_parts(tally, &batch);
    for (size_t i = 0; i < batch.count; i++) {
        ThreadSums *thread = sums_get(&tally->threads, batch.at[i]->thread);
        counters_add_access(of_owner[i], batch.at[i]);
        counters_add_access(of_location[i], batch.at[i]);
        counters_add_access(&thread->counters, batch.at[i]);
        count_rest(tally, batch.at[i]);
    }
}
