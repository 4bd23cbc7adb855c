#include "analysis/tally/revisits.h"

#include <glib.h>

#include "base/page.h"
#include "base/pool.h"

enum {
    SLOT_BITS = 18,
    STRETCH_SHIFT = 17,
    /* A thread that is back sooner may still be on its first pass through the stretch. */
    LEAST_ABSENCE_MS = 10,
};

typedef struct {
    uint64_t tag;
    uint32_t thread;
    uint16_t cpu_node;
    uint16_t time_ms; /* wraps around */
} Visit;

struct VisitLog {
    Visit slots[1 << SLOT_BITS];
};

VisitLog *visit_log_new(void)
{
    VisitLog *log = g_new0(VisitLog, 1);
    prefer_huge_pages(log, sizeof *log);
    return log;
}

static uint64_t tag_of(const Access *access, Grain grain)
{
    /* Forked processes have address spaces of their own, but share a page until one writes it. */
    uint64_t origin = access->placer.is_known && access->data.store_offset == access->data.address
                          ? ~access->placer.thread
                          : access->data.store;
    uint64_t piece =
        access->data.store_offset >> (grain == GRAIN_PAGE ? BASE_PAGE_SHIFT : STRETCH_SHIFT);
    return (piece * GRAIN_COUNT + grain + (origin << 44)) * UINT64_C(0x9e3779b97f4a7c15);
}

void visit_log_prefetch(const VisitLog *log, const Access *access)
{
    for (Grain grain = 0; grain < GRAIN_COUNT; grain++)
        prefetch(&log->slots[tag_of(access, grain) >> (64 - SLOT_BITS)]);
}

void visit_log_add(VisitLog *log, const Access *access, uint64_t *last_page, Revisits *revisits)
{
    for (Grain grain = 0; grain < GRAIN_COUNT; grain++) {
        Visit now = {tag_of(access, grain), access->thread, access->cpu_node,
                     (uint16_t)(access->time_ns / 1000000)};
        Visit *last = &log->slots[now.tag >> (64 - SLOT_BITS)];
        bool has_been_away = grain == GRAIN_PAGE
                                 ? *last_page != now.tag
                                 : last->thread != now.thread ||
                                       (uint16_t)(now.time_ms - last->time_ms) >= LEAST_ABSENCE_MS;
        if (last->tag == now.tag && has_been_away) {
            revisits->all[grain]++;
            revisits->shared[grain] += last->thread != now.thread && last->cpu_node != now.cpu_node;
        }
        *last = now;
        if (grain == GRAIN_PAGE)
            *last_page = now.tag;
    }
}

void revisits_add(Revisits *sum, const Revisits *part)
{
    for (Grain grain = 0; grain < GRAIN_COUNT; grain++) {
        sum->all[grain] += part->all[grain];
        sum->shared[grain] += part->shared[grain];
    }
}
