#include "collector/sampler/sample_decoder.h"

#include <string.h>

#include "base/error.h"
#include "base/page.h"
#include "collector/sampler/data_source.h"
#include "collector/sampler/fault_stack.h"
#include "collector/sampler/side_band.h"
#include "collector/sampler/x86/ibs_registers.h"

enum {
    FAULT_SLOTS = 1024,
    /* A thread's faults further apart than this are separate touches, each with its own time. */
    TOUCH_RUN_NS = 1000 * 1000,
    ADDRESSLESS_SAMPLES_TO_WARN = 200,
};

/* A thread's latest fault. */
typedef struct {
    uint32_t tid;
    bool page_was_absent;
    uint64_t address;
    size_t touch; /* where its last run went in `touches`, if it is still there */
} FaultSlot;

struct SampleDecoder {
    SampleDecoderOptions options;
    EventFormat *formats;
    size_t format_count;
    AccessFinder *finder;
    bool sees_faults_begin;
    bool saw_address;
    uint64_t addressless_samples;
    uint64_t latest_ns;
    FaultSlot faults[FAULT_SLOTS];
};

SampleDecoder *sample_decoder_new(GBytes *layout, const SampleDecoderOptions *options,
                                  GError **error)
{
    size_t size;
    const void *formats = g_bytes_get_data(layout, &size);
    size_t count = size / sizeof(EventFormat);
    if (count == 0 || count > EVENT_FORMAT_LIMIT || size % sizeof(EventFormat)) {
        error_set(error, ERROR_PROTOCOL, "the sampler's description of its events is damaged");
        return NULL;
    }

    SampleDecoder *decoder = g_new0(SampleDecoder, 1);
    decoder->options = *options;
    decoder->formats = g_memdup2(formats, size);
    decoder->format_count = count;
    for (const EventFormat *format = decoder->formats; format < decoder->formats + count;
         format++) {
        if ((format->role == ROLE_TIMER || format->role == ROLE_CLOCK) && options->code.read &&
            !decoder->finder)
            decoder->finder = access_finder_new(options->code);
        if (format->role == ROLE_FAULT_BEGIN && format->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE)
            decoder->sees_faults_begin = true;
    }
    return decoder;
}

static uint8_t shift_of(uint64_t page_bytes)
{
    bool plausible = page_bytes >= 1 << BASE_PAGE_SHIFT && page_bytes <= UINT64_C(1) << 40 &&
                     (page_bytes & (page_bytes - 1)) == 0;
    return plausible ? __builtin_ctzll(page_bytes) : 0;
}

static uint16_t cpu_of(const PerfSample *raw)
{
    return MIN(raw->cpu, CPU_UNKNOWN);
}

static bool extends(const Touch *run, const Touch *touch)
{
    return run->tid == touch->tid && run->ip == touch->ip && run->cpu == touch->cpu &&
           run->page_shift == touch->page_shift && run->address + run->bytes == touch->address &&
           touch->time_ns - run->time_ns < TOUCH_RUN_NS;
}

static void add_touch(GArray *touches, FaultSlot *slot, const PerfSample *raw)
{
    uint8_t shift = MAX(shift_of(raw->page_bytes), BASE_PAGE_SHIFT);
    Touch touch = {
        .time_ns = raw->time_ns,
        .ip = raw->ip,
        .address = raw->address >> shift << shift,
        .bytes = UINT64_C(1) << shift,
        .pid = raw->pid,
        .tid = raw->tid,
        .cpu = cpu_of(raw),
        .node = NODE_UNKNOWN,
        .page_shift = shift,
        .flags = TOUCH_APPROXIMATE,
    };
    if (slot->touch < touches->len &&
        extends(&g_array_index(touches, Touch, slot->touch), &touch)) {
        g_array_index(touches, Touch, slot->touch).bytes += touch.bytes;
    } else {
        slot->touch = touches->len;
        g_array_append_val(touches, touch);
    }
}

/* A first touch finds no page and leaves one. The balancer's faults find one already there. */
static void decode_fault(SampleDecoder *decoder, const EventFormat *format, const PerfSample *raw)
{
    FaultSlot *slot = &decoder->faults[raw->tid % FAULT_SLOTS];
    if (format->role == ROLE_FAULT_BEGIN) {
        slot->tid = raw->tid;
        slot->address = raw->address;
        slot->page_was_absent = raw->page_bytes == 0;
        return;
    }
    bool was_absent =
        slot->page_was_absent && slot->tid == raw->tid && slot->address == raw->address;
    slot->page_was_absent = false;
    bool fetches_code = raw->address >> BASE_PAGE_SHIFT == raw->ip >> BASE_PAGE_SHIFT;
    if ((was_absent || !decoder->sees_faults_begin) && !fetches_code &&
        is_user_address(raw->address | raw->ip) && decoder->options.touches)
        add_touch(decoder->options.touches, slot, raw);
}

static void decode_timer(SampleDecoder *decoder, const EventFormat *format, const PerfSample *raw,
                         Sample *sample)
{
    if (!decoder->finder || !raw->registers || format->sample_regs_user != ACCESS_REGISTER_MASK)
        return;
    uint64_t registers[ACCESS_REGISTER_COUNT];
    memcpy(registers, raw->registers, sizeof registers);
    access_finder_find(decoder->finder, registers, sample);
}

static void decode_access(const EventFormat *format, const PerfSample *raw, Sample *sample)
{
    bool is_ibs = format->role == ROLE_IBS;
    data_source_decode(is_ibs ? data_source_of_ibs(raw->data_source) : raw->data_source, sample);
    sample->address = raw->address;
    sample->physical_address = raw->physical_address;
    sample->page_shift = shift_of(raw->page_bytes);
    sample->latency_cycles = format->has_latency ? MIN(raw->weight, UINT32_MAX) : 0;
}

static void decode_pebs(const EventFormat *format, const PerfSample *raw, bool exact_ip,
                        Sample *sample)
{
    decode_access(format, raw, sample);
    /* The event knows best: the data source of an E-core's store can say "load". */
    if (format->operation == OPERATION_LOAD || format->operation == OPERATION_STORE)
        sample->operation = format->operation;
    else if (sample->operation == OPERATION_NONE)
        sample->operation = OPERATION_LOAD;
    if (sample->level == LEVEL_UNKNOWN && format->level < LEVEL_COUNT)
        sample->level = format->level;
    /* An inexact ip is that of the next instruction, so the byte before it is in the right one. */
    if (!exact_ip && sample->ip)
        sample->ip--;
}

/* False for the many ops that are neither loads nor stores. */
static bool decode_ibs(const EventFormat *format, const PerfSample *raw, bool exact_ip,
                       Sample *sample)
{
    decode_access(format, raw, sample);
    if (!exact_ip)
        sample->ip = 0; /* it is where the interrupt arrived, any distance later */
    if (sample->operation == OPERATION_NONE &&
        !ibs_registers_decode(raw->raw, raw->raw_size, sample))
        return false;
    ibs_registers_find_update(raw->raw, raw->raw_size, sample);
    return true;
}

/* False if nothing of the sample concerns user space. */
static bool hide_kernel(Sample *sample, bool in_kernel)
{
    if (!sample->address || !is_user_address(sample->address)) {
        sample->address = sample->physical_address = 0;
        sample->operation = OPERATION_NONE;
        sample->page_shift = 0;
    }
    if (!in_kernel && is_user_address(sample->ip))
        return true;
    sample->ip = 0;
    sample->flags |= SAMPLE_IN_KERNEL;
    return sample->address != 0;
}

static void watch_for_missing_addresses(SampleDecoder *decoder, const Sample *sample)
{
    decoder->saw_address |= sample->address != 0;
    if (!decoder->saw_address && ++decoder->addressless_samples == ADDRESSLESS_SAMPLES_TO_WARN)
        sequencer_add_note(decoder->options.events, "no-data-addresses",
                           "The hardware event's first samples had no data address. Record without "
                           "--event, or with --sampler timer.",
                           0);
}

static bool decode_sample(SampleDecoder *decoder, const EventFormat *format,
                          struct perf_event_header header, const uint8_t *body)
{
    PerfSample raw;
    if (!perf_record_parse_sample(format, body, header.size - sizeof header, &raw))
        return false;
    decoder->latest_ns = raw.time_ns;
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_KERNEL)
        return true; /* a guest's addresses mean nothing in its host process */

    bool exact_ip = header.misc & PERF_RECORD_MISC_EXACT_IP;
    Sample sample = {
        .time_ns = raw.time_ns,
        .ip = raw.ip,
        .period = raw.period,
        .pid = raw.pid,
        .tid = raw.tid,
        .cpu = cpu_of(&raw),
        .node = NODE_UNKNOWN,
        .event = format->event,
    };
    switch (format->role) {
    case ROLE_CLOCK:
        if (!decoder->options.clock_samples)
            return true;
        sample.flags = SAMPLE_CLOCK_ONLY;
        __attribute__((fallthrough));
    case ROLE_TIMER:
        if (mode == PERF_RECORD_MISC_USER)
            decode_timer(decoder, format, &raw, &sample);
        break;
    case ROLE_PEBS:
        decode_pebs(format, &raw, exact_ip, &sample);
        watch_for_missing_addresses(decoder, &sample);
        break;
    case ROLE_IBS:
        if (!decode_ibs(format, &raw, exact_ip, &sample))
            return true;
        break;
    case ROLE_FAULT_BEGIN:
    case ROLE_FAULT_END:
        decode_fault(decoder, format, &raw);
        return true;
    case ROLE_FAULT_STACK:
        fault_stack_decode(format, &raw, decoder->options.events);
        return true;
    default:
        return true;
    }
    /* The mode is the interrupt's, which may have come after a switch: an ip is better proof. */
    if (hide_kernel(&sample, mode == PERF_RECORD_MISC_KERNEL && !(exact_ip && sample.ip)))
        g_array_append_val(decoder->options.samples, sample);
    return true;
}

static bool decode(SampleDecoder *decoder, size_t index, const uint8_t *bytes, size_t size)
{
    struct perf_event_header header;
    if (index >= decoder->format_count || size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (header.size < sizeof header || header.size > size)
        return false;
    const EventFormat *format = &decoder->formats[index];
    const uint8_t *body = bytes + sizeof header;
    if (header.type == PERF_RECORD_SAMPLE)
        return decode_sample(decoder, format, header, body);
    return side_band_decode(&decoder->options, decoder->finder, format, header, body);
}

void sample_decoder_feed_event(SampleDecoder *decoder, size_t index, const void *bytes, size_t size)
{
    if (!decode(decoder, index, bytes, size))
        sequencer_add_loss(decoder->options.events, decoder->latest_ns, NP__LOSS__WHAT__SAMPLES, 1);
}

void sample_decoder_feed(SampleDecoder *decoder, const void *bytes, size_t size)
{
    /* The sampler has put the event's index where the kernel put its identifier. */
    struct perf_event_header header;
    uint64_t index = UINT64_MAX;
    if (size >= sizeof header + sizeof index) {
        memcpy(&header, bytes, sizeof header);
        size_t offset = header.type == PERF_RECORD_SAMPLE ? sizeof header : size - sizeof index;
        memcpy(&index, (const uint8_t *)bytes + offset, sizeof index);
    }
    sample_decoder_feed_event(decoder, index, bytes, size);
}

void sample_decoder_free(SampleDecoder *decoder)
{
    if (!decoder)
        return;
    g_clear_pointer(&decoder->finder, access_finder_free);
    g_free(decoder->formats);
    g_free(decoder);
}
