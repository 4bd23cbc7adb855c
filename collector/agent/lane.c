#include "collector/agent/lane.h"

#include "collector/agent/pool.h"
#include "collector/agent/threads.h"

#define LANES_TO_TRY 16
#define MAX_SPILLED 250000
#define MAX_SPILLED_ENDS 1000000
#define FRUGAL_RING_BYTES (UINT64_C(128) << 10)

static Lane *circle;
static _Atomic uint32_t spilled;

void lane_leave_parent(void)
{
    circle = NULL;
    spilled = 0;
}

/* Asking the kernel who is gone needs no destructor, after which a thread could still free. */
static Lane *find_abandoned(uint32_t own_tid)
{
    Lane *first = circle;
    for (int tried = 0; circle && tried < LANES_TO_TRY; tried++) {
        circle = circle->next;
        if (circle->tid == own_tid || threads_has_ended(circle->tid))
            return circle;
        if (circle == first)
            break;
    }
    return NULL;
}

static Lane *make_lane(void)
{
    bool frugal = pool_address_space_is_limited() || pool->bytes < (UINT64_C(1) << 30);
    AgentEntry entry = {.type = ENTRY_LANE,
                        .bytes = frugal ? FRUGAL_RING_BYTES : AGENT_MAX_RING_BYTES};
    size_t shared_bytes = sizeof(AgentRing) + entry.bytes + AGENT_TOTALS_BYTES;
    char *window =
        pool_take_window(shared_bytes + round_up(sizeof(Lane), AGENT_PAGE_BYTES), &entry.offset);
    if (!window || !pool_write_entry(entry, NULL, 0))
        return NULL;
    Lane *lane = (Lane *)(window + shared_bytes);
    lane->ring = (AgentRing *)window;
    lane->capacity = entry.bytes / sizeof(AgentRecord);
    lane->totals = (AgentTotal *)(window + sizeof(AgentRing) + entry.bytes);
    lane->next = circle ? circle->next : lane;
    if (circle)
        circle->next = lane;
    return circle = lane;
}

Lane *lane_take(uint32_t tid)
{
    if (!tid || !pool_lock())
        return NULL;
    Lane *lane = find_abandoned(tid);
    if (!lane)
        lane = make_lane();
    if (lane)
        lane->tid = tid;
    lock_release();
    return lane;
}

/* The journal takes a burst that comes while the reader is held up. It is slow, and grows for as
 * long as that lasts, so a process may use it only so often. */
static bool spill(const Lane *lane, AgentRecord record)
{
    bool is_frugal = lane->capacity * sizeof record == FRUGAL_RING_BYTES;
    uint32_t allowed = record.type == LOG_HEAP_END ? MAX_SPILLED_ENDS : is_frugal ? 0 : MAX_SPILLED;
    if (spilled >= allowed || !pool_has_reader()) {
        pool_count_loss();
        return false;
    }
    spilled++;
    if (!pool_lock())
        return false;
    bool written = pool_write_entry((AgentEntry){.type = ENTRY_RECORD}, &record, sizeof record);
    lock_release();
    return written;
}

bool lane_log(Lane *lane, AgentRecord record)
{
    AgentRing *ring = lane->ring;
    record.tid = lane->tid;
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    /* A lost beginning leaves memory without a name, but a lost end would leave it a wrong one. */
    uint64_t room = record.type >= LOG_HEAP_END ? lane->capacity : lane->capacity / 2;
    if (written - lane->read >= room) {
        lane->read = atomic_load_explicit(&ring->read, memory_order_acquire);
        if (written - lane->read >= room)
            return spill(lane, record);
    }
    ring->records[written & (lane->capacity - 1)] = record;
    atomic_store_explicit(&ring->written, written + 1, memory_order_release);
    return true;
}
