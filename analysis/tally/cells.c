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
