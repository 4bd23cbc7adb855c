/* Judges samples: whose memory it is, where the page lives, and what the access cost. */
#include "analysis/replay/lanes.h"

static uint32_t cpu_of(const Analysis *analysis, const Thread *thread, const Sample *sample)
{
    const NodeMap *nodes = analysis->nodes;
    if (analysis->emulation)
        return thread->home_cpu;
    if (node_map_node_of(nodes, sample->cpu) != NODE_UNKNOWN)
        return sample->cpu;
    if (nodes->cpu_node_count == 1)
        return nodes->first_cpu[nodes->cpu_nodes[0]];
    return thread->affinity.binding == BINDING_PINNED ? thread->home_cpu : CPU_UNKNOWN;
}

static void count_taken(Analysis *analysis, Thread *thread, const Access *access)
{
    if (access->cpu_node != thread->stay.node || thread->taken == 0)
        pinning_note_move(analysis, thread, access->cpu_node, access->time_ns);
    thread->stay.end_ns = MAX(thread->stay.end_ns, access->time_ns);
    thread->taken++;
    thread->taken_by_binding[thread->affinity.binding]++;
    if (analysis->options.details & DETAIL_TIMELINE)
        analysis->timeline.bins[timeline_bin(analysis, access->time_ns)].taken++;
}

/* Returns whether the sample has more to it than being counted as taken. */
static bool admit(Analysis *analysis, const Sample *sample, Lane *lane)
{
    uint64_t time_ns = analysis_time(analysis, sample->time_ns);
    analysis->now_ns = MAX(analysis->now_ns, time_ns);
    Thread *thread = thread_get(analysis, sample->pid, sample->tid, time_ns);
    if (!thread->is_selected || !time_is_selected(analysis, time_ns))
        return false;
    uint32_t location = sample->location;
    lane->location = catalog_get(analysis->locations, location);
    if (!lane->location) {
        location = catalog_checked(analysis->catalog.locations, location);
        lane->location = location_tally(analysis, location);
    }
    if ((analysis->options.module || analysis->options.function) && !lane->location->is_selected)
        return false;

    lane->sample = sample;
    lane->thread = thread;
    lane->cpu = cpu_of(analysis, thread, sample);
    lane->access = analysis->unjudged;
    lane->access.time_ns = time_ns;
    lane->access.location = location;
    lane->access.thread = thread->index;
    lane->access.cpu_node = node_map_node_of(analysis->nodes, lane->cpu);
    count_taken(analysis, thread, &lane->access);
    /* The agent's accesses, to its shadow and the stack that it unwinds, are not the program's. */
    if (lane->location->is_in_agent)
        analysis->tallies.agent_samples++;
    else if (sample->operation == OPERATION_LOAD || sample->operation == OPERATION_STORE)
        return true;
    lane->location->unaddressed++;
    observe_access(analysis, &lane->access);
    return false;
}

static uint16_t predicted_node(const Analysis *analysis, const PageHistory *history, uint64_t key)
{
    const NodeMap *nodes = analysis->nodes;
    if (!history)
        return NODE_UNKNOWN;
    if (!(history->flags & PAGE_INTERLEAVED))
        return history->node;
    return nodes->cpu_nodes[(key >> CLAMP(history->page_shift, 12, 30)) % nodes->cpu_node_count];
}

static void find_page(const Analysis *analysis, Lane *lane)
{
    const Pages *pages = lane->store.pages;
    const PageHistory *history = lane->history;
    Access *access = &lane->access;
    uint64_t key = lane->sample->address - lane->store.origin;
    uint16_t node = node_map_checked(analysis->nodes, lane->sample->node);
    bool wants_size = analysis->options.details & DETAIL_HUGE_PAGES;
    const PageHistory *latest = history;
    if (node == NODE_UNKNOWN || (wants_size && lane->sample->page_shift == 0)) {
        const Range *seen = range_map_find(&pages->seen, key);
        latest = seen ? &seen->value.page : history;
    }
    lane->page_shift = lane->sample->page_shift;
    if (lane->page_shift == 0 && latest)
        lane->page_shift = latest->page_shift;
    if (analysis->emulation) {
        node = predicted_node(analysis, history, key);
    } else if (node == NODE_UNKNOWN && latest) {
        node = node_map_checked(analysis->nodes, latest->node);
        access->flags |= node != NODE_UNKNOWN ? ACCESS_PLACE_INFERRED : 0;
    }
    access->page_node = node;

    const Range *bound =
        history || pages->policies.leaf_count == 0 ? NULL : range_map_find(&pages->policies, key);
    lane->policy = bound ? bound->value.extent.id : lane->thread->policy;
    if (history)
        lane->policy = history->policy;
}

static void judge_intent(Lane *lane)
{
    Binding binding = lane->thread->affinity.binding;
    unsigned flags = binding > BINDING_PINNED ? ACCESS_UNPINNED_THREAD : 0;
    if (binding == BINDING_SOCKET)
        flags |= ACCESS_SOCKET_BOUND;
    if (!lane->history)
        flags |= ACCESS_HISTORY_UNKNOWN;
    else if (lane->history->flags & PAGE_UNPINNED)
        flags |= ACCESS_UNPINNED_PAGE;
    lane->access.flags |= flags;
}

/* Whether the data came from another node. A fill-buffer hit counts, since it waits for a line
 * that is on its way from wherever the page lives. */
static bool went_off_node(const Analysis *analysis, const Lane *lane, bool page_is_remote)
{
    unsigned level = lane->access.level;
    bool source_is_remote = (lane->sample->flags & SAMPLE_REMOTE_SOURCE) && !analysis->emulation;
    if (level == LEVEL_L1 || level == LEVEL_L2)
        return false;
    if (level == LEVEL_L3 || level == LEVEL_OTHER_CACHE)
        return source_is_remote;
    return page_is_remote || (source_is_remote && lane->access.place == PLACE_UNPLACED);
}

static void judge_hardware_cost(const Analysis *analysis, const Sample *sample, Access *access)
{
    const Np__Sampling *sampling = analysis->catalog.sampling;
    const Np__SampledEvent *event =
        sample->event < sampling->n_events ? sampling->events[sample->event] : NULL;
    bool is_store = sample->operation == OPERATION_STORE;
    double period = (double)MAX(sample->period, 1);
    access->level = sample->level < LEVEL_COUNT ? sample->level : LEVEL_UNKNOWN;
    access->flags |= (sample->flags & SAMPLE_HITM ? ACCESS_HITM : 0) |
                     (sample->flags & SAMPLE_TLB_MISS ? ACCESS_TLB_MISS : 0);
    if (analysis->cost_unit == COST_EVENTS) {
        if (is_store && analysis->samples_loads)
            access->store_weight = period;
        else
            access->weight.cost = period;
    } else if (is_store && !(event && event->store_latency && sample->latency_cycles > 0)) {
        access->store_weight = period;
    } else {
        access->latency_cycles = sample->latency_cycles;
        if (access->latency_cycles == 0 && event)
            access->latency_cycles = event->hit_latency_cycles;
        access->weight.cost = period * MAX(access->latency_cycles, 1);
    }
}

static void judge_place_and_cost(const Analysis *analysis, Lane *lane)
{
    const NodeMap *nodes = analysis->nodes;
    Access *access = &lane->access;
    Place place = node_map_place(nodes, lane->cpu, access->page_node);
    bool page_is_remote =
        (1U << place) & (1U << PLACE_REMOTE | 1U << PLACE_HBM_REMOTE | 1U << PLACE_EXPANDER);
    access->place = (uint8_t)place;
    if (place == PLACE_REMOTE && nodes->socket_of_cpu[lane->cpu] >= 0 &&
        nodes->socket_of_cpu[lane->cpu] == nodes->nodes[access->page_node]->socket)
        access->flags |= ACCESS_SAME_SOCKET;

    access->weight.samples = 1;
    access->weight.stores = lane->sample->operation == OPERATION_STORE;
    access->weight.remote_samples = page_is_remote;
    bool is_off_node = page_is_remote;
    if (analysis->is_hardware) {
        judge_hardware_cost(analysis, lane->sample, access);
        is_off_node = went_off_node(analysis, lane, page_is_remote);
    } else {
        access->weight.cost = (double)MAX(lane->sample->period, 1);
    }
    access->flags |= is_off_node * ACCESS_OFF_NODE;
    access->weight.remote_cost = is_off_node * access->weight.cost;
}

static void judge(Analysis *analysis, Lane *lane, const Range *heap, const Range *touched)
{
    Holder holder = holder_of_sample(analysis, lane->thread->process, lane->sample, heap);
    lane->access.owner = holder.owner;
    prefetch(&owner_at(analysis, holder.owner)->counters);
    if (lane->sample->flags & SAMPLE_BASE_ONLY) {
        /* The object is known and the element is not, so nothing is known of the page. */
        lane->history = NULL;
        lane->policy = lane->page_shift = 0;
        judge_intent(lane);
        judge_place_and_cost(analysis, lane);
        return;
    }
    lane->offset = holder.bytes > 0 ? lane->sample->address - holder.origin : 0;
    if (lane->offset < holder.bytes && (analysis->options.details & DETAIL_PARTS)) {
        double part = (double)lane->offset * SITE_PARTS / (double)holder.bytes;
        lane->access.part = (uint8_t)MIN(part, SITE_PARTS - 1);
    }
    lane->history = touched ? &touched->value.page : NULL;
    find_page(analysis, lane);
    judge_intent(lane);
    judge_place_and_cost(analysis, lane);
}

static void judge_lanes(Analysis *analysis, Lane *lanes, size_t used)
{
    const RangeMap *maps[LANES];
    uint64_t keys[LANES];
    const Range *heap[LANES];
    const Range *touched[LANES];
    RangeHint *hints[LANES];
    RangeHint no_block = 0;
    for (size_t i = 0; i < used; i++) {
        maps[i] = &lanes[i].thread->process->layers[BLOCK_HEAP];
        keys[i] = lanes[i].sample->address;
    }
    range_map_find_many(maps, keys, used, heap);
    for (size_t i = 0; i < used; i++) {
        Process *process = lanes[i].thread->process;
        if (process->layers[LAYER_SHARED].leaf_count == 0)
            lanes[i].store = private_pages(process);
        else
            lanes[i].store = space_pages(analysis, process, keys[i], NULL);
        hints[i] = heap[i] ? (RangeHint *)&heap[i]->value.extent.detail : &no_block;
        maps[i] = &lanes[i].store.pages->touched;
        keys[i] -= lanes[i].store.origin;
    }
    range_map_find_hinted(maps, keys, hints, used, touched);
    for (size_t i = 0; i < used; i++)
        judge(analysis, &lanes[i], heap[i], touched[i]);
}

void samples_add(Analysis *analysis, const Sample *samples, size_t total)
{
    Lane lanes[LANES];
    for (size_t next = 0; next < total;) {
        for (size_t i = next; i < MIN(next + LANES, total); i++) {
            if (samples[i].location < analysis->locations->len)
                prefetch(&analysis->locations->pdata[samples[i].location]);
            prefetch(analysis->thread_cache[samples[i].tid % THREAD_CACHE_SLOTS]);
        }
        size_t used = 0;
        while (next < total && used < LANES)
            used += admit(analysis, &samples[next++], &lanes[used]);
        if (used == 0)
            continue;
        judge_lanes(analysis, lanes, used);
        lanes_count(analysis, lanes, used);
    }
}
