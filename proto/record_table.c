#include "proto/record_table.h"

#define FIELD(Record, Message, member, how)                                                   \
    {                                                                                         \
        .name = #member, .offset = offsetof(Record, member),                                  \
        .size = sizeof(((Record *)NULL)->member), .column_offset = offsetof(Message, member), \
        .predictor = NP__COLUMN__PREDICTOR__##how                                             \
    }
#define SAMPLE(member, how) FIELD(Sample, Np__Samples, member, how)
#define TOUCH(member, how) FIELD(Touch, Np__Touches, member, how)
#define BLOCK(member, how) FIELD(Block, Np__Blocks, member, how)
#define PAGE_RUN(member, how) FIELD(PageRun, Np__PageRuns, member, how)
#define MARK(member, how) FIELD(Mark, Np__Marks, member, how)

static const Field sample_fields[] = {
    SAMPLE(time_ns, PREVIOUS),
    SAMPLE(tid, START),
    SAMPLE(location, START),
    SAMPLE(pid, SAME_THREAD),
    SAMPLE(cpu, SAME_THREAD),
    SAMPLE(ip, SAME_LOCATION),
    SAMPLE(address, SAME_LOCATION),
    SAMPLE(period, SAME_THREAD),
    SAMPLE(latency_cycles, START),
    SAMPLE(small_block_stack, START),
    SAMPLE(node, START),
    SAMPLE(operation, START),
    SAMPLE(level, START),
    SAMPLE(flags, START),
    SAMPLE(page_shift, START),
    SAMPLE(event, START),
};
G_STATIC_ASSERT(G_N_ELEMENTS(sample_fields) <= TABLE_MAX_FIELDS);

static const Field touch_fields[] = {
    TOUCH(time_ns, PREVIOUS),    TOUCH(tid, START),       TOUCH(location, START),
    TOUCH(pid, SAME_THREAD),     TOUCH(cpu, SAME_THREAD), TOUCH(ip, SAME_LOCATION),
    TOUCH(address, SAME_THREAD), TOUCH(bytes, START),     TOUCH(node, START),
    TOUCH(page_shift, START),    TOUCH(flags, START),     TOUCH(stack_top, SAME_THREAD),
    TOUCH(stack, START),         TOUCH(repeats, START),
};

static const Field block_fields[] = {
    BLOCK(time_ns, PREVIOUS),    BLOCK(tid, START),   BLOCK(pid, SAME_THREAD),
    BLOCK(address, SAME_THREAD), BLOCK(bytes, START), BLOCK(stack, START),
    BLOCK(label, START),         BLOCK(kind, START),  BLOCK(flags, START),
    BLOCK(repeats, START),
};

static const Field page_run_fields[] = {
    PAGE_RUN(time_ns, PREVIOUS), PAGE_RUN(pid, START),  PAGE_RUN(address, PREVIOUS),
    PAGE_RUN(bytes, START),      PAGE_RUN(node, START), PAGE_RUN(page_shift, START),
};

static const Field mark_fields[] = {
    MARK(time_ns, PREVIOUS), MARK(tid, START),    MARK(pid, SAME_THREAD),
    MARK(name, START),       MARK(is_end, START),
};

#define TABLE(name, member, fields)                                             \
    {                                                                           \
        name, &np__##member##__descriptor, offsetof(Np__Batch, member), fields, \
            G_N_ELEMENTS(fields)                                                \
    }

const RecordTable *record_table_for(RecordKind kind)
{
    static const RecordTable tables[RECORD_KIND_COUNT] = {
        [RECORD_BLOCK] = TABLE("block", blocks, block_fields),
        [RECORD_PAGE_RUN] = TABLE("page_run", page_runs, page_run_fields),
        [RECORD_TOUCH] = TABLE("touch", touches, touch_fields),
        [RECORD_MARK] = TABLE("mark", marks, mark_fields),
        [RECORD_SAMPLE] = TABLE("sample", samples, sample_fields),
    };
    return &tables[kind];
}

uint64_t field_value(const Field *field, const void *record)
{
    const void *at = (const char *)record + field->offset;
    switch (field->size) {
    case 1:
        return *(const uint8_t *)at;
    case 2:
        return *(const uint16_t *)at;
    case 4:
        return *(const uint32_t *)at;
    default:
        return *(const uint64_t *)at;
    }
}
