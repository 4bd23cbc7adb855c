#include "analysis/replay/cost.h"

#include "analysis/replay/state.h"

static const Np__SampledEvent *event_of(const Replay *replay, const Sample *sample)
{
    const Np__Sampling *sampling = replay->run.catalog.sampling;
    return sampling && sample->event < sampling->n_events ? sampling->events[sample->event] : NULL;
}

void cost_judge_unaddressed(const Sample *sample, bool waits, Access *access)
{
    access->clock_ns = (double)MAX(sample->period, 1);
    access->use = waits ? TIME_WAITING : TIME_COMPUTE;
}

/* Without the size of the cache there is no telling, and every access counts as one to memory. */
static TimeUse infer_use(Replay *replay, const Sample *sample, const Access *access)
{
    if (!replay->reuse)
        return TIME_MEMORY;
    /* The kernel has just cleared or filled the page, and the time was the fault's. */
    if (sample->flags & SAMPLE_AFTER_FAULT)
        return TIME_PAGE_FAULTS;
    bool is_cached = reuse_tracker_is_cached(replay->reuse, access, access->clock_ns);
    bool is_shared = replay->run.nodes->cpu_node_count > 1 && !(access->flags & ACCESS_BASE_ONLY) &&
                     write_sharing_add(replay->write_sharing, access);
    return is_cached && !is_shared ? TIME_CACHE : TIME_MEMORY;
}

/* Returns whether the data came from another node. */
static bool judge_timer(Replay *replay, const Sample *sample, bool waits, Access *access)
{
    access->weight.cost = access->weight.traffic = access->clock_ns = access->weight.period;
    access->use = waits ? TIME_WAITING : infer_use(replay, sample, access);
    return access->weight.remote_samples > 0;
}

/* PEBS counts every store, but only a small and unpublished share of the loads. So its stores never
 * add to the cost of loads, not even on the processors that give them a latency. */
static bool counts_stores_apart(const Replay *replay, const Sample *sample)
{
    const Np__SampledEvent *event = event_of(replay, sample);
    return replay->samples_loads && !(event && event->loads);
}

static bool has_cost(const Replay *replay, const Sample *sample)
{
    if (sample->operation != OPERATION_STORE || (sample->flags & SAMPLE_ALSO_LOADS))
        return true;
    return !replay->samples_loads &&
           (replay->run.cost_unit == COST_EVENTS || sample->latency_cycles > 0);
}

static void weigh_hardware(const Replay *replay, const Sample *sample, Access *access)
{
    const Np__SampledEvent *event = event_of(replay, sample);
    double period = access->weight.period;
    if (!has_cost(replay, sample)) {
        access->store_weight = period;
    } else if (replay->run.cost_unit == COST_EVENTS) {
        access->weight.cost = period;
    } else {
        access->latency_cycles = sample->latency_cycles;
        if (access->latency_cycles == 0 && event)
            access->latency_cycles = event->hit_latency_cycles;
        access->weight.cost = period * MAX(access->latency_cycles, 1);
    }
}

/* Returns whether the data came from another node. A fill-buffer hit counts as memory, since it
 * waits for a line that is on its way from wherever the page lives. */
static bool judge_hardware(const Replay *replay, const Sample *sample, bool waits, Access *access)
{
    Level level = sample->level < LEVEL_COUNT ? sample->level : LEVEL_UNKNOWN;
    access->level = (uint8_t)level;
    access->flags |= (sample->flags & SAMPLE_HITM ? ACCESS_HITM : 0) |
                     (sample->flags & SAMPLE_TLB_MISS ? ACCESS_TLB_MISS : 0);
    weigh_hardware(replay, sample, access);
    bool source_is_remote = (sample->flags & SAMPLE_REMOTE_SOURCE) && !replay->emulation;
    bool is_in_shared_cache = level == LEVEL_L3 || level == LEVEL_OTHER_CACHE;
    bool is_cached =
        level == LEVEL_L1 || level == LEVEL_L2 || (is_in_shared_cache && !source_is_remote);
    access->use = waits ? TIME_WAITING : (is_cached ? TIME_CACHE : TIME_MEMORY);
    if (!is_cached && (access->store_weight == 0 || !counts_stores_apart(replay, sample)))
        access->weight.traffic = access->weight.period;
    return access->weight.remote_samples > 0 ||
           (source_is_remote && (is_in_shared_cache || access->place == PLACE_UNPLACED));
}

void cost_judge(Replay *replay, const Sample *sample, bool waits, Access *access)
{
    Weight *weight = &access->weight;
    weight->period = (double)MAX(sample->period, 1);
    weight->store_period = weight->stores * weight->period;
    bool is_off_node = !replay->run.is_hardware || (access->flags & ACCESS_CLOCK_ONLY)
                           ? judge_timer(replay, sample, waits, access)
                           : judge_hardware(replay, sample, waits, access);
    if (access->use == TIME_WAITING)
        weight->waiting_cost = weight->cost;
    if (access->use != TIME_MEMORY)
        return;
    weight->memory_cost = weight->cost;
    weight->remote_cost = is_off_node ? weight->cost : 0;
    weight->unplaced_memory_cost =
        access->place == PLACE_UNPLACED && !is_off_node ? weight->cost : 0;
    access->flags |= is_off_node ? ACCESS_OFF_NODE : 0;
}
