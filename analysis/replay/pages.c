/* The history of pages: who touched them first, under which policy, and whose bytes they are. */
#include <stdlib.h>

#include "analysis/replay/state.h"

/* A stretch of addresses that lies in one page store. */
typedef struct {
    PageStore store;
    uint64_t start; /* keys in the store */
    uint64_t end;
} Stretch;

static Stretch next_stretch(const Analysis *analysis, Process *process, uint64_t *at, uint64_t end)
{
    PageStore store = space_pages(analysis, process, *at, &end);
    uint64_t start = *at - store.origin;
    Stretch stretch = {store, start, range_end(start, end - *at)};
    *at = end;
    return stretch;
}

static void add_to_parts(Analysis *analysis, const Holder *holder, uint16_t node, uint64_t address,
                         uint64_t bytes, double scale)
{
    if (!(analysis->options.details & DETAIL_PARTS) || holder->bytes == 0)
        return;
    NodePartsCell *cell = table_get(&analysis->cells[CELLS_NODE_PARTS], (Key){holder->owner, node});
    double from = (double)(int64_t)(address - holder->origin);
    double part_bytes = (double)holder->bytes / SITE_PARTS;
    for (int part = 0; part < SITE_PARTS; part++) {
        double overlap =
            MIN(from + (double)bytes, (part + 1) * part_bytes) - MAX(from, part * part_bytes);
        if (overlap > 0)
            cell->touched_bytes[part] += (float)(overlap * scale);
    }
}

/* Counts the bytes for their owner, or takes them back where `sign` is -1. */
static void credit_owner(Analysis *analysis, const PageHistory *page, const Holder *holder,
                         uint64_t address, uint64_t bytes, double sign, uint64_t time_ns)
{
    const NodeMap *nodes = analysis->nodes;
    bool is_spread = page->flags & PAGE_INTERLEAVED;
    size_t shares = is_spread ? nodes->cpu_node_count : 1;
    for (size_t i = 0; i < shares; i++) {
        uint64_t share = bytes / shares + (i < bytes % shares);
        uint16_t node = is_spread ? nodes->cpu_nodes[i] : page->node;
        FirstTouch touch = {
            .time_ns = time_ns,
            .profile = analysis->options.profile,
            .owner = holder->owner,
            .location = page->location,
            .thread = page->thread,
            .bytes = sign * (double)share,
            .page_node = node,
            .unpinned = page->flags & PAGE_UNPINNED,
        };
        const AnalysisObserver *observer = &analysis->options.observer;
        if (observer->on_touch)
            observer->on_touch(observer->context, &touch);
        counters_add_touch(owner_counters(analysis, holder->owner), &touch);
        ToucherCell *toucher = table_get(&analysis->cells[CELLS_TOUCHERS],
                                         (Key){holder->owner, page->location, page->thread, node});
        toucher->bytes += touch.bytes;
        toucher->unpinned_bytes += touch.unpinned ? touch.bytes : 0;
        NodeCell *cell = table_get(&analysis->cells[CELLS_NODES], (Key){holder->owner, node});
        cell->touched_bytes += touch.bytes;
        add_to_parts(analysis, holder, node, address, bytes, sign / (double)shares);
    }
}

static void credit_toucher(Analysis *analysis, Thread *thread, const PageHistory *page,
                           uint64_t bytes, uint64_t time_ns)
{
    FirstTouch touch = {.bytes = (double)bytes, .unpinned = page->flags & PAGE_UNPINNED};
    counters_add_touch(&thread->counters, &touch);
    counters_add_touch(&location_tally(analysis, page->location)->counters, &touch);
    regions_add_touch(analysis, thread, &touch);
    if (analysis->options.details & DETAIL_TIMELINE)
        analysis->timeline.bins[timeline_bin(analysis, time_ns)].first_touch_bytes += touch.bytes;
}

/* On the emulated machine, "interleave" spreads over all nodes, and "bind" keeps its first. */
static void predict_node(const Analysis *analysis, const Thread *thread, PageHistory *page)
{
    const ModelPolicy *policy = policy_at(analysis, page->policy);
    page->node = node_map_node_of(analysis->nodes, thread->home_cpu);
    if (policy->mode == NP__POLICY__MODE__INTERLEAVE ||
        policy->mode == NP__POLICY__MODE__WEIGHTED_INTERLEAVE)
        page->flags |= analysis->nodes->cpu_node_count > 0 ? PAGE_INTERLEAVED : 0;
    else if (policy_places_pages(policy))
        page->node = node_map_checked(analysis->nodes, (uint32_t)strtoul(policy->nodes, NULL, 10));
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

void pages_touch(Analysis *analysis, const Touch *touch)
{
    uint64_t time_ns = analysis_time(analysis, touch->time_ns);
    Thread *thread = thread_get(analysis, touch->pid, touch->tid, time_ns);
    uint32_t location = catalog_checked(analysis->catalog.locations, touch->location);
    bool counts = thread->is_selected && time_is_selected(analysis, time_ns) &&
                  location_tally(analysis, location)->is_selected;
    Binding binding = thread->affinity.binding;
    uint64_t end = range_end(touch->address, touch->bytes);
    for (uint64_t at = touch->address; at < end;) {
        uint64_t until = end;
        PageStore store = space_pages(analysis, thread->process, at, &until);
        Holder holder = holder_of_pages(analysis, thread->process, at, &until);
        uint64_t key = at - store.origin;
        uint64_t bytes = until - at;
        PageHistory page = {
            .thread = thread->index,
            .location = location,
            .owner = counts && holder.owner != analysis->own_memory ? holder.owner : 0,
            .policy = policy_for(store.pages, thread, key, &bytes),
            .node = node_map_checked(analysis->nodes, touch->node),
            .page_shift = touch->page_shift,
        };
        if (analysis->emulation)
            predict_node(analysis, thread, &page);
        if (binding > BINDING_PINNED && !policy_places_pages(policy_at(analysis, page.policy)))
            page.flags |= PAGE_UNPINNED;
        /* A page that is touched again, after MADV_DONTNEED say, was never taken off the figure. */
        if (store.pages == &thread->process->pages && !range_map_find(&store.pages->touched, key))
            tasks_add_resident(analysis, thread->process, page.node, (double)bytes);
        range_map_erase(&store.pages->seen, key, range_end(key, bytes));
        range_map_paint(&store.pages->touched, (Range){key, range_end(key, bytes), {.page = page}});
        if (page.owner != 0) {
            credit_owner(analysis, &page, &holder, at, bytes, 1, time_ns);
            credit_toucher(analysis, thread, &page, bytes, time_ns);
        }
        at += bytes;
    }
}

void pages_claim(Analysis *analysis, Process *process, uint64_t start, uint64_t end,
                 const Holder *holder)
{
    for (uint64_t at = start; at < end;) {
        Stretch stretch = next_stretch(analysis, process, &at, end);
        RangeMap *touched = &stretch.store.pages->touched;
        Range piece;
        while (range_map_step(touched, &stretch.start, stretch.end, &piece)) {
            PageHistory *page = &piece.value.page;
            if (!owner_outranks(analysis, holder->owner, page->owner))
                continue;
            uint64_t address = piece.start + stretch.store.origin;
            uint64_t bytes = piece.end - piece.start;
            credit_owner(analysis, page, &(Holder){page->owner}, address, bytes, -1,
                         analysis->now_ns);
            page->owner = holder->owner == analysis->own_memory ? 0 : holder->owner;
            if (page->owner != 0)
                credit_owner(analysis, page, holder, address, bytes, 1, analysis->now_ns);
            range_map_paint(touched, piece);
        }
    }
}

/* Counts bytes as resident, unless their place was known: from another process that shares them,
 * or from a first touch. */
static void count_resident(Analysis *analysis, Process *process, const Stretch *stretch,
                           uint16_t node)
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
            Holder holder = holder_of_pages(analysis, process, address, &until);
            bytes = until - address;
            NodeCell *cell = table_get(&analysis->cells[CELLS_NODES], (Key){holder.owner, node});
            cell->resident_bytes += (double)bytes;
        }
        key += bytes;
    }
}

void pages_see(Analysis *analysis, const PageRun *run)
{
    PageHistory page = {.node = node_map_checked(analysis->nodes, run->node),
                        .page_shift = run->page_shift};
    if (page.node == NODE_UNKNOWN || analysis->emulation)
        return;
    Process *process = process_get(analysis, run->pid);
    uint64_t end = range_end(run->address, run->bytes);
    for (uint64_t at = run->address; at < end;) {
        Stretch stretch = next_stretch(analysis, process, &at, end);
        count_resident(analysis, process, &stretch, page.node);
        range_map_paint(&stretch.store.pages->seen,
                        (Range){stretch.start, stretch.end, {.page = page}});
    }
}

/* The policy has now placed these pages, and where their first touch put them says nothing. */
static void move_pages_by_policy(Analysis *analysis, Stretch stretch, const Np__Policy *given,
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
        page->node =
            given->n_nodes == 1 ? node_map_checked(analysis->nodes, given->nodes[0]) : NODE_UNKNOWN;
        if (analysis->emulation)
            predict_node(analysis, analysis->threads->pdata[page->thread], page);
        page->flags |= PAGE_MOVED;
        range_map_paint(&pages->touched, piece);
    }
}

void pages_bind(Analysis *analysis, Process *process, const Np__Policy *given)
{
    uint32_t policy = policy_intern(analysis, given);
    uint64_t end = range_end(given->address, given->bytes);
    for (uint64_t at = given->address; at < end;) {
        Stretch stretch = next_stretch(analysis, process, &at, end);
        RangeMap *policies = &stretch.store.pages->policies;
        if (policy == 0)
            range_map_erase(policies, stretch.start, stretch.end);
        else
            range_map_paint(policies, (Range){stretch.start, stretch.end, {{.id = policy}}});
        if (given->moves_pages && policy_places_pages(policy_at(analysis, policy)))
            move_pages_by_policy(analysis, stretch, given, policy);
    }
}
