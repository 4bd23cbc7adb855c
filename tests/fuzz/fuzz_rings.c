/* Ring bytes, through the sampler's drain and the decoder. The input is a list of records, each
 * as its type, its event, its mode, its length in words, and its words. A type over 127 leaves the
 * record as it is; any other gets the kernel's id for its event, without which it is a stray. */
#include <string.h>

#include "collector/sampler/event_set.h"
#include "collector/sampler/perf_record.h"
#include "tests/unit/collector/sampler/harvest.h"

enum { RING_BYTES = 4096, PREFIX_BYTES = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void make_plan(Plan *plan)
{
    const Pmu pmu = {0};
    const EventCode code = {0};
    plan->frequency_hz = 1000;
    plan_timer(NULL, &(SamplerRequest){0}, plan, NULL);
    plan_add_access(plan, "leader", ROLE_IGNORED, &code, &pmu);
    plan_add_access(plan, "loads", ROLE_PEBS, &code, &pmu)->has_latency = true;
    plan_add_access(plan, "ibs", ROLE_IBS, &code, &pmu)->attr.sample_type |= PERF_SAMPLE_RAW;
    plan_add_page_faults(plan);
}

static void write_record(const Ring *ring, const uint8_t *prefix, size_t words)
{
    uint64_t record[257], id = 1 + prefix[1] % 16;
    struct perf_event_header header = {prefix[0] % 32, prefix[2] << 8 | prefix[2], 8 + 8 * words};
    memcpy(record, &header, sizeof header);
    memcpy(record + 1, prefix + PREFIX_BYTES, 8 * words);
    if (prefix[0] < 128 && words)
        record[header.type == PERF_RECORD_SAMPLE ? 1 : words] = id;
    else if (words)
        record[0] = record[1];
    for (size_t i = 0; i <= words; i++, ring->control->data_head += 8)
        ((uint64_t *)ring->data)[ring->control->data_head % RING_BYTES / 8] = record[i];
}

static void decode(void *context, const RawRecord *record)
{
    g_autofree void *exact = g_memdup2(record->bytes, record->size);
    sample_decoder_feed(context, exact, record->size);
}

static void feed(EventSet *set, SampleDecoder *decoder, const uint8_t *data, size_t size)
{
    const Ring *ring = &set->cpus[0].rings[RING_SAMPLES];
    while (size >= PREFIX_BYTES) {
        size_t words = MIN(data[3], (size - PREFIX_BYTES) / 8);
        if (ring->control->data_head - ring->control->data_tail + 8 + 8 * words > RING_BYTES)
            event_set_drain(set, decode, decoder);
        write_record(ring, data, words);
        data += PREFIX_BYTES + 8 * words;
        size -= PREFIX_BYTES + 8 * words;
    }
    event_set_drain(set, decode, decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_event_mmap_page control = {.data_head = RING_BYTES - 40,
                                           .data_tail = RING_BYTES - 40};
    g_autofree uint8_t *memory = g_malloc0(RING_BYTES);
    g_autoptr(GArray) no_events = g_array_new(false, false, sizeof(OpenEvent));
    g_autoptr(GHashTable) index_of_id = g_hash_table_new(NULL, NULL);
    g_autoptr(DuplicateFilter) duplicates = size % 2 ? duplicate_filter_new() : NULL;
    CpuEvents cpu = {
        0, no_events, {{-1, &control, memory, RING_BYTES}}, .period_scale = {1, 2.5, 1}};
    g_autofree EventSet *set = g_new(EventSet, 1);
    *set = (EventSet){.epoll_fd = -1,
                      .cpus = &cpu,
                      .cpu_count = 1,
                      .index_of_id = index_of_id,
                      .duplicates = duplicates,
                      .short_threads = {1000, 1000},
                      .upkeep_due_ns = UINT64_MAX};
    make_plan(&set->plan);
    for (size_t id = 1; id <= 2 * set->plan.count; id++)
        g_hash_table_insert(index_of_id, GSIZE_TO_POINTER(id),
                            GSIZE_TO_POINTER(1 + id % set->plan.count));

    g_autoptr(Harvest) harvest = harvest_new(plan_layout(&set->plan));
    feed(set, harvest->decoder, data, size);
    for (size_t i = 0; i < harvest->samples->len; i++) {
        const Sample *sample = harvest_sample(harvest, i);
        g_assert(is_user_address(sample->ip | sample->address) && sample->level < LEVEL_COUNT);
        g_assert((sample->operation == OPERATION_NONE) == (sample->address == 0));
    }
    g_autoptr(GPtrArray) mappings = harvest_events(harvest, NP__EVENT__WHAT_MAPPING);
    for (size_t i = 0; i < mappings->len; i++)
        g_assert(is_user_address(((Np__Event *)mappings->pdata[i])->mapping->address));
    return 0;
}
