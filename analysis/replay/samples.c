#include "analysis/replay/samples.h"

#include "analysis/replay/block_home.h"
#include "analysis/replay/cost.h"
#include "analysis/replay/locations.h"
#include "analysis/replay/owners.h"
#include "analysis/replay/regions.h"
#include "analysis/replay/space.h"
#include "analysis/replay/tasks.h"

G_STATIC_ASSERT(ACCESS_BATCH <= RANGE_MAP_MAX_LANES);

/* A sample with a data address, while it is being judged. */
typedef struct {
    const Sample *sample;
    Thread *thread;
    uint32_t cpu;
    bool waits;
    PageStore store;
    const PageHistory *history;
    Access *access;
} Pending;

/* Samples go through each step a batch at a time, so that their cache misses overlap. */
typedef struct {
    Access blank; /* copying this is much quicker than filling an Access in */
    size_t count;
    Access accesses[ACCESS_BATCH];
    Thread *threads[ACCESS_BATCH];
    uint64_t ips[ACCESS_BATCH];
    bool is_selected[ACCESS_BATCH];
    size_t pending_count;
    Pending pending[ACCESS_BATCH];
} SampleBatch;

static uint32_t cpu_of(const Replay *replay, const Thread *thread, const Sample *sample)
{
    const NodeMap *nodes = replay->run.nodes;
    if (replay->emulation)
        return thread->home_cpu;
    if (node_map_node_of(nodes, sample->cpu) != NODE_UNKNOWN)
        return sample->cpu;
    if (nodes->cpu_node_count == 1)
        return nodes->first_cpu[nodes->cpu_nodes[0]];
    return thread->affinity.binding == BINDING_PINNED ? thread->home_cpu : CPU_UNKNOWN;
}

/* Under the timer, a sample that the filters leave out is judged too: whether data is cached
 * depends on all of its uses. */
static void admit(Replay *replay, const Sample *sample, SampleBatch *batch)
{
    uint64_t time_ns = run_time(&replay->run, sample->time_ns);
    replay->run.now_ns = MAX(replay->run.now_ns, time_ns);
    Thread *thread = thread_get(replay, sample->pid, sample->tid, time_ns);
    uint32_t location = catalog_checked(replay->run.catalog.locations, sample->location);
    unsigned traits = location_traits(replay, location);
    bool is_selected =
        thread->is_selected && time_is_selected(replay, time_ns) && (traits & LOCATION_SELECTED);
    if (!is_selected && !replay->reuse)
        return;

    uint32_t cpu = cpu_of(replay, thread, sample);
    thread->samples += is_selected;
    batch->is_selected[batch->count] = is_selected;
    batch->threads[batch->count] = thread;
    batch->ips[batch->count] = sample->ip;
    Access *access = &batch->accesses[batch->count++];
    *access = batch->blank;
    access->time_ns = time_ns;
    access->location = location;
    access->thread = thread->index;
    access->cpu_node = node_map_node_of(replay->run.nodes, cpu);
    access->binding = (uint8_t)thread->affinity.binding;
    if (replay->run.region_names->len > 0)
        access->regions = regions_around(thread);
    bool is_time = !replay->run.is_hardware || (sample->flags & SAMPLE_CLOCK_ONLY);
    bool waits = (traits & LOCATION_WAITS) || (sample->flags & SAMPLE_SPINNING);
    if (is_time && replay->run.is_hardware)
        access->flags |= ACCESS_CLOCK_ONLY;
    /* The agent's accesses, to its shadow and the stack that it unwinds, are not the program's. */
    if (traits & LOCATION_IN_AGENT)
        access->flags |= ACCESS_IN_AGENT;
    else if (sample->operation == OPERATION_LOAD || sample->operation == OPERATION_STORE)
        batch->pending[batch->pending_count++] =
            (Pending){sample, thread, cpu, waits, .access = access};
    else if (is_time)
        cost_judge_unaddressed(sample, waits, access);
}

static uint16_t predicted_node(const Replay *replay, const PageHistory *history, uint64_t key)
{
    const NodeMap *nodes = replay->run.nodes;
    if (!history)
        return NODE_UNKNOWN;
    if (!(history->flags & PAGE_INTERLEAVED))
        return history->node;
    return nodes->cpu_nodes[(key >> CLAMP(history->page_shift, 12, 30)) % nodes->cpu_node_count];
}

static void find_page(const Replay *replay, Pending *pending)
{
    const Pages *pages = pending->store.pages;
    const PageHistory *history = pending->history;
    Access *access = pending->access;
    uint64_t key = access->data.store_offset;
    uint16_t node = node_map_checked(replay->run.nodes, pending->sample->node);
    bool wants_size = replay->options.details & DETAIL_HUGE_PAGES;
    const PageHistory *latest = history;
    if (node == NODE_UNKNOWN || (wants_size && pending->sample->page_shift == 0)) {
        const Range *seen = range_map_find(&pages->seen, key);
        latest = seen ? &seen->value.page : history;
    }
    access->data.page_shift = pending->sample->page_shift;
    if (access->data.page_shift == 0 && latest)
        access->data.page_shift = latest->page_shift;
    if (replay->emulation) {
        node = predicted_node(replay, history, key);
    } else if (node == NODE_UNKNOWN && latest) {
        node = node_map_checked(replay->run.nodes, latest->node);
        access->flags |= node != NODE_UNKNOWN ? ACCESS_PLACE_INFERRED : 0;
    }
    access->page_node = node;

    const Range *bound = history ? NULL : range_map_find(&pages->policies, key);
    access->policy = bound ? bound->value.extent.id : pending->thread->policy;
    if (history)
        access->policy = history->policy;
}

/* The array is known and the element is not, which does not matter if its pages are on one node. */
static void find_page_of_array(Replay *replay, Pending *pending, const OwnedBlock *owned)
{
    const PageHistory *home = block_home(replay, &pending->store, owned);
    if (!home)
        return;
    pending->history = home;
    pending->access->page_node = node_map_checked(replay->run.nodes, home->node);
    pending->access->policy = home->policy;
    pending->access->data.page_shift = home->page_shift;
    pending->access->flags |= replay->emulation ? 0 : ACCESS_PLACE_INFERRED;
}

static void judge_intent(Pending *pending)
{
    Binding binding = pending->thread->affinity.binding;
    unsigned flags = binding > BINDING_PINNED ? ACCESS_UNPINNED_THREAD : 0;
    if (binding == BINDING_SOCKET)
        flags |= ACCESS_SOCKET_BOUND;
    if (!pending->history)
        flags |= ACCESS_HISTORY_UNKNOWN;
    else if (pending->history->flags & PAGE_UNPINNED)
        flags |= ACCESS_UNPINNED_PAGE;
    pending->access->flags |= flags;
}

static void judge_place(const Replay *replay, Pending *pending)
{
    const NodeMap *nodes = replay->run.nodes;
    Access *access = pending->access;
    Place place = node_map_place(nodes, pending->cpu, access->page_node);
    bool page_is_remote =
        (1U << place) & (1U << PLACE_REMOTE | 1U << PLACE_HBM_REMOTE | 1U << PLACE_EXPANDER);
    access->place = (uint8_t)place;
    if (place == PLACE_REMOTE && nodes->socket_of_cpu[pending->cpu] >= 0 &&
        nodes->socket_of_cpu[pending->cpu] == nodes->nodes[access->page_node]->socket)
        access->flags |= ACCESS_SAME_SOCKET;

    access->weight.samples = 1;
    access->weight.stores = pending->sample->operation == OPERATION_STORE;
    access->weight.remote_samples = page_is_remote;
}

static void find_placer(const PageHistory *history, Access *access)
{
    if (!history || (history->flags & PAGE_MOVED))
        return;
    access->placer = (Placer){
        .location = history->location,
        .thread = history->thread,
        .node = history->flags & PAGE_INTERLEAVED ? access->page_node : history->node,
        .toucher_node = history->toucher_node,
        .is_known = true,
        .is_inherited = history->owner != access->owner,
    };
}

static void find_part(const Replay *replay, const OwnedBlock *owned, Access *access)
{
    uint64_t offset = owned->bytes > 0 ? access->data.address - owned->origin : 0;
    access->data.block_offset = offset;
    if (offset < owned->bytes && (replay->options.details & DETAIL_PARTS)) {
        double part = (double)offset * SITE_PARTS / (double)owned->bytes;
        access->part = (uint8_t)MIN(part, SITE_PARTS - 1);
    }
}

static void find_field(Replay *replay, Access *access)
{
    const Catalog *catalog = &replay->run.catalog;
    const Owner *owner = owner_at(&replay->run, access->owner);
    const CatalogStack *stack = catalog_get(catalog->stacks, owner->stack);
    BlockType type = stack ? stack->type : (BlockType){0};
    if (owner->kind == OWNER_VARIABLE)
        type.struct_type =
            g_array_index(catalog->variables, CatalogVariable, owner->label).struct_type;
    if (type.struct_type != 0 && !(location_traits(replay, access->location) & LOCATION_IN_BULK))
        access->field = struct_catalog_find(catalog->structs, type, access->data.block_bytes,
                                            access->data.block_offset);
}

static void judge(Replay *replay, Pending *pending, const Range *heap, const Range *touched)
{
    const Sample *sample = pending->sample;
    Access *access = pending->access;
    OwnedBlock owned = owner_of_sample(replay, pending->thread->process, sample, heap);
    access->owner = owned.owner;
    access->data.address = sample->address;
    access->data.store_offset = sample->address - pending->store.origin;
    access->data.block_bytes = owned.bytes;
    access->data.store = pending->store.serial;
    if (sample->flags & SAMPLE_BASE_ONLY) {
        access->flags |= ACCESS_BASE_ONLY;
        find_page_of_array(replay, pending, &owned);
    } else {
        pending->history = touched ? &touched->value.page : NULL;
        find_part(replay, &owned, access);
        find_page(replay, pending);
        if ((replay->options.details & DETAIL_FIELDS) &&
            !struct_catalog_is_empty(replay->run.catalog.structs))
            find_field(replay, access);
    }
    find_placer(pending->history, access);
    judge_intent(pending);
    judge_place(replay, pending);
    cost_judge(replay, sample, pending->waits, access);
}

static void judge_all(Replay *replay, Pending *pending, size_t count)
{
    const RangeMap *maps[ACCESS_BATCH];
    uint64_t keys[ACCESS_BATCH];
    const Range *heap[ACCESS_BATCH];
    const Range *touched[ACCESS_BATCH];
    RangeHint *hints[ACCESS_BATCH];
    RangeHint no_block = 0;
    for (size_t i = 0; i < count; i++) {
        maps[i] = &pending[i].thread->process->layers[BLOCK_HEAP];
        keys[i] = pending[i].sample->address;
    }
    range_map_find_many(maps, keys, count, heap);
    for (size_t i = 0; i < count; i++) {
        pending[i].store = space_pages(replay, pending[i].thread->process, keys[i], NULL);
        /* A heap block remembers where its pages' history was last found. Forked processes share
         * that hint, which is safe, since it is checked before each use. */
        hints[i] = heap[i] ? (RangeHint *)&heap[i]->value.extent.detail : &no_block;
        maps[i] = &pending[i].store.pages->touched;
        keys[i] -= pending[i].store.origin;
    }
    range_map_find_hinted(maps, keys, hints, count, touched);
    for (size_t i = 0; i < count; i++)
        judge(replay, &pending[i], heap[i], touched[i]);
}

/* This changes only where the time went. A sample without a data address has no cost. */
static void find_stalled_loops(SampleBatch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        Access *access = &batch->accesses[i];
        if (access->clock_ns == 0)
            continue;
        StallHistory *stalls = &batch->threads[i]->stalls;
        bool waited_for_memory = access->use == TIME_MEMORY;
        if (access->use == TIME_COMPUTE && stall_history_surrounds(stalls, batch->ips[i]))
            access->use = TIME_MEMORY;
        stall_history_add(stalls, batch->ips[i], waited_for_memory);
    }
}

static void keep_selected(SampleBatch *batch)
{
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->is_selected[i] && kept != i)
            batch->accesses[kept] = batch->accesses[i];
        kept += batch->is_selected[i];
    }
    batch->count = kept;
}

void samples_add(Replay *replay, const Sample *samples, size_t total)
{
    const GPtrArray *locations = replay->run.catalog.locations;
    SampleBatch batch;
    batch.blank = (Access){.profile = replay->options.profile,
                           .page_node = NODE_UNKNOWN,
                           .place = PLACE_UNPLACED,
                           .part = NO_PART};
    for (size_t next = 0; next < total;) {
        for (size_t i = next; i < MIN(next + ACCESS_BATCH, total); i++) {
            if (samples[i].location < locations->len)
                prefetch(&locations->pdata[samples[i].location]);
            prefetch(replay->tasks.thread_cache[samples[i].tid % THREAD_CACHE_SLOTS]);
        }
        batch.count = batch.pending_count = 0;
        while (next < total && batch.count < ACCESS_BATCH)
            admit(replay, &samples[next++], &batch);
        if (batch.pending_count > 0)
            judge_all(replay, batch.pending, batch.pending_count);
        if (replay->reuse)
            find_stalled_loops(&batch);
        keep_selected(&batch);
        if (batch.count > 0)
            replay->sink.accesses(replay->sink.context, batch.accesses, batch.count);
    }
}
