/* A line comes from memory again only after a cache's worth of other traffic has pushed it out. So
 * a stretch of r bytes can take at most about r / C of a thread's memory time, for a cache of C
 * bytes. Each stretch has a leaky bucket, which its samples fill and the thread's memory time
 * drains at twice that rate. While the bucket holds more than chance and one pass over the stretch
 * explain, the stretch is in the cache. */
#include "analysis/replay/reuse.h"

#include <glib.h>

#include "base/table.h"

/* A virtual machine reports the host's whole cache as its own, so larger shares are not believed.
 */
#define MOST_CACHE_BYTES ((uint64_t)8 << 20)

#define DRAIN_MARGIN 2.0
#define SLOWEST_NS_PER_BYTE (200.0 / 64) /* one line at a time, from far away */
#define SAMPLES_BY_CHANCE 2
#define SAMPLES_REMEMBERED 4 /* above the limit, so that a bucket soon forgets an earlier phase */

enum { BUCKET_BITS = 16 };

static const unsigned stretch_shifts[] = {12, 16, 20};

typedef struct {
    double drained_until_ns; /* in the thread's memory time */
    float level_ns;
    uint32_t tag;
} Bucket;

struct ReuseTracker {
    uint64_t cache_bytes;
    GArray *memory_ns; /* double, by thread: the time of its samples that were not cached */
    Bucket
        buckets[1 << BUCKET_BITS]; /* by hash; a new stretch takes over the place of an old one */
};

uint64_t reuse_cache_bytes(const Np__Machine *machine)
{
    uint64_t bytes = 0;
    for (size_t i = 0; machine && i < machine->n_caches; i++) {
        const Np__Cache *cache = machine->caches[i];
        bytes = MAX(bytes, cache->bytes / MAX(cache->cpus, 1));
    }
    return MIN(bytes, MOST_CACHE_BYTES);
}

ReuseTracker *reuse_tracker_new(uint64_t cache_bytes)
{
    ReuseTracker *tracker = g_new0(ReuseTracker, 1);
    tracker->cache_bytes = cache_bytes;
    tracker->memory_ns = g_array_new(FALSE, TRUE, sizeof(double));
    return tracker;
}

static Bucket *bucket_of(ReuseTracker *tracker, const Access *access, unsigned shift)
{
    uint64_t stretch = access->data.address >> shift;
    uint32_t hash =
        table_hash((Key){(uint32_t)stretch, (uint32_t)(stretch >> 32), access->thread, shift});
    Bucket *bucket = &tracker->buckets[hash >> (32 - BUCKET_BITS)];
    if (bucket->tag != hash)
        *bucket = (Bucket){.tag = hash};
    return bucket;
}

/* Adds a sample, and returns whether the bucket was over its limit before. */
static bool fill(Bucket *bucket, double bytes, double cache_bytes, double memory_ns,
                 double period_ns)
{
    double drained = (memory_ns - bucket->drained_until_ns) * DRAIN_MARGIN * bytes / cache_bytes;
    double level = MAX(bucket->level_ns - MAX(drained, 0), 0);
    double limit = bytes * SLOWEST_NS_PER_BYTE + SAMPLES_BY_CHANCE * period_ns;
    bucket->level_ns = (float)MIN(level + period_ns, limit + SAMPLES_REMEMBERED * period_ns);
    bucket->drained_until_ns = memory_ns;
    return level > limit;
}

bool reuse_tracker_is_cached(ReuseTracker *tracker, const Access *access, double period_ns)
{
    if (access->thread >= tracker->memory_ns->len)
        g_array_set_size(tracker->memory_ns, access->thread + 1);
    double *memory_ns = &g_array_index(tracker->memory_ns, double, access->thread);
    /* Where only the array is known, only a stretch as large as the array says anything. */
    uint64_t least_bytes = 0;
    if (access->flags & ACCESS_BASE_ONLY)
        least_bytes = access->data.block_bytes > 0 ? access->data.block_bytes : UINT64_MAX;
    bool is_cached = false;
    for (size_t i = 0; i < G_N_ELEMENTS(stretch_shifts); i++) {
        uint64_t bytes = UINT64_C(1) << stretch_shifts[i];
        if (bytes >= least_bytes && bytes * 2 <= tracker->cache_bytes)
            is_cached |= fill(bucket_of(tracker, access, stretch_shifts[i]), (double)bytes,
                              (double)tracker->cache_bytes, *memory_ns, period_ns);
    }
    if (!is_cached)
        *memory_ns += period_ns;
    return is_cached;
}

void reuse_tracker_free(ReuseTracker *tracker)
{
    if (tracker)
        g_array_unref(tracker->memory_ns);
    g_free(tracker);
}
