#include "collector/placement/page_scan.h"

#include "base/clock.h"

#define STEP_NS (2 * NS_PER_MS)
#define MAX_HOLE_BYTES (UINT64_C(64) << 30) /* sanitizers and runtimes reserve terabytes */
#define MAX_RUNS (UINT64_C(1) << 24)        /* 64 GiB, were every page on another node */

typedef struct {
    PageRun rest;
    uint64_t missing_bytes;
    uint64_t hole_bytes; /* since the last resident page */
} Area;

struct PageScan {
    PageLocator *locator;
    Sequencer *out;
    GQueue areas;
    uint64_t run_count;
    bool noted;
};

PageScan *page_scan_new(PageLocator *locator, Sequencer *out)
{
    PageScan *scan = g_new0(PageScan, 1);
    scan->locator = locator;
    scan->out = out;
    return scan;
}

void page_scan_free(PageScan *scan)
{
    if (!scan)
        return;
    g_queue_clear_full(&scan->areas, g_free);
    g_free(scan);
}

void page_scan_add(PageScan *scan, const PageRun *area, uint64_t resident_bytes)
{
    Area entry = {.rest = *area, .missing_bytes = resident_bytes};
    if (resident_bytes)
        g_queue_push_tail(&scan->areas, g_memdup2(&entry, sizeof entry));
}

static void note_partial(PageScan *scan, uint32_t pid)
{
    if (!scan->noted)
        sequencer_add_note(scan->out, "snapshot-partial",
                           "The snapshot of where pages live leaves out part of a very sparse or "
                           "very finely interleaved mapping. Samples there still have their nodes.",
                           pid);
    scan->noted = true;
}

static uint64_t total_bytes(const GArray *runs)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < runs->len; i++)
        bytes += g_array_index(runs, PageRun, i).bytes;
    return bytes;
}

/* False once the area is done. */
static bool scan_area(PageScan *scan, Area *area, uint64_t now_ns, uint64_t deadline_ns)
{
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(PageRun));
    area->rest.time_ns = now_ns;
    uint64_t covered = 0;
    do {
        uint64_t bytes = page_locator_scan(scan->locator, &area->rest, runs);
        area->rest.address += bytes;
        area->rest.bytes -= bytes;
        covered += bytes;
    } while (area->rest.bytes && clock_now_ns() < deadline_ns);

    for (unsigned i = 0; i < runs->len; i++)
        sequencer_add_page_run(scan->out, &g_array_index(runs, PageRun, i));
    scan->run_count += runs->len;
    area->missing_bytes -= MIN(area->missing_bytes, total_bytes(runs));
    area->hole_bytes = runs->len ? 0 : area->hole_bytes + covered;

    /* Pages that came after numa_maps was read may have filled the count early. So the area is done
     * only once a hole follows too. */
    if (!area->rest.bytes || (!area->missing_bytes && area->hole_bytes))
        return false;
    if (area->hole_bytes < MAX_HOLE_BYTES && scan->run_count < MAX_RUNS)
        return true;
    note_partial(scan, area->rest.pid);
    return false;
}

bool page_scan_step(PageScan *scan, uint64_t now_ns)
{
    uint64_t deadline_ns = clock_now_ns() + STEP_NS;
    while (scan->areas.length) {
        /* Areas take turns, so that a vast one does not hold up the rest. */
        Area *area = g_queue_pop_head(&scan->areas);
        if (scan_area(scan, area, now_ns, deadline_ns))
            g_queue_push_tail(&scan->areas, area);
        else
            g_free(area);
        if (clock_now_ns() >= deadline_ns)
            break;
    }
    return scan->areas.length > 0;
}
