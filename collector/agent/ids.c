#include "collector/agent/ids.h"

#include <sys/mman.h>

#include "collector/agent/pool.h"

#define TABLE_SLOTS (1U << 18)
#define ID_BITS 17
#define ID_MASK ((UINT64_C(1) << ID_BITS) - 1)
_Static_assert(AGENT_MAX_SITES <= 1 << ID_BITS, "an id fits a slot");
_Static_assert(AGENT_MAX_SITES + AGENT_MAX_NAMES + AGENT_MAX_SCRIPT_FRAMES < TABLE_SLOTS,
               "the table never fills");

static struct {
    uint32_t base;
    uint32_t capacity;
    AgentCondition when_full;
    _Atomic uint32_t used;
} ranges[] = {
    [ID_SMALL_SITE] = {0, AGENT_SITE_UNKNOWN - 1, AGENT_OUT_OF_SITES, 0},
    [ID_LARGE_SITE] = {AGENT_SMALL_SITES, AGENT_MAX_SITES - AGENT_SMALL_SITES - 1,
                       AGENT_OUT_OF_SITES, 0},
    [ID_NAME] = {0, AGENT_MAX_NAMES - 1, AGENT_OUT_OF_NAMES, 0},
    [ID_SCRIPT_FRAME] = {0, AGENT_MAX_SCRIPT_FRAMES - 1, AGENT_OUT_OF_SITES, 0},
};

/* A slot holds an id below the upper bits of a hash, whose lower bits chose the slot. */
static _Atomic uint64_t *table;

bool ids_start(void)
{
    size_t bytes = TABLE_SLOTS * sizeof *table;
    for (size_t kind = 0; kind < COUNT_OF(ranges); kind++)
        ranges[kind].used = 0;
    if (table)
        return true; /* the fork has wiped it */
    table = pool_take_private(bytes);
    return table && SYSTEM(SYS_madvise, table, bytes, MADV_WIPEONFORK) == 0;
}

uint32_t ids_left(IdKind kind)
{
    return ranges[kind].capacity - ranges[kind].used;
}

/* The slot that holds the hash, or the empty one where it belongs. */
static _Atomic uint64_t *find_slot(uint64_t hash, uint32_t *id)
{
    for (uint64_t index = hash;; index++) {
        _Atomic uint64_t *slot = &table[index % TABLE_SLOTS];
        uint64_t content = atomic_load_explicit(slot, memory_order_acquire);
        if (!content || (content ^ hash) <= ID_MASK) {
            *id = content & ID_MASK;
            return slot;
        }
    }
}

uint32_t ids_find(uint64_t hash)
{
    uint32_t id;
    find_slot(hash, &id);
    return id;
}

uint32_t ids_intern(uint64_t hash, IdKind kind, AgentEntry entry, const void *tail,
                    size_t tail_bytes)
{
    uint32_t id = ids_find(hash);
    if (id)
        return id;
    if (!ids_left(kind)) {
        pool_report(ranges[kind].when_full);
        return 0;
    }
    if (!pool_lock())
        return 0;
    _Atomic uint64_t *slot = find_slot(hash, &id);
    entry.id = ranges[kind].base + ranges[kind].used + 1;
    if (!id && ids_left(kind) && pool_write_entry(entry, tail, tail_bytes)) {
        id = entry.id;
        ranges[kind].used++;
        atomic_store_explicit(slot, (hash & ~ID_MASK) | id, memory_order_release);
    }
    lock_release();
    return id;
}

uint32_t ids_name(const char *text, size_t length)
{
    return ids_intern(hash_bytes(UINT64_MAX, text, length), ID_NAME,
                      (AgentEntry){.type = ENTRY_NAME}, text, length);
}
