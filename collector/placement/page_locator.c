#include "collector/placement/page_locator.h"

#include "base/clock.h"
#include "base/page.h"
#include "collector/placement/page_query.h"
#include "collector/placement/proc_files.h"

#define ANSWER_LIFE_NS (10 * NS_PER_MS)
#define CACHE_BITS 10

G_STATIC_ASSERT(PAGE_LOCATOR_SCAN_PAGES <= PAGE_QUERY_MAX);

typedef struct {
    uint64_t page;
    uint64_t expires_ns;
    uint16_t node;
    uint16_t question; /* where the page was last put in a list of pages to ask about */
} Answer;

struct PageLocator {
    PageQuery *query;
    const FrameMap *frames;
    Sequencer *out;
    Answer *cache; /* made on first use: most short processes never get a sample */
};

PageLocator *page_locator_new(pid_t pid, int pidfd, const FrameMap *frames, Sequencer *out)
{
    PageLocator *locator = g_new0(PageLocator, 1);
    locator->query = page_query_new(pid, pidfd, frames, out);
    locator->frames = frames;
    locator->out = out;
    return locator;
}

void page_locator_set_pagemap(PageLocator *locator, int fd)
{
    page_query_set_pagemap(locator->query, fd);
    g_clear_pointer(&locator->cache, g_free);
}

void page_locator_free(PageLocator *locator)
{
    if (!locator)
        return;
    page_query_free(locator->query);
    g_free(locator->cache);
    g_free(locator);
}

static uint64_t page_of(uint64_t address)
{
    return address & ~(BASE_PAGE_BYTES - 1);
}

static Answer *cache_slot(const PageLocator *locator, uint64_t page)
{
    return &locator->cache[page * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
}

static bool is_node(uint16_t answer)
{
    return answer < NODE_ZERO_PAGE;
}

static void resolve_batch(PageLocator *locator, Sample *samples, size_t count)
{
    uint64_t now_ns = clock_now_ns(), pages[PAGE_QUERY_MAX];
    struct {
        uint16_t sample, question;
    } waiting[PAGE_QUERY_MAX];
    size_t page_count = 0, waiting_count = 0;

    for (size_t i = 0; i < count; i++) {
        Sample *sample = &samples[i];
        sample->node = NODE_UNKNOWN;
        if (sample->physical_address && locator->frames)
            sample->node = frame_map_node(locator->frames, sample->physical_address);
        if (sample->node != NODE_UNKNOWN || sample->operation == OPERATION_NONE ||
            sample->flags & SAMPLE_BASE_ONLY)
            continue;
        uint64_t page = page_of(sample->address);
        Answer *answer = cache_slot(locator, page);
        if (answer->page == page && now_ns < answer->expires_ns) {
            sample->node = answer->node;
            continue;
        }
        if (answer->question >= page_count || pages[answer->question] != page) {
            answer->question = page_count;
            pages[page_count++] = page;
        }
        waiting[waiting_count].sample = i;
        waiting[waiting_count++].question = answer->question;
    }

    uint16_t nodes[PAGE_QUERY_MAX];
    page_query_scattered(locator->query, pages, page_count, nodes);
    for (size_t i = 0; i < waiting_count; i++) {
        uint64_t page = pages[waiting[i].question];
        uint16_t node = nodes[waiting[i].question];
        if (is_node(node)) {
            samples[waiting[i].sample].node = node;
            *cache_slot(locator, page) = (Answer){page, now_ns + ANSWER_LIFE_NS, node, 0};
        }
    }
}

void page_locator_resolve(PageLocator *locator, Sample *samples, size_t count)
{
    if (count && !locator->cache)
        locator->cache = g_new0(Answer, 1 << CACHE_BITS);
    for (size_t done = 0; done < count; done += PAGE_QUERY_MAX)
        resolve_batch(locator, samples + done, MIN(count - done, PAGE_QUERY_MAX));
}

void page_locator_look_up(PageLocator *locator, const uint64_t *pages, size_t count,
                          uint16_t *nodes)
{
    for (size_t done = 0; done < count; done += PAGE_QUERY_MAX)
        page_query_scattered(locator->query, pages + done, MIN(count - done, PAGE_QUERY_MAX),
                             nodes + done);
}

/* Touches on their way out, a page at a time. */
typedef struct {
    uint64_t pages[PAGE_QUERY_MAX];
    const Touch *sources[PAGE_QUERY_MAX];
    size_t count;
    Touch run; /* empty while its bytes are 0 */
} TouchQueue;

static uint64_t page_bytes(uint8_t page_shift)
{
    return UINT64_C(1) << CLAMP(page_shift, BASE_PAGE_SHIFT, 40);
}

static bool continues(const Touch *run, const Touch *next)
{
    return run->bytes && run->address + run->bytes == next->address && run->node == next->node &&
           run->tid == next->tid && run->ip == next->ip && run->cpu == next->cpu &&
           run->page_shift == next->page_shift && run->flags == next->flags &&
           next->time_ns - run->time_ns < NS_PER_MS;
}

static void place_queued(PageLocator *locator, TouchQueue *queue)
{
    uint16_t nodes[PAGE_QUERY_MAX];
    page_query_scattered(locator->query, queue->pages, queue->count, nodes);
    for (size_t i = 0; i < queue->count; i++) {
        if (nodes[i] == NODE_ZERO_PAGE)
            continue;
        Touch piece = *queue->sources[i];
        piece.address = queue->pages[i];
        piece.bytes = page_bytes(piece.page_shift);
        piece.node = nodes[i];
        if (continues(&queue->run, &piece)) {
            queue->run.bytes += piece.bytes;
            continue;
        }
        if (queue->run.bytes)
            sequencer_add_touch(locator->out, &queue->run);
        queue->run = piece;
    }
    queue->count = 0;
}

void page_locator_place_touches(PageLocator *locator, const Touch *touches, size_t count)
{
    TouchQueue queue;
    queue.count = 0;
    queue.run = (Touch){0};
    for (const Touch *touch = touches; touch < touches + count; touch++) {
        uint64_t step = page_bytes(touch->page_shift);
        for (uint64_t offset = 0; offset < touch->bytes; offset += step) {
            queue.pages[queue.count] = (touch->address + offset) & ~(step - 1);
            queue.sources[queue.count++] = touch;
            if (queue.count == PAGE_QUERY_MAX)
                place_queued(locator, &queue);
        }
    }
    place_queued(locator, &queue);
    if (queue.run.bytes)
        sequencer_add_touch(locator->out, &queue.run);
}

uint64_t page_locator_scan(PageLocator *locator, const PageRun *range, GArray *runs)
{
    uint64_t step = page_bytes(range->page_shift);
    size_t count = MIN((range->bytes + step - 1) / step, PAGE_LOCATOR_SCAN_PAGES);
    uint16_t nodes[PAGE_QUERY_MAX];
    if (step == BASE_PAGE_BYTES) {
        page_query_adjacent(locator->query, range->address, count, nodes);
    } else {
        uint64_t pages[PAGE_QUERY_MAX] = {0};
        for (size_t i = 0; i < count; i++)
            pages[i] = range->address + i * step;
        page_query_scattered(locator->query, pages, count, nodes);
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_node(nodes[i]))
            continue;
        PageRun run = *range;
        run.address += i * step;
        run.bytes = step;
        run.node = nodes[i];
        PageRun *last = runs->len ? &g_array_index(runs, PageRun, runs->len - 1) : NULL;
        if (last && last->node == run.node && last->address + last->bytes == run.address &&
            last->page_shift == run.page_shift)
            last->bytes += step;
        else
            g_array_append_val(runs, run);
    }
    return MIN(count * step, range->bytes);
}
