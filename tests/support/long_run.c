#include "tests/support/long_run.h"

#include <inttypes.h>

#include "base/clock.h"
#include "tests/support/scenario.h"

enum { PID = 100, SCRATCH = 0, EARLY = 1, LATE = 2, FIRST_ARRAY = 3, SCRATCH_TOUCHES = 4 };

#define FIRST_ADDRESS UINT64_C(0x7e0000000000)
#define ARRAY_SPACING (UINT64_C(1) << 32)

/* Making up a day's 22 billion samples would take far longer than storing them. By this time most
 * are thinned out, so a step draws only a falling share of them anew, and repeats the others. */
#define ALL_FRESH_NS (1000 * NS_PER_S)

typedef struct {
    const LongRun *run;
    const RecordSink *sink;
    GArray *patterns; /* Sample: one for each array, with the ids of its code */
    Block scratch;
    uint64_t now_ns;
    Sample *samples;
    size_t sample_count;
    size_t next_fresh;
    uint64_t random;
} Job;

static uint64_t address_of(unsigned array)
{
    return FIRST_ADDRESS + array * ARRAY_SPACING;
}

static unsigned node_of(const Job *job, unsigned thread)
{
    return thread >= job->run->threads / 2;
}

static void describe_array(const Job *job, GString *script, unsigned array)
{
    static const char *const names[] = {"scratch", "early", "late"};
    g_autofree char *name =
        array < FIRST_ARRAY ? g_strdup(names[array]) : g_strdup_printf("array_%u", array);
    unsigned threads = job->run->threads;
    uint64_t address = address_of(array);
    g_string_append_printf(script, "alloc addr=%" PRIu64 " bytes=%uM stack=make@/src/%s.c:10\n",
                           address, threads, name);
    for (unsigned half = 0; array != SCRATCH && half < 2; half++) {
        unsigned toucher = array == LATE ? 0 : half * threads / 2;
        g_string_append_printf(
            script, "touch addr=%" PRIu64 " bytes=%uM tid=%u node=%u code=fill@/src/%s.c:15\n",
            address + half * (threads / 2) * LONG_RUN_SLICE_BYTES, threads / 2, PID + toucher,
            node_of(job, toucher), name);
    }
    if (array == SCRATCH)
        g_string_append_printf(script, "free addr=%" PRIu64 "\n", address);
    g_string_append_printf(script, "sample addr=%" PRIu64 " code=use@/src/%s.c:20\n", address,
                           name);
}

static bool pass_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    const Job *job = context;
    return job->sink->catalog(job->sink->context, catalog, error);
}

static bool keep_patterns(void *context, const Batch *batch, GError **error)
{
    Job *job = context;
    g_array_append_vals(job->patterns, batch->samples, batch->count[RECORD_SAMPLE]);
    if (job->scratch.bytes == 0 && batch->count[RECORD_BLOCK] > 0)
        job->scratch = batch->blocks[0];
    job->now_ns = MAX(job->now_ns, batch->watermark_ns);
    Batch rest = *batch;
    rest.count[RECORD_SAMPLE] = 0;
    return job->sink->batch(job->sink->context, &rest, error);
}

static bool set_up(Job *job, GError **error)
{
    g_autoptr(GString) script = g_string_new(NULL);
    g_string_printf(script, "machine sockets=2 cpus=%u cache=2M\n", job->run->threads / 2);
    for (unsigned i = 0; i < job->run->threads; i++)
        g_string_append_printf(script, "start tid=%u name=worker\naffinity tid=%u cpus=%u\n",
                               PID + i, PID + i, i);
    for (unsigned array = 0; array < FIRST_ARRAY + job->run->arrays; array++)
        describe_array(job, script, array);
    g_string_append(script, "cut\n");
    return scenario_play(script->str, &(RecordSink){pass_catalog, keep_patterns, job}, error);
}

static void draw_sample(Job *job, size_t index, uint64_t step)
{
    const LongRun *run = job->run;
    job->random = job->random * UINT64_C(6364136223846793005) + 1;
    uint32_t bits = (uint32_t)(job->random >> 32);
    unsigned thread = index % run->threads;
    unsigned array = FIRST_ARRAY + (bits >> 17) % run->arrays;
    if (step < run->steps / 10 || step >= run->steps - run->steps / 10)
        array = step < run->steps / 10 ? EARLY : LATE;
    uint64_t slice = thread;
    if (index / run->threads % LONG_RUN_SCRATCH_EVERY == 0) {
        array = SCRATCH;
        slice = (uint64_t)thread * SCRATCH_TOUCHES / run->threads;
    }
    Sample *sample = &job->samples[index];
    uint64_t time_ns = sample->time_ns;
    *sample = g_array_index(job->patterns, Sample, array);
    sample->time_ns = time_ns;
    sample->address += slice * LONG_RUN_SLICE_BYTES + bits * UINT64_C(8) % LONG_RUN_SLICE_BYTES;
    sample->period = NS_PER_MS;
    sample->tid = PID + thread;
    sample->cpu = (uint16_t)thread;
    sample->node = array == LATE ? 0 : (uint16_t)node_of(job, thread);
}

static void move_samples(Job *job, uint64_t step)
{
    uint64_t gap_ns = NS_PER_MS / job->run->threads;
    for (size_t i = 0; i < job->sample_count; i++)
        job->samples[i].time_ns = job->now_ns + 100 + i * gap_ns;
    uint64_t elapsed_ns = MAX(step * job->run->step_ms * NS_PER_MS, ALL_FRESH_NS);
    for (size_t left = job->sample_count * ALL_FRESH_NS / elapsed_ns; left > 0; left--) {
        draw_sample(job, job->next_fresh, step);
        job->next_fresh = (job->next_fresh + 1) % job->sample_count;
    }
}

static Np__Event event_at(uint64_t time_ns, Np__Event__WhatCase what)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = event.tid = PID;
    event.what_case = what;
    return event;
}

static bool begin_step(Job *job, GError **error)
{
    Np__Mapping mapping = NP__MAPPING__INIT;
    mapping.address = address_of(SCRATCH);
    mapping.bytes = LONG_RUN_SCRATCH_BYTES;
    mapping.kind = NP__MAPPING__KIND__ANONYMOUS;
    Np__Event mapped = event_at(job->now_ns + 1, NP__EVENT__WHAT_MAPPING);
    mapped.mapping = &mapping;
    Block block = job->scratch;
    block.time_ns = job->now_ns + 2;
    block.bytes = LONG_RUN_SCRATCH_BYTES;
    Touch touches[SCRATCH_TOUCHES];
    for (unsigned i = 0; i < SCRATCH_TOUCHES; i++) {
        unsigned thread = i * job->run->threads / SCRATCH_TOUCHES;
        touches[i] = (Touch){.time_ns = job->now_ns + 3 + i,
                             .address = mapping.address + i * LONG_RUN_SLICE_BYTES,
                             .bytes = LONG_RUN_SLICE_BYTES,
                             .pid = PID,
                             .tid = PID + thread,
                             .location = g_array_index(job->patterns, Sample, SCRATCH).location,
                             .cpu = (uint16_t)thread,
                             .node = (uint16_t)node_of(job, thread),
                             .page_shift = 12};
    }
    Batch batch = {.watermark_ns = job->now_ns,
                   .count = {[RECORD_EVENT] = 1,
                             [RECORD_BLOCK] = 1,
                             [RECORD_TOUCH] = SCRATCH_TOUCHES,
                             [RECORD_SAMPLE] = job->sample_count},
                   .events = (Np__Event *[]){&mapped},
                   .blocks = &block,
                   .touches = touches,
                   .samples = job->samples};
    return job->sink->batch(job->sink->context, &batch, error);
}

static bool end_step(Job *job, GError **error)
{
    uint64_t step_ns = job->run->step_ms * NS_PER_MS;
    job->now_ns += step_ns;
    Block freed = {job->now_ns - 3, address_of(SCRATCH), .pid = PID, .tid = PID,
                   .flags = BLOCK_END};
    Np__Unmapping unmapping = NP__UNMAPPING__INIT;
    unmapping.address = address_of(SCRATCH);
    unmapping.bytes = LONG_RUN_SCRATCH_BYTES;
    Np__Event unmapped = event_at(job->now_ns - 2, NP__EVENT__WHAT_UNMAPPING);
    unmapped.unmapping = &unmapping;
    Np__CpuTime time = NP__CPU_TIME__INIT;
    time.interval_ns = step_ns;
    time.user_ns = step_ns * job->run->threads;
    Np__Event read = event_at(job->now_ns - 1, NP__EVENT__WHAT_CPU_TIME);
    read.cpu_time = &time;
    Batch batch = {.watermark_ns = job->now_ns,
                   .count = {[RECORD_EVENT] = 2, [RECORD_BLOCK] = 1},
                   .events = (Np__Event *[]){&unmapped, &read},
                   .blocks = &freed};
    return job->sink->batch(job->sink->context, &batch, error);
}

uint64_t long_run_play(const LongRun *run, const RecordSink *sink, GError **error)
{
    g_autoptr(GArray) patterns = g_array_new(false, false, sizeof(Sample));
    Job job = {run, sink, patterns, .sample_count = (size_t)run->threads * run->step_ms};
    g_autofree Sample *samples = job.samples = g_new0(Sample, job.sample_count);
    bool succeeded = samples && set_up(&job, error);
    for (uint64_t step = 0; succeeded && step < run->steps; step++) {
        move_samples(&job, step);
        succeeded = begin_step(&job, error) && end_step(&job, error);
    }
    return succeeded ? job.now_ns : 0;
}
