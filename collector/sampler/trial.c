#include "collector/sampler/trial.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/sampler/event_set.h"
#include "collector/sampler/sample_decoder.h"

/* Of the thread's own time, so that a busy machine does not fail good hardware. */
#define LONGEST_TRIAL_NS (150 * NS_PER_MS)

enum { BUFFER_BYTES = 1 << 20, MOST_ROUNDS = 400, CONVINCING_LOADS = 5 };

typedef struct {
    SampleDecoder *decoder;
    uint32_t pid;
    uint64_t records;
} Trial;

static void take_record(void *context, const RawRecord *record)
{
    Trial *trial = context;
    if (record->kind == RAW_SAMPLE && record->pid == trial->pid) {
        trial->records++;
        sample_decoder_feed(trial->decoder, record->bytes, record->size);
    }
}

static size_t count_loads_from(const GArray *samples, const void *buffer)
{
    size_t count = 0;
    for (size_t i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        count += sample->operation == OPERATION_LOAD &&
                 sample->address - (uintptr_t)buffer < BUFFER_BYTES;
    }
    return count;
}

static bool try_scope(const PerfHost *host, const Plan *plan, const SamplerScope *scope,
                      GError **error)
{
    g_autoptr(EventSet) set = event_set_open(host, plan, scope, error);
    if (!set)
        return false;
    g_autoptr(GBytes) layout = plan_layout(&set->plan);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(Sample));
    g_autoptr(Sequencer) unused_events = sequencer_new();
    SampleDecoderOptions options = {.samples = samples, .events = unused_events};
    g_autoptr(SampleDecoder) decoder = sample_decoder_new(layout, &options, error);
    if (!decoder)
        return false;

    Trial trial = {decoder, getpid()};
    g_autofree void *buffer = g_malloc0(BUFFER_BYTES);
    uint64_t deadline_ns = clock_thread_cpu_ns() + LONGEST_TRIAL_NS;
    for (int round = 0; round < MOST_ROUNDS && clock_thread_cpu_ns() < deadline_ns; round++) {
        host->exercise(host, buffer, BUFFER_BYTES);
        event_set_drain(set, take_record, &trial);
        if (count_loads_from(samples, buffer) >= CONVINCING_LOADS)
            return true;
    }
    if (trial.records == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the kernel accepts its events, but a trial gave no samples. A hypervisor "
                         "or another profiler may hold the counters.");
    return error_set(error, ERROR_UNSUPPORTED,
                     "a trial gave %" G_GUINT64_FORMAT
                     " samples, but not the addresses of the loads that it made.",
                     trial.records);
}

/* The kernel gives the counters to events of whole CPUs first, and lets only those take turns with
 * each other. So while the service samples, a trial on one thread may never get its turn. */
bool sampler_trial_run(const PerfHost *host, const Plan *plan, const SamplerScope *scope,
                       GError **error)
{
    pid_t pid = getpid();
    IdSet own_cpus;
    const IdSet *cpus = host->allowed_cpus(host, &own_cpus) ? &own_cpus : NULL;
    const SamplerScope of_cpus = {.cpus = cpus}, of_thread = {&pid, 1, .cpus = cpus};
    if (scope->pid_count == 0)
        return try_scope(host, plan, &of_cpus, error);
    g_autoptr(GError) cause = NULL;
    if (try_scope(host, plan, &of_thread, &cause) || try_scope(host, plan, &of_cpus, NULL))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
