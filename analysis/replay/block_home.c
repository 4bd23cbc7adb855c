#include "analysis/replay/block_home.h"

#include "analysis/replay/state.h"
#include "base/clock.h"

/* A block of many runs is not searched again at each change of any page. */
#define QUICK_RUNS 64
#define SLOW_SEARCH_HOLDS_NS (100 * NS_PER_MS)

/* Of a block that is older than the recording, the rest may be anywhere. */
#define LEAST_KNOWN_SHARE 0.9

typedef struct {
    uint64_t known_bytes;
    uint64_t longest_bytes;
    bool is_mixed;
    BlockHome *home;
} Search;

static void add_run(Search *search, const Range *run)
{
    const PageHistory *page = &run->value.page;
    uint64_t bytes = run->end - run->start;
    search->is_mixed |= page->node == NODE_UNKNOWN || (page->flags & PAGE_INTERLEAVED) ||
                        (search->known_bytes > 0 && page->node != search->home->page.node);
    search->known_bytes += bytes;
    search->home->runs++;
    if (bytes > search->longest_bytes) {
        search->longest_bytes = bytes;
        search->home->page = *page;
    }
}

static void add_touched(Search *search, const Pages *pages, uint64_t start, uint64_t end)
{
    Range run;
    while (!search->is_mixed && range_map_step(&pages->touched, &start, end, &run))
        add_run(search, &run);
}

/* Where a page was last seen counts before where it was first touched. */
static void search_pages(Search *search, const Pages *pages, uint64_t start, uint64_t end)
{
    Range seen;
    for (uint64_t at = start; !search->is_mixed && range_map_step(&pages->seen, &at, end, &seen);) {
        add_touched(search, pages, start, seen.start);
        seen.value.page.flags = PAGE_MOVED; /* no first touch explains its place */
        add_run(search, &seen);
        start = seen.end;
    }
    add_touched(search, pages, start, end);
}

static bool saw_every_touch(const Replay *replay)
{
    const Catalog *catalog = &replay->run.catalog;
    return catalog->run && catalog->run->mode == NP__RUN__MODE__RECORD;
}

static bool still_holds(const Replay *replay, const BlockHome *home)
{
    return home->page_changes == replay->spaces.page_changes ||
           (home->runs > QUICK_RUNS && replay->run.now_ns < home->time_ns + SLOW_SEARCH_HOLDS_NS);
}

const PageHistory *block_home(Replay *replay, const PageStore *store, const OwnedBlock *owned)
{
    if (owned->bytes == 0)
        return NULL;
    /* The pages at a block's two ends may have been placed for its neighbours. */
    uint64_t start = owned->origin - store->origin;
    uint64_t end = range_end(start, owned->bytes);
    if (owned->bytes > 4 * replay->page_bytes) {
        start = page_end(replay, start);
        end = page_start(replay, end);
    }
    Key key = {(uint32_t)start, (uint32_t)(start >> 32), (uint32_t)owned->bytes, store->serial};
    BlockHome *home = &replay->spaces.homes[table_hash(key) % BLOCK_HOME_SLOTS];
    if (!keys_are_equal(&home->key, &key) || !still_holds(replay, home)) {
        *home = (BlockHome){key, replay->spaces.page_changes, replay->run.now_ns};
        Search search = {.home = home};
        search_pages(&search, store->pages, start, end);
        double needed = saw_every_touch(replay) ? 0 : LEAST_KNOWN_SHARE * (double)(end - start);
        home->is_known = !search.is_mixed && (double)search.known_bytes > needed;
    }
    return home->is_known ? &home->page : NULL;
}
