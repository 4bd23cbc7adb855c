#include "cli/recording/recording_tally.h"

#include "proto/samplers.h"

void recording_tally_init(RecordingTally *tally)
{
    *tally =
        (RecordingTally){.sampler = "", .node_of_cpu = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
}

void recording_tally_learn_machine(RecordingTally *tally, const Np__Catalog *catalog)
{
    const SamplerKind *kind =
        catalog->sampling ? sampler_kind_of(catalog->sampling->sampler) : NULL;
    if (kind) {
        tally->sampler = kind->title;
        tally->is_hardware = kind->is_hardware;
    }
    const Np__Topology *topology = catalog->machine ? catalog->machine->topology : NULL;
    for (size_t i = 0; topology && i < topology->n_cpus; i++) {
        const Np__Cpu *cpu = topology->cpus[i];
        if (cpu->id >= CPU_UNKNOWN)
            continue;
        g_array_set_size(tally->node_of_cpu, MAX(tally->node_of_cpu->len, cpu->id + 1));
        g_array_index(tally->node_of_cpu, uint32_t, cpu->id) = cpu->node;
    }
}

static bool is_of_timer(const RecordingTally *tally, const Sample *sample)
{
    return (sample->flags & SAMPLE_CLOCK_ONLY) || !tally->is_hardware;
}

void recording_tally_add_samples(RecordingTally *tally, const Batch *batch)
{
    for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++) {
        const Sample *sample = &batch->samples[i];
        if (is_of_timer(tally, sample))
            tally->sampled_ns += (double)sample->period;
        if (sample->flags & SAMPLE_CLOCK_ONLY)
            continue;
        tally->samples++;
        if (sample->operation == OPERATION_NONE || sample->node == NODE_UNKNOWN ||
            sample->cpu >= tally->node_of_cpu->len)
            continue;
        tally->placed++;
        tally->off_node += sample->node != g_array_index(tally->node_of_cpu, uint32_t, sample->cpu);
    }
}

void recording_tally_add_agent_time(RecordingTally *tally, const Batch *batch,
                                    const Resolver *resolver)
{
    for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++) {
        const Sample *sample = &batch->samples[i];
        if (is_of_timer(tally, sample) && resolver_is_in_agent(resolver, sample->location))
            tally->agent_ns += (double)sample->period;
    }
}

void recording_tally_add_events(RecordingTally *tally, const Batch *batch)
{
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        const Np__Event *event = batch->events[i];
        if (event->what_case == NP__EVENT__WHAT_CPU_TIME) {
            tally->user_ns += (double)event->cpu_time->user_ns;
            tally->kernel_ns += (double)event->cpu_time->kernel_ns;
        } else if (event->what_case == NP__EVENT__WHAT_LOSS &&
                   (size_t)event->loss->what < G_N_ELEMENTS(tally->losses)) {
            tally->losses[event->loss->what] += event->loss->count;
        }
    }
}

uint64_t recording_tally_lost_records(const RecordingTally *tally)
{
    return tally->losses[NP__LOSS__WHAT__SAMPLES] + tally->losses[NP__LOSS__WHAT__KERNEL_EVENTS] +
           tally->losses[NP__LOSS__WHAT__AGENT_EVENTS];
}

void recording_tally_clear(RecordingTally *tally)
{
    g_array_unref(tally->node_of_cpu);
}
