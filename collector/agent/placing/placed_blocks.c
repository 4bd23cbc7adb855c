#include "collector/agent/placing/placed_blocks.h"

#define WAYS 8
#define MOST_AREAS 24000

typedef struct {
    const void *_Atomic block;
    uint64_t bytes;
    uint32_t areas;
} PlacedBlock;

static PlacedBlock blocks[1 << PLACED_SET_BITS][WAYS];
_Atomic uint8_t placed_set_sizes[1 << PLACED_SET_BITS];
static _Atomic uint32_t total_areas;

bool placed_blocks_add(const void *block, uint64_t bytes, uint32_t areas)
{
    /* Its last owner may have ended by a call that has no hook. */
    placed_blocks_remove(block);
    uint64_t set = placed_set_of(block);
    for (int way = 0; way < WAYS && total_areas + areas <= MOST_AREAS; way++) {
        PlacedBlock *slot = &blocks[set][way];
        const void *vacant = 0;
        if (atomic_compare_exchange_strong(&slot->block, &vacant, block)) {
            slot->bytes = bytes;
            slot->areas = areas;
            total_areas += areas;
            placed_set_sizes[set]++;
            return true;
        }
    }
    return false;
}

uint64_t placed_blocks_remove(const void *block)
{
    uint64_t set = placed_set_of(block);
    for (int way = 0; block && placed_set_sizes[set] && way < WAYS; way++) {
        PlacedBlock *slot = &blocks[set][way];
        if (slot->block == block) {
            uint64_t bytes = slot->bytes;
            total_areas -= slot->areas;
            placed_set_sizes[set]--;
            atomic_store(&slot->block, NULL);
            return bytes;
        }
    }
    return 0;
}
