#include "tests/unit/collector/sampler/record_builder.h"

#include <string.h>

#define FILLER UINT64_C(0xeeeeeeeeeeeeeeee)

static void put(GByteArray *record, bool wanted, uint64_t word)
{
    if (wanted)
        g_byte_array_append(record, (const guint8 *)&word, sizeof word);
}

static void put_list(GByteArray *record, bool wanted, uint64_t first, size_t words)
{
    put(record, wanted, first);
    while (words--)
        put(record, wanted, FILLER);
}

static GByteArray *finish(GByteArray *record, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {type, misc, record->len + sizeof header};
    return g_byte_array_prepend(record, (const guint8 *)&header, sizeof header);
}

static void put_counters(GByteArray *record, uint64_t format)
{
    size_t times =
        !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t extras = !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
    put_list(record, true, 2, times + (format & PERF_FORMAT_GROUP ? 2 * (1 + extras) : extras));
}

static void put_raw(GByteArray *record, const RecordFields *fields)
{
    put(record, true, (uint64_t)fields->ibs_capabilities << 32 | (4 + 8 * 8));
    for (int i = 0; i < 7; i++)
        put(record, true, fields->ibs_registers ? fields->ibs_registers[i] : 0);
    put(record, true, FILLER);
}

GByteArray *build_sample(const struct perf_event_attr *attr, const RecordFields *fields)
{
    GByteArray *record = g_byte_array_new();
    uint64_t type = attr->sample_type;
    put(record, type & PERF_SAMPLE_IDENTIFIER, fields->id);
    put(record, type & PERF_SAMPLE_IP, fields->ip);
    put(record, type & PERF_SAMPLE_TID, (uint64_t)fields->tid << 32 | fields->pid);
    put(record, type & PERF_SAMPLE_TIME, fields->time_ns);
    put(record, type & PERF_SAMPLE_ADDR, fields->address);
    put(record, type & PERF_SAMPLE_ID, fields->id);
    put(record, type & PERF_SAMPLE_STREAM_ID, FILLER);
    put(record, type & PERF_SAMPLE_CPU, fields->cpu);
    put(record, type & PERF_SAMPLE_PERIOD, fields->period);
    if (type & PERF_SAMPLE_READ)
        put_counters(record, attr->read_format);
    put_list(record, type & PERF_SAMPLE_CALLCHAIN, 3, 3);
    if (type & PERF_SAMPLE_RAW)
        put_raw(record, fields);
    put_list(record, type & PERF_SAMPLE_BRANCH_STACK, 2,
             2 * 3 + !!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
    put_list(record, type & PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_ABI_64,
             __builtin_popcountll(attr->sample_regs_user));
    put_list(record, type & PERF_SAMPLE_STACK_USER, 16, 2 + 1);
    put(record, type & PERF_SAMPLE_WEIGHT, fields->weight);
    put(record, type & PERF_SAMPLE_WEIGHT_STRUCT, FILLER << 32 | fields->weight);
    put(record, type & PERF_SAMPLE_DATA_SRC, fields->data_source);
    put(record, type & PERF_SAMPLE_TRANSACTION, FILLER);
    put_list(record, type & PERF_SAMPLE_REGS_INTR, PERF_SAMPLE_REGS_ABI_64,
             __builtin_popcountll(attr->sample_regs_intr));
    put(record, type & PERF_SAMPLE_PHYS_ADDR, fields->physical_address);
    put(record, type & PERF_SAMPLE_CGROUP, FILLER);
    put(record, type & PERF_SAMPLE_DATA_PAGE_SIZE, fields->page_bytes);
    put(record, type & PERF_SAMPLE_CODE_PAGE_SIZE, FILLER);
    put_list(record, type & PERF_SAMPLE_AUX, 8, 1);
    return finish(record, PERF_RECORD_SAMPLE, fields->misc);
}

GByteArray *build_side_band(const struct perf_event_attr *attr, uint32_t type, const void *body,
                            size_t size, const char *text, const RecordFields *fields)
{
    GByteArray *record = g_byte_array_append(g_byte_array_new(), body, size);
    if (text)
        g_byte_array_append(record, (const guint8 *)text, strlen(text) + 1);
    while (record->len % 8)
        g_byte_array_append(record, (const guint8 *)"", 1);
    uint64_t trailer = attr->sample_id_all ? attr->sample_type : 0;
    put(record, trailer & PERF_SAMPLE_TID, (uint64_t)fields->tid << 32 | fields->pid);
    put(record, trailer & PERF_SAMPLE_TIME, fields->time_ns);
    put(record, trailer & PERF_SAMPLE_ID, fields->id);
    put(record, trailer & PERF_SAMPLE_STREAM_ID, FILLER);
    put(record, trailer & PERF_SAMPLE_CPU, fields->cpu);
    put(record, trailer & PERF_SAMPLE_IDENTIFIER, fields->id);
    return finish(record, type, fields->misc);
}
