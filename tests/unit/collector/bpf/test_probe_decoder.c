#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/page.h"
#include "collector/bpf/probe_decoder.h"
#include "collector/bpf/probe_records.h"
#include "tests/support/record_log.h"
#include "tests/support/unit.h"

#define PAGE BASE_PAGE_BYTES

typedef struct {
    const void *bytes;
    size_t size;
} Input;

#define INPUT(record)             \
    {                             \
        &(record), sizeof(record) \
    }

static RecordLog *decode(const Input *inputs, size_t count)
{
    g_autoptr(Sequencer) sequencer = sequencer_new();
    g_autoptr(ProbeDecoder) decoder = probe_decoder_new(sequencer);
    for (size_t i = 0; i < count; i++)
        probe_decoder_feed(decoder, inputs[i].bytes, inputs[i].size);
    RecordLog *log = record_log_new();
    RecordSink sink = record_log_sink(log);
    assert_true(sequencer_flush(sequencer, UINT64_MAX, &sink, NULL));
    return log;
}

TEST(a_descending_run_starts_at_its_lowest_page)
{
    RunRecord run = {.header.kind = PROBE_TOUCHES,
                     .state = 5 * RUN_SERIAL_UNIT | RUN_DESCENDING | 3,
                     .address = 10 * PAGE,
                     .node = PROBE_NODE_UNKNOWN,
                     .page_shift = BASE_PAGE_SHIFT};
    g_autoptr(RecordLog) log = decode(&(Input)INPUT(run), 1);
    require(log->records[RECORD_TOUCH]->len == 1);
    const Touch *touch = &g_array_index(log->records[RECORD_TOUCH], Touch, 0);
    assert_true(touch->address == 8 * PAGE && touch->bytes == 3 * PAGE);
    assert_int_equal(touch->node, NODE_UNKNOWN);
}

TEST(short_and_unknown_records_are_skipped)
{
    ProbeHeader only_header = {.kind = PROBE_STACK}, unknown = {.kind = PROBE_KIND_COUNT};
    const Input inputs[] = {INPUT(only_header), INPUT(unknown), {&unknown, 4}};
    g_autoptr(RecordLog) log = decode(inputs, G_N_ELEMENTS(inputs));
    assert_int_equal(log->records[RECORD_EVENT]->len, 0);
}

TEST(a_remembered_mapping_is_cut_to_what_is_still_there)
{
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    char *start = mmap(NULL, 6 * PAGE, PROT_READ, anonymous, -1, 0);
    assert_int_equal(mprotect(start + PAGE, PAGE, PROT_NONE), 0);
    require(mmap(start + 2 * PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    StackRecord record = {.header = {.pid = getpid(), .kind = PROBE_REMEMBERED},
                          .allocation = {(uintptr_t)start, 6 * PAGE, .map_flags = anonymous}};
    FILE *program = fopen("/proc/self/exe", "re");
    require(program);
    require(
        mmap(start + 4 * PAGE, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fileno(program), 0));
    fclose(program);

    g_autoptr(RecordLog) log = decode(&(Input)INPUT(record), 1);
    munmap(start, 6 * PAGE);
    require(log->records[RECORD_EVENT]->len == 2);
    const Np__SavedStack *low =
        g_array_index(log->records[RECORD_EVENT], Np__Event *, 0)->saved_stack;
    const Np__SavedStack *high =
        g_array_index(log->records[RECORD_EVENT], Np__Event *, 1)->saved_stack;
    assert_true(low->remembered && low->address == (uintptr_t)start && low->bytes == 2 * PAGE);
    assert_true(high->address == (uintptr_t)start + 3 * PAGE && high->bytes == PAGE);
}

TEST(a_heap_block_ends_once_in_each_process_that_has_it)
{
    StackRecord block = {{1, 10, 10, PROBE_STACK}, {0x5000, PAGE, CALL_MALLOC}};
    RangeRecord other_free = {{2, 10, 10, PROBE_HEAP_FREE}, 0x9000};
    TaskRecord thread = {{3, 10, 12, PROBE_TASK_START}, .parent_pid = 10};
    TaskRecord child = {{4, 11, 11, PROBE_TASK_START}, .parent_pid = 10};
    RangeRecord own_free = {{5, 10, 10, PROBE_HEAP_FREE}, 0x5000};
    HeapEndRecord end = {{6, 10, 10, PROBE_HEAP_END}};
    const Input inputs[] = {INPUT(block), INPUT(other_free), INPUT(thread),
                            INPUT(child), INPUT(own_free),   INPUT(end)};
    g_autoptr(RecordLog) log = decode(inputs, G_N_ELEMENTS(inputs));
    require(log->records[RECORD_BLOCK]->len == 2);
    const Block *ends = &g_array_index(log->records[RECORD_BLOCK], Block, 0);
    assert_true(ends[0].pid == 11 && ends[0].time_ns == 4 && ends[0].address == 0x5000);
    assert_true(ends[1].pid == 10 && ends[1].time_ns == 5 && ends[1].flags == BLOCK_END);
}

TEST(no_block_is_taken_after_a_back_off)
{
    HeapEndRecord end = {{1, 10, 10, PROBE_HEAP_END}, .calls_per_s = 50000};
    StackRecord block = {{2, 10, 10, PROBE_STACK}, {0x5000, PAGE, CALL_MALLOC}};
    StackRecord mapping = {{3, 10, 10, PROBE_STACK}, {0x8000, PAGE, CALL_MMAP}};
    const Input inputs[] = {INPUT(end), INPUT(block), INPUT(mapping)};
    g_autoptr(RecordLog) log = decode(inputs, G_N_ELEMENTS(inputs));
    require(log->records[RECORD_EVENT]->len == 1);
    assert_int_equal(g_array_index(log->records[RECORD_EVENT], Np__Event *, 0)->time_ns, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_descending_run_starts_at_its_lowest_page),
        cmocka_unit_test(short_and_unknown_records_are_skipped),
        cmocka_unit_test(a_remembered_mapping_is_cut_to_what_is_still_there),
        cmocka_unit_test(a_heap_block_ends_once_in_each_process_that_has_it),
        cmocka_unit_test(no_block_is_taken_after_a_back_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
