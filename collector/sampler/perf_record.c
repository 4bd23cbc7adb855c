#include "collector/sampler/perf_record.h"

#include <string.h>

/* Newer than the oldest kernel headers that we build with. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

typedef struct {
    const uint8_t *next;
    size_t left;
    bool overrun;
} FieldCursor;

static inline const uint8_t *take(FieldCursor *cursor, uint64_t count, size_t each)
{
    if (count > cursor->left / each) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->next;
    cursor->next += count * each;
    cursor->left -= count * each;
    return start;
}

static inline uint64_t take_word(FieldCursor *cursor)
{
    uint64_t word = 0;
    const uint8_t *bytes = take(cursor, 1, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t take_word_if(FieldCursor *cursor, uint64_t present)
{
    return present ? take_word(cursor) : 0;
}

static void skip_counter_values(FieldCursor *cursor, uint64_t read_format)
{
    uint64_t counters = read_format & PERF_FORMAT_GROUP ? take_word(cursor) : 1;
    take_word_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    take_word_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t words = 1 + __builtin_popcountll(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    take(cursor, counters, words * 8);
}

static void take_raw(FieldCursor *cursor, PerfSample *sample)
{
    const uint8_t *size = take(cursor, 1, sizeof sample->raw_size);
    if (size)
        memcpy(&sample->raw_size, size, sizeof sample->raw_size);
    sample->raw = take(cursor, sample->raw_size, 1);
}

static void skip_branches(FieldCursor *cursor, uint64_t branch_sample_type)
{
    uint64_t branches = take_word(cursor);
    take_word_if(cursor, branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    take(cursor, branches, sizeof(struct perf_branch_entry));
    if (branch_sample_type & BRANCH_COUNTERS)
        take(cursor, branches, 8);
}

static const uint8_t *take_registers(FieldCursor *cursor, uint64_t mask)
{
    uint64_t abi = take_word(cursor);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    const uint8_t *registers = take(cursor, __builtin_popcountll(mask), 8);
    return abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;
}

static void take_stack(FieldCursor *cursor, PerfSample *sample)
{
    uint64_t room = take_word(cursor);
    sample->stack = take(cursor, room, 1);
    uint64_t filled = take_word_if(cursor, room);
    sample->stack_bytes = filled < room ? filled : room;
}

static inline void take_task_and_time(FieldCursor *cursor, uint64_t type, PerfSample *sample)
{
    uint64_t ids = take_word_if(cursor, type & PERF_SAMPLE_TID);
    sample->pid = (uint32_t)ids;
    sample->tid = (uint32_t)(ids >> 32);
    sample->time_ns = take_word_if(cursor, type & PERF_SAMPLE_TIME);
}

static inline void take_cpu(FieldCursor *cursor, uint64_t type, PerfSample *sample)
{
    take_word_if(cursor, type & PERF_SAMPLE_ID);
    take_word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
    sample->cpu = type & PERF_SAMPLE_CPU ? (uint32_t)take_word(cursor) : UINT32_MAX;
}

bool perf_record_parse_sample(const EventFormat *format, const uint8_t *body, size_t size,
                              PerfSample *sample)
{
    FieldCursor cursor = {body, size};
    uint64_t type = format->sample_type;
    *sample = (PerfSample){0};

    take_word_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_word_if(&cursor, type & PERF_SAMPLE_IP);
    take_task_and_time(&cursor, type, sample);
    sample->address = take_word_if(&cursor, type & PERF_SAMPLE_ADDR);
    take_cpu(&cursor, type, sample);
    sample->period = type & PERF_SAMPLE_PERIOD ? take_word(&cursor) : format->period;
    if (type & PERF_SAMPLE_READ)
        skip_counter_values(&cursor, format->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        take(&cursor, take_word(&cursor), 8);
    if (type & PERF_SAMPLE_RAW)
        take_raw(&cursor, sample);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&cursor, format->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->registers = take_registers(&cursor, format->sample_regs_user);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&cursor, sample);
    sample->weight = take_word_if(&cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    sample->data_source = take_word_if(&cursor, type & PERF_SAMPLE_DATA_SRC);
    take_word_if(&cursor, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        take_registers(&cursor, format->sample_regs_intr);
    sample->physical_address = take_word_if(&cursor, type & PERF_SAMPLE_PHYS_ADDR);
    take_word_if(&cursor, type & PERF_SAMPLE_CGROUP);
    sample->page_bytes = take_word_if(&cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    return !cursor.overrun;
}

bool perf_record_parse_trailer(const EventFormat *format, const uint8_t *body, size_t *size,
                               PerfSample *trailer)
{
    const uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    uint64_t type = format->sample_id_all ? format->sample_type & fields : 0;
    size_t trailer_size = (size_t)__builtin_popcountll(type) * 8;
    *trailer = (PerfSample){0};
    if (trailer_size > *size)
        return false;
    *size -= trailer_size;
    FieldCursor cursor = {body + *size, trailer_size};
    take_task_and_time(&cursor, type, trailer);
    take_cpu(&cursor, type, trailer);
    return true;
}
