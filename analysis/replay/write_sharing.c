#include "analysis/replay/write_sharing.h"

#include <glib.h>

#include "base/clock.h"
#include "base/table.h"

/* Two samples further apart than this may belong to different phases of the program. */
#define SAME_PHASE_NS (250 * NS_PER_MS)

/* In an array of thousands of lines, two samples seldom fall on the same one. The few that do
 * speak for the whole array, once this share of its recent pairs shows sharing. */
#define SHARED_OWNER_SHARE 0.2
#define PAIRS_REMEMBERED 32

enum { LINE_BITS = 16 };

/* The last sample on a line. */
typedef struct {
    uint64_t time_ns;
    uint64_t shared_until_ns;
    uint32_t tag;
    uint32_t thread;
    uint16_t cpu_node;
    bool was_store;
} LineVisit;

/* Pairs of successive samples on one line. Older pairs count less and less. */
typedef struct {
    float pairs;
    float shared_pairs;
} OwnerPairs;

struct WriteSharing {
    GArray *owners; /* OwnerPairs, by owner */
    LineVisit lines[1 << LINE_BITS];
};

WriteSharing *write_sharing_new(void)
{
    WriteSharing *sharing = g_new0(WriteSharing, 1);
    sharing->owners = g_array_new(FALSE, TRUE, sizeof(OwnerPairs));
    return sharing;
}

static void add_pair(OwnerPairs *owner, bool is_shared)
{
    const float kept = 1 - 1.0F / PAIRS_REMEMBERED;
    owner->pairs = owner->pairs * kept + 1;
    owner->shared_pairs = owner->shared_pairs * kept + (float)is_shared;
}

bool write_sharing_add(WriteSharing *sharing, const Access *access)
{
    if (access->owner >= sharing->owners->len)
        g_array_set_size(sharing->owners, access->owner + 1);
    OwnerPairs *owner = &g_array_index(sharing->owners, OwnerPairs, access->owner);
    uint64_t line = access->data.store_offset / CACHE_LINE_BYTES;
    uint32_t hash = table_hash((Key){(uint32_t)line, (uint32_t)(line >> 32), access->data.store});
    LineVisit *last = &sharing->lines[hash >> (32 - LINE_BITS)];
    LineVisit visit = {access->time_ns,          0, hash, access->thread, access->cpu_node,
                       access->weight.stores > 0};
    if (last->tag == hash && visit.time_ns < last->time_ns + SAME_PHASE_NS) {
        /* One thread that moves to another node shares with nobody. */
        bool is_shared = last->cpu_node != visit.cpu_node && last->thread != visit.thread &&
                         (last->was_store || visit.was_store);
        visit.shared_until_ns = is_shared ? visit.time_ns + SAME_PHASE_NS : last->shared_until_ns;
        add_pair(owner, is_shared);
    }
    *last = visit;
    return visit.time_ns < visit.shared_until_ns ||
           owner->shared_pairs > MAX(owner->pairs * SHARED_OWNER_SHARE, 1);
}

void write_sharing_free(WriteSharing *sharing)
{
    if (sharing)
        g_array_unref(sharing->owners);
    g_free(sharing);
}
