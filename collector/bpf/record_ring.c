#include "collector/bpf/record_ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/page.h"
#include "collector/bpf/probe_records.h"

#define WRITER_PATIENCE_NS NS_PER_MS

/* The kernel offers the data twice over, so that no record wraps. One record's worth of the second
 * time is enough, and the rest would count as resident memory. */
#define OVERHANG_BYTES (16 * BASE_PAGE_BYTES)
G_STATIC_ASSERT(2 * sizeof(StackRecord) <= OVERHANG_BYTES &&
                2 * sizeof(KeepRecord) <= OVERHANG_BYTES);

struct RecordRing {
    uint64_t *consumed;
    uint64_t *produced; /* a page, followed by the data */
    size_t bytes;
};

void *map_privately(int map_fd, size_t offset, size_t bytes, int protection, GError **error)
{
    void *memory = mmap(NULL, bytes, protection, MAP_SHARED, map_fd, (off_t)offset);
    if (memory == MAP_FAILED) {
        error_set_errno(error, errno, "cannot map %zu bytes of eBPF memory", bytes);
        return NULL;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

RecordRing *record_ring_new(int map_fd, size_t bytes, GError **error)
{
    RecordRing *ring = g_new0(RecordRing, 1);
    ring->bytes = bytes;
    ring->consumed = map_privately(map_fd, 0, BASE_PAGE_BYTES, PROT_READ | PROT_WRITE, error);
    if (ring->consumed)
        ring->produced = map_privately(map_fd, BASE_PAGE_BYTES,
                                       BASE_PAGE_BYTES + bytes + OVERHANG_BYTES, PROT_READ, error);
    if (ring->produced)
        return ring;
    record_ring_free(ring);
    return NULL;
}

static uint32_t await_length(const uint32_t *header)
{
    uint32_t length = __atomic_load_n(header, __ATOMIC_ACQUIRE);
    if (!(length & BPF_RINGBUF_BUSY_BIT))
        return length;
    uint64_t deadline_ns = clock_now_ns() + WRITER_PATIENCE_NS;
    while ((length & BPF_RINGBUF_BUSY_BIT) && clock_now_ns() < deadline_ns)
        length = __atomic_load_n(header, __ATOMIC_ACQUIRE);
    return length;
}

bool record_ring_drain(RecordRing *ring, RecordRingFn take, void *context)
{
    const uint8_t *data = (const uint8_t *)ring->produced + BASE_PAGE_BYTES;
    uint64_t end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
    for (uint64_t position = *ring->consumed; position < end;) {
        const uint8_t *header = data + (position & (ring->bytes - 1));
        uint32_t length = await_length((const uint32_t *)header);
        if (length & BPF_RINGBUF_BUSY_BIT)
            return false;
        size_t size = length & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
        if (!(length & BPF_RINGBUF_DISCARD_BIT))
            take(context, header + BPF_RINGBUF_HDR_SZ, size);
        position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~(size_t)7;
        __atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
    }
    return true;
}

void record_ring_free(RecordRing *ring)
{
    if (!ring)
        return;
    if (ring->consumed)
        munmap(ring->consumed, BASE_PAGE_BYTES);
    if (ring->produced)
        munmap(ring->produced, BASE_PAGE_BYTES + ring->bytes + OVERHANG_BYTES);
    g_free(ring);
}
