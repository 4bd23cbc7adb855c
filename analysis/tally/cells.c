#include "analysis/tally/cells.h"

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
