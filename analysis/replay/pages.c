#include "analysis/replay/pages.h"

#include <stdlib.h>

#include "analysis/replay/frames.h"
#include "analysis/replay/locations.h"
#include "analysis/replay/pinning.h"
#include "analysis/replay/regions.h"
#include "analysis/replay/space.h"
#include "analysis/replay/tasks.h"
#include "base/id_list.h"

/* A stretch of addresses that lies in one page store. */
typedef struct {
    PageStore store;
    uint64_t start; /* keys in the store */
    uint64_t end;
} Stretch;

static Stretch next_stretch(const Replay *replay, Process *process, uint64_t *at, uint64_t end)
{
    PageStore store = space_pages(replay, process, *at, &end);
    uint64_t start = *at - store.origin;
    Stretch stretch = {store, start, range_end(start, end - *at)};
    *at = end;
    return stretch;
}

/* Of uint32_t. A prediction interleaves over all of its nodes, whatever the policy had. */
static GArray *interleave_nodes(const Replay *replay, const PageHistory *page)
{
    const NodeMap *nodes = replay->run.nodes;
    const char *listed = policy_at(&replay->run, page->policy)->nodes;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!replay->emulation && listed)
        id_list_parse(listed, NODE_UNKNOWN - 1, ids);
    for (size_t i = 0; replay->emulation && i < nodes->cpu_node_count; i++)
        g_array_append_val(ids, (uint32_t){nodes->cpu_nodes[i]});
    return ids;
}

/* Emits one touch for each node that the pages lie on. `touch` comes with its time and cause, and
 * `weight` multiplies the bytes. It is -1 where they are taken back from their owner. */
static void emit_touch(Replay *replay, FirstTouch touch, const PageHistory *page,
                       const OwnedBlock *owned, uint64_t address, uint64_t bytes, double weight)
{
    g_autoptr(GArray) spread =
        page->flags & PAGE_INTERLEAVED ? interleave_nodes(replay, page) : NULL;
    bool is_spread = spread && spread->len > 0;
    size_t shares = is_spread ? spread->len : 1;
    touch.profile = replay->options.profile;
    touch.owner = owned->owner;
    touch.location = page->location;
    touch.thread = page->thread;
    touch.unpinned = page->flags & PAGE_UNPINNED;
    touch.block_offset = (int64_t)(address - owned->origin);
    touch.span_bytes = bytes;
    touch.block_bytes = owned->bytes;
    for (size_t i = 0; i < shares; i++) {
        uint64_t share = bytes / shares + (i < bytes % shares);
        touch.bytes = weight * (double)share;
        touch.page_node =
            is_spread ? node_map_checked(replay->run.nodes, g_array_index(spread, uint32_t, i))
                      : page->node;
        replay_emit(replay, (ReplayEvent){EVENT_FIRST_TOUCH, .touch = touch});
    }
}

/* On the emulated machine, "interleave" spreads over all nodes, and "bind" keeps its first. */
static void predict_node(const Replay *replay, const Thread *thread, PageHistory *page)
{
    const ModelPolicy *policy = policy_at(&replay->run, page->policy);
    page->node = node_map_node_of(replay->run.nodes, thread->home_cpu);
    if (policy->mode == NP__POLICY__MODE__INTERLEAVE ||
        policy->mode == NP__POLICY__MODE__WEIGHTED_INTERLEAVE)
        page->flags |= replay->run.nodes->cpu_node_count > 0 ? PAGE_INTERLEAVED : 0;
    else if (policy_places_pages(policy))
        page->node =
            node_map_checked(replay->run.nodes, (uint32_t)strtoul(policy->nodes, NULL, 10));
}

/* Finds the policy at a key, and lowers *bytes to how far it holds. */
static uint32_t policy_for(const Pages *pages, const Thread *thread, uint64_t key, uint64_t *bytes)
{
    const Range *range = range_map_next(&pages->policies, key);
    if (!range)
        return thread->policy;
    *bytes = MIN(*bytes, (range->start <= key ? range->end : range->start) - key);
    return range->start <= key ? range->value.extent.id : thread->policy;
}

/* Library code touches pages for the user's line that called it. Only some touches have a stack.
 * The others go to the line that last called the same instruction on the same owner's memory. */
static uint32_t touching_location(Replay *replay, const Touch *touch, uint32_t owner)
{
    const Catalog *catalog = &replay->run.catalog;
    uint32_t location = catalog_checked(catalog->locations, touch->location);
    if (location_is_users(catalog, location))
        return location;
    uint32_t *caller = table_get(&replay->touch_callers, (Key){owner, location});
    const CatalogStack *stack = catalog_get(catalog->stacks, touch->stack);
    if (stack)
        *caller = 0;
    for (size_t i = 0; stack && i < stack->depth && *caller == 0; i++) {
        if (location_is_users(catalog, stack->locations[i]))
            *caller = stack->locations[i];
    }
    return *caller ? *caller : location;
}

void pages_touch(Replay *replay, const Touch *touch)
{
    uint64_t time_ns = run_time(&replay->run, touch->time_ns);
    Thread *thread = thread_get(replay, touch->pid, touch->tid, time_ns);
    bool is_selected = thread->is_selected && time_is_selected(replay, time_ns);
    FirstTouch cause = {time_ns, .regions = regions_around(thread)};
    Binding binding = thread->affinity.binding;
    uint64_t slice_ns = replay->options.observer.slice_ns;
    replay->spaces.page_changes++;
    thread->touched_bytes += touch->bytes;
    if (touch->page_shift < 64 && UINT64_C(1) << touch->page_shift > replay->page_bytes)
        thread->process->huge_bytes_touched += (double)touch->bytes;
    uint64_t end = range_end(touch->address, touch->bytes);
    for (uint64_t at = touch->address; at < end;) {
        uint64_t until = end;
        PageStore store = space_pages(replay, thread->process, at, &until);
        OwnedBlock owned = owner_of_pages(replay, thread->process, at, &until);
        uint32_t location = touching_location(replay, touch, owned.owner);
        bool counts = is_selected && (location_traits(replay, location) & LOCATION_SELECTED);
        uint64_t key = at - store.origin;
        uint64_t bytes = until - at;
        PageHistory page = {
            .thread = thread->index,
            .location = location,
            .owner = counts && owned.owner != replay->owners.own_memory ? owned.owner : 0,
            .policy = policy_for(store.pages, thread, key, &bytes),
            .node = node_map_checked(replay->run.nodes, touch->node),
            .toucher_node =
                replay->emulation ? NODE_UNKNOWN : node_map_node_of(replay->run.nodes, touch->cpu),
            .page_shift = touch->page_shift,
            .slice = slice_ns ? (uint16_t)MIN(time_ns / slice_ns, UINT16_MAX) : 0,
        };
        if (replay->emulation)
            predict_node(replay, thread, &page);
        else if (touch->flags & TOUCH_INTERLEAVED)
            page.flags |= PAGE_INTERLEAVED;
        if (binding > BINDING_PINNED && !policy_places_pages(policy_at(&replay->run, page.policy)))
            page.flags |= PAGE_UNPINNED;
        /* A page that is touched again, after MADV_DONTNEED say, was never taken off the figure. */
        if (store.pages == &thread->process->pages && !range_map_find(&store.pages->touched, key))
            tasks_add_resident(replay, thread->process, page.node, (double)bytes);
        range_map_erase(&store.pages->seen, key, range_end(key, bytes));
        range_map_paint(&store.pages->touched, (Range){key, range_end(key, bytes), {.page = page}});
        if (page.owner != 0)
            emit_touch(replay, cause, &page, &owned, at, bytes, 1.0 + touch->repeats);
        at += bytes;
    }
}

void pages_claim(Replay *replay, Process *process, uint64_t start, uint64_t end,
                 const OwnedBlock *owned)
{
    for (uint64_t at = start; at < end;) {
        Stretch stretch = next_stretch(replay, process, &at, end);
        RangeMap *touched = &stretch.store.pages->touched;
        Range piece;
        while (range_map_step(touched, &stretch.start, stretch.end, &piece)) {
            PageHistory *page = &piece.value.page;
            if (!owner_outranks(replay, owned->owner, page->owner))
                continue;
            uint64_t address = piece.start + stretch.store.origin;
            uint64_t bytes = piece.end - piece.start;
            FirstTouch cause = {page->slice * replay->options.observer.slice_ns,
                                .changes_owner = true};
            emit_touch(replay, cause, page, &(OwnedBlock){page->owner}, address, bytes, -1);
            page->owner = owned->owner == replay->owners.own_memory ? 0 : owned->owner;
            if (page->owner != 0)
                emit_touch(replay, cause, page, owned, address, bytes, 1);
            range_map_paint(touched, piece);
        }
    }
}

/* Counts bytes as resident, unless their place was known: from another process that shares them,
 * or from a first touch. */
static void count_resident(Replay *replay, Process *process, const Stretch *stretch, uint16_t node)
{
    const Pages *pages = stretch->store.pages;
    for (uint64_t key = stretch->start; key < stretch->end;) {
        uint64_t bytes = stretch->end - key;
        bool is_known = false;
        const RangeMap *maps[] = {&pages->seen, &pages->touched};
        for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
            const Range *range = range_map_next(maps[i], key);
            is_known |= range && range->start <= key;
            if (range)
                bytes = MIN(bytes, (range->start <= key ? range->end : range->start) - key);
        }
        if (!is_known) {
            uint64_t address = key + stretch->store.origin;
            uint64_t until = range_end(address, bytes);
            OwnedBlock owned = owner_of_pages(replay, process, address, &until);
            bytes = until - address;
            FoundPages found = {owned.owner, node, (double)bytes};
            replay_emit(replay, (ReplayEvent){EVENT_FOUND_PAGES, .found = found});
        }
        key += bytes;
    }
}

void pages_see(Replay *replay, const PageRun *run)
{
    PageHistory page = {.node = node_map_checked(replay->run.nodes, run->node),
                        .page_shift = run->page_shift};
    if (page.node == NODE_UNKNOWN || replay->emulation)
        return;
    Process *process = process_get(replay, run->pid);
    replay->spaces.page_changes++;
    uint64_t end = range_end(run->address, run->bytes);
    for (uint64_t at = run->address; at < end;) {
        Stretch stretch = next_stretch(replay, process, &at, end);
        count_resident(replay, process, &stretch, page.node);
        range_map_paint(&stretch.store.pages->seen,
                        (Range){stretch.start, stretch.end, {.page = page}});
    }
}

/* The policy has now placed these pages, and where their first touch put them says nothing. */
static void move_pages_by_policy(Replay *replay, Stretch stretch, const Np__Policy *given,
                                 uint32_t policy)
{
    Pages *pages = stretch.store.pages;
    range_map_erase(&pages->seen, stretch.start, stretch.end);
    Range piece;
    while (range_map_step(&pages->touched, &stretch.start, stretch.end, &piece)) {
        PageHistory *page = &piece.value.page;
        page->policy = policy;
        page->flags = 0;
        page->owner = 0;
        page->node = given->n_nodes == 1 ? node_map_checked(replay->run.nodes, given->nodes[0])
                                         : NODE_UNKNOWN;
        if (replay->emulation)
            predict_node(replay, replay->run.threads->pdata[page->thread], page);
        page->flags |= PAGE_MOVED;
        range_map_paint(&pages->touched, piece);
    }
}

void pages_bind(Replay *replay, Process *process, const Np__Policy *given)
{
    uint32_t policy = policy_intern(replay, given);
    replay->spaces.page_changes++;
    uint64_t end = range_end(given->address, given->bytes);
    for (uint64_t at = given->address; at < end;) {
        Stretch stretch = next_stretch(replay, process, &at, end);
        RangeMap *policies = &stretch.store.pages->policies;
        if (policy == 0)
            range_map_erase(policies, stretch.start, stretch.end);
        else
            range_map_paint(policies, (Range){stretch.start, stretch.end, {{.id = policy}}});
        if (given->moves_pages && policy_places_pages(policy_at(&replay->run, policy)))
            move_pages_by_policy(replay, stretch, given, policy);
    }
}
