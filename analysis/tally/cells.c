#include "analysis/tally/cells.h"

#include <glib.h>

Table cells_make(CellKind which, size_t *usage)
{
    static const size_t sizes[CELLS_COUNT] = {
        [CELLS_THREADS] = sizeof(BriefWeight),
        [CELLS_BINS] = sizeof(BriefWeight),
        [CELLS_TOUCHERS] = sizeof(ToucherCell),
        [CELLS_NODES] = sizeof(NodeCell),
        [CELLS_THREAD_PARTS] = sizeof(uint8_t[SITE_PARTS]),
        [CELLS_PART_CARRIES] = sizeof(double[SITE_PARTS]),
        [CELLS_NODE_PARTS] = sizeof(NodePartsCell),
    };
    return table_make(sizes[which] ? sizes[which] : sizeof(Weight), usage);
}

G_STATIC_ASSERT(ACCESS_BATCH <= TABLE_MAX_LANES);

void cells_add_weights(Table *table, const Key *keys, const Addressed *batch)
{
    void *cells[ACCESS_BATCH];
    table_get_many(table, keys, batch->count, cells);
    for (size_t i = 0; i < batch->count; i++)
        weight_add(cells[i], &batch->at[i]->weight);
}

void cells_add_brief_weights(Table *table, const Key *keys, const Addressed *batch)
{
    void *cells[ACCESS_BATCH];
    table_get_many(table, keys, batch->count, cells);
    for (size_t i = 0; i < batch->count; i++)
        ADD_BRIEF_FIGURES((BriefWeight *)cells[i], &batch->at[i]->weight);
}

void cells_find_parts(Table *table, const Key *keys, const Addressed *batch, PartCells *found)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        found->keys[count] = keys[i];
        found->parts[count] = batch->at[i]->part;
        count += batch->at[i]->part != NO_PART;
    }
    found->count = count;
    table_get_many(table, found->keys, count, found->cells);
}
