#include "analysis/tally/thread_parts.h"

static void add_to_part(Table *tables, Key key, uint8_t *counts, size_t part, uint8_t samples)
{
    if (__builtin_add_overflow(counts[part], samples, &counts[part]))
        ((double *)table_get(&tables[CELLS_PART_CARRIES], key))[part] += UINT8_MAX + 1;
}

void thread_parts_count(Table *tables, const Key *keys, const Addressed *batch)
{
    PartCells found;
    cells_find_parts(&tables[CELLS_THREAD_PARTS], keys, batch, &found);
    for (size_t i = 0; i < found.count; i++)
        add_to_part(tables, found.keys[i], found.cells[i], found.parts[i], 1);
}

void thread_parts_add(Table *tables, Key key, uint8_t sum[SITE_PARTS],
                      const uint8_t counts[SITE_PARTS])
{
    for (size_t part = 0; part < SITE_PARTS; part++)
        add_to_part(tables, key, sum, part, counts[part]);
}
