#include "collector/sampler/ring.h"

#include <glib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/page.h"

enum { LARGEST_KERNEL_RECORD_BYTES = 4096 + 256 }; /* a mapping with the longest path */

int ring_open(Ring *ring, const PerfHost *host, int cpu, size_t bytes, int epoll_fd)
{
    /* An idle event of our own holds the ring, so that it outlives any thread of the target. */
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = bytes / 4,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    int fd = host->open(host, &attr, 0, cpu, -1);
    if (fd < 0)
        return fd;
    size_t page = BASE_PAGE_BYTES;
    void *memory;
    int status = host->map(host, fd, page + bytes, epoll_fd, &memory);
    if (status < 0) {
        host->close(host, fd);
        return status;
    }
    *ring = (Ring){fd, memory, (uint8_t *)memory + page, bytes};
    return 0;
}

bool ring_drain(Ring *ring, uint64_t scratch[RING_RECORD_WORDS], RingRecordFn take, void *context)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t start = ring->control->data_tail;
    for (uint64_t tail = start; tail != head;) {
        /* Records are whole words, so a header never wraps. */
        size_t offset = tail & (ring->bytes - 1);
        size_t size = ((const struct perf_event_header *)(ring->data + offset))->size;
        if (size == 0 || size % 8 || size > MIN(head - tail, ring->bytes))
            break;
        size_t before_end = MIN(size, ring->bytes - offset);
        memcpy(scratch, ring->data + offset, before_end);
        memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
        tail += size;
        take(context, scratch);
    }
    uint64_t latest_head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return latest_head != start && latest_head - start + LARGEST_KERNEL_RECORD_BYTES > ring->bytes;
}

void ring_close(Ring *ring, const PerfHost *host)
{
    if (!ring->control)
        return;
    host->unmap(host, ring->control, BASE_PAGE_BYTES + ring->bytes);
    host->close(host, ring->fd);
    *ring = (Ring){0};
}
