#include "analysis/tally/cells.h"

#include <glib.h>

Table cells_make(CellKind which, size_t *usage)
{
    static const size_t sizes[CELLS_COUNT] = {
        [CELLS_TOUCHERS] = sizeof(ToucherCell),
        [CELLS_NODES] = sizeof(NodeCell),
        [CELLS_THREAD_PARTS] = sizeof(float[SITE_PARTS]),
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

G_STATIC_ASSERT(offsetof(NodePartsCell, samples) == 0);

void cells_count_parts(Table *table, const Key *keys, const Addressed *batch)
{
    Key in_parts[ACCESS_BATCH];
    uint8_t parts[ACCESS_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        in_parts[count] = keys[i];
        parts[count] = batch->at[i]->part;
        count += batch->at[i]->part != NO_PART;
    }
    if (count == 0)
        return;
    void *cells[ACCESS_BATCH];
    table_get_many(table, in_parts, count, cells);
    for (size_t i = 0; i < count; i++)
        ((float *)cells[i])[parts[i]]++;
}
