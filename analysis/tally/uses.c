/* Adds samples to the largest cross tables, which nothing else in a tally changes. Each step
 * handles a whole batch, so that its cache misses overlap. */
#include "analysis/tally/tally.h"
#include "analysis/tally/thread_parts.h"

void tally_add_uses(Tally *tally, const Access *accesses, size_t count)
{
    Addressed batch;
    Key users[ACCESS_BATCH], threads[ACCESS_BATCH];
    Key matrix[ACCESS_BATCH], thread_matrix[ACCESS_BATCH];
    batch.count = 0;
    for (const Access *access = accesses; access < accesses + count; access++) {
        if ((access->flags & ACCESS_CLOCK_ONLY) || !access_has_address(access))
            continue;
        size_t i = batch.count++;
        batch.at[i] = access;
        users[i] = (Key){access->owner, access->location};
        threads[i] = (Key){access->owner, access->thread};
        matrix[i] = (Key){access->owner, access->cpu_node, access->page_node};
        thread_matrix[i] = (Key){access->thread, access->cpu_node, access->page_node};
    }
    if (batch.count == 0)
        return;
    cells_add_weights(&tally->cells[CELLS_USERS], users, &batch);
    cells_add_brief_weights(&tally->cells[CELLS_THREADS], threads, &batch);
    cells_add_weights(&tally->cells[CELLS_MATRIX], matrix, &batch);
    cells_add_weights(&tally->cells[CELLS_THREAD_MATRIX], thread_matrix, &batch);
    if (tally->details & DETAIL_PARTS)
        thread_parts_count(tally->cells, threads, &batch);
}

bool cells_are_of_uses(CellKind which)
{
    return which == CELLS_USERS || which == CELLS_THREADS || which == CELLS_MATRIX ||
           which == CELLS_THREAD_MATRIX || which == CELLS_THREAD_PARTS ||
           which == CELLS_PART_CARRIES;
}
