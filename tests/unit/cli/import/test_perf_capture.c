/* Made-up captures with what no public one has: remote samples, IBS, physical addresses, damage. */
#include "cli/import/perf_capture.h"
#include "cli/import/perf_file.h"
#include "collector/sampler/perf_record.h"
#include "tests/support/record_log.h"
#include "tests/support/unit.h"
#include "tests/unit/cli/import/capture_builder.h"

enum { LEADER, LOADS, STORES };

static RecordFields access_at(uint64_t time_ns, uint64_t block)
{
    return (RecordFields){.ip = 0x401000,
                          .time_ns = time_ns,
                          .address = 0x10000 + time_ns,
                          .period = 7,
                          .weight = 300,
                          .data_source = 0x13a68100042,
                          .cpu = 1,
                          .physical_address = block * BUILT_BLOCK_BYTES + 64};
}

static RecordLog *import(const CaptureBuilder *builder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = capture_builder_file(builder);
    g_autoptr(PerfCapture) capture = perf_capture_new(file, "made.data", &error);
    assert_no_error(error);
    RecordLog *log = record_log_new();
    RecordSink sink = record_log_sink(log);
    assert_true(perf_capture_read(capture, &sink, NULL));
    assert_false(perf_capture_is_cut(capture));
    return log;
}

static void assert_refused(const CaptureBuilder *builder, const char *part)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = capture_builder_file(builder);
    assert_null(perf_capture_new(file, "made.data", &error));
    assert_error_says(error, "made.data ");
    assert_error_says(error, part);
}

static const Sample *samples_of(const RecordLog *log, size_t count)
{
    require(log->records[RECORD_SAMPLE]->len == count);
    return (const Sample *)log->records[RECORD_SAMPLE]->data;
}

static const Np__Catalog *description_of(const RecordLog *log)
{
    return log->catalogs->pdata[0];
}

TEST(physical_addresses_give_nodes_where_the_capture_is_sure)
{
    static const uint64_t blocks[] = {0, 8, 16, BUILT_SHARED_BLOCK, 99};
    static const uint16_t nodes[] = {0, 2, 3, NODE_UNKNOWN, NODE_UNKNOWN};
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        capture_builder_add_sample(builder, LOADS, access_at(1 + i, blocks[i]));
    g_autoptr(RecordLog) log = import(builder);
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        assert_int_equal(samples_of(log, 5)[i].node, nodes[i]);

    const Np__Topology *topology = description_of(log)->machine->topology;
    require(topology->n_nodes == 3 && topology->n_cpus == 2);
    assert_true(topology->cpus[1]->node == 2 && topology->cpus[1]->socket == 1);
    assert_true(topology->nodes[1]->socket == 1 && topology->nodes[1]->bytes == 1 << 30);
    assert_int_equal(topology->nodes[2]->kind, NP__NODE__KIND__EXPANDER);
}

TEST(without_its_sections_a_capture_has_no_topology_and_no_nodes)
{
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    builder->without_sections = true;
    capture_builder_add_sample(builder, LOADS, access_at(1, 0));
    g_autoptr(RecordLog) log = import(builder);
    assert_null(description_of(log)->machine->topology);
    assert_int_equal(description_of(log)->coverage->placement, NP__COVERAGE__QUALITY__NONE);
    assert_int_equal(samples_of(log, 1)->node, NODE_UNKNOWN);
}

TEST(the_event_tells_stores_from_loads_and_the_leader_is_dropped)
{
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    for (size_t event = LEADER; event <= STORES; event++)
        capture_builder_add_sample(builder, event, access_at(1 + event, 0));
    g_autoptr(RecordLog) log = import(builder);
    const Sample *samples = samples_of(log, 2);
    assert_true(samples[0].operation == OPERATION_LOAD && samples[0].latency_cycles == 300);
    assert_true(samples[1].operation == OPERATION_STORE && samples[1].event == 1);
    const Np__Sampling *sampling = description_of(log)->sampling;
    require(sampling->sampler == NP__SAMPLING__SAMPLER__PEBS && sampling->n_events == 2);
    assert_int_equal(sampling->events[0]->latency_threshold_cycles, 31);
    assert_true(sampling->events[1]->store_latency && !sampling->events[1]->loads);
}

TEST(ibs_keeps_only_accesses_and_falls_back_on_raw_registers)
{
    const uint64_t remote_load[] = {0, 0x402000, 0, 0x13, 0x1f400160081, 0x20000, 9 << 27};
    g_autoptr(CaptureBuilder) builder = capture_builder_new(true);
    capture_builder_add_sample(builder, 0, access_at(1, 0));
    capture_builder_add_sample(builder, 0, (RecordFields){.time_ns = 2, .ip = 0x401000});
    capture_builder_add_sample(builder, 0,
                               (RecordFields){.time_ns = 3, .ibs_registers = remote_load});
    g_autoptr(RecordLog) log = import(builder);
    const Sample *raw = &samples_of(log, 2)[1];
    assert_int_equal(description_of(log)->sampling->sampler, NP__SAMPLING__SAMPLER__IBS);
    assert_true(raw->ip == 0x402000 && raw->address == 0x20000 && raw->node == 2);
    assert_true(raw->level == LEVEL_MEMORY && raw->latency_cycles == 500);
}

/* One CPU's ring is always a round behind the other's. */
static CaptureBuilder *many_rounds(uint64_t rounds, uint64_t each)
{
    CaptureBuilder *builder = capture_builder_new(false);
    for (uint64_t round = 0; round <= rounds; round++) {
        for (uint64_t i = 0; round < rounds && i < each; i++)
            capture_builder_add_sample(builder, LOADS, access_at(2 * (round * each + i) + 2, 0));
        for (uint64_t i = 0; round > 0 && i < each; i++)
            capture_builder_add_sample(builder, LOADS,
                                       access_at(2 * ((round - 1) * each + i) + 1, 0));
        capture_builder_end_round(builder);
    }
    return builder;
}

TEST(records_come_out_in_time_order_whether_compressed_or_not)
{
    g_autoptr(CaptureBuilder) builder = many_rounds(10, 1000);
    for (int form = 0; form < 2; form++) {
        g_autoptr(RecordLog) log = import(builder);
        const Sample *samples = samples_of(log, 20000);
        for (size_t i = 0; i < 20000; i++)
            assert_int_equal(samples[i].time_ns, i + 1);
        assert_true(log->watermarks->len > 3);
        capture_builder_compress(builder, 999);
    }
}

TEST(only_processes_that_matter_are_kept_and_losses_count_once)
{
    enum { PARENT = 600, BYSTANDER = 800 };
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    for (uint32_t pid = PARENT; pid <= BYSTANDER; pid += BYSTANDER - PARENT)
        capture_builder_add_record(builder, PERF_RECORD_COMM, (uint32_t[]){pid, pid}, 8, "name", 0);
    const uint32_t fork[6] = {BUILT_PID, PARENT, BUILT_PID, PARENT};
    capture_builder_add_record(builder, PERF_RECORD_FORK, fork, sizeof fork, NULL, 50);
    capture_builder_add_sample(builder, LOADS, access_at(60, 0));
    capture_builder_add_record(builder, PERF_RECORD_LOST, (uint64_t[]){100, 9}, 16, NULL, 70);
    capture_builder_add_record(builder, PERF_RECORD_LOST_SAMPLES, (uint64_t[]){9}, 8, NULL, 0);

    g_autoptr(RecordLog) log = import(builder);
    require(log->records[RECORD_EVENT]->len == 3);
    Np__Event **events = (Np__Event **)log->records[RECORD_EVENT]->data;
    assert_true(events[0]->pid == PARENT && events[0]->time_ns == 50);
    assert_int_equal(events[1]->task_start->parent_pid, PARENT);
    assert_int_equal(events[2]->loss->count, 9);
}

TEST(a_capture_cut_at_any_byte_is_refused_or_marked)
{
    g_autoptr(CaptureBuilder) builder = many_rounds(2, 2);
    g_autoptr(GBytes) whole = capture_builder_file(builder);
    uint64_t most_samples = 0;
    for (size_t size = 0; size < g_bytes_get_size(whole); size += size % 7 + 1) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(whole, NULL), size);
        g_autoptr(PerfCapture) capture = perf_capture_new(part, "cut.data", &error);
        assert_true(capture ? perf_capture_is_cut(capture) : error && !most_samples);
        most_samples = capture ? perf_capture_sample_count(capture) : 0;
    }
    assert_int_equal(most_samples, 8);
}

TEST(what_cannot_be_used_is_refused_with_the_way_out)
{
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    capture_builder_add_sample(builder, LOADS, (RecordFields){.ip = 0x401000});
    assert_refused(builder, "no sample with a data address");
    builder->events[LOADS].precise_ip = builder->events[STORES].precise_ip = 0;
    assert_refused(builder, "perf mem record");
    builder->architecture = "aarch64";
    assert_refused(builder, "aarch64");
}

TEST(a_compression_bomb_is_refused)
{
    g_autoptr(CaptureBuilder) builder = capture_builder_new(false);
    static const uint8_t nothing[60000];
    for (int i = 0; i < 1000; i++)
        capture_builder_add_record(builder, 70, nothing, sizeof nothing, NULL, 0);
    capture_builder_compress(builder, 1000);
    assert_refused(builder, "times its size");
}

typedef struct {
    EventFormat format;
    GString *text;
} Listing;

static bool list_sample(void *context, size_t event, const void *bytes, size_t size,
                        GError **error G_GNUC_UNUSED)
{
    Listing *listing = context;
    PerfSample sample;
    if (*(const uint8_t *)bytes != PERF_RECORD_SAMPLE)
        return true;
    assert_int_equal(event, 0);
    assert_true(
        perf_record_parse_sample(&listing->format, (uint8_t *)bytes + 8, size - 8, &sample));
    g_string_append_printf(listing->text, "%u/%u [%03u] %lx %lx %lu %lx\n", sample.pid, sample.tid,
                           sample.cpu, sample.address, sample.data_source, sample.weight,
                           sample.ip);
    return true;
}

static bool skip_round(void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

/* The import drops what is the kernel's alone, so this looks at the step before. */
TEST(all_samples_of_a_real_capture_parse_as_in_perf_script)
{
    const char *path = "../shared/data/captures/skx-2s-loads-weightstruct.perf.data";
    const char *command[] = {
        "perf", "script", "-f", "-i", path, "-F", "pid,tid,cpu,addr,data_src,weight,ip", NULL};
    g_autofree char *script = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS) ||
        !g_spawn_sync(NULL, (char **)command, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &script, NULL,
                      NULL, NULL)) {
        print_message("# needs perf, and the reference capture beside the checkout\n");
        skip();
    }
    g_autoptr(GRegex) padding = g_regex_new("^ +| (?= )|\\|.*N/A +", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *expected = g_regex_replace_literal(padding, script, -1, 0, "", 0, NULL);

    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    g_autoptr(GBytes) contents = g_mapped_file_get_bytes(mapped);
    g_autoptr(PerfFile) file = perf_file_new(contents, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Listing listing = {{perf_file_event(file, 0)->sample_type}, text};
    assert_true(perf_file_read(file, &(PerfFileVisitor){list_sample, skip_round, &listing}, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(expected), "\n", -1);
    assert_int_equal(g_strv_length(lines), 14);
    assert_int_equal(text->len, strlen(expected) + 1);
    for (char **line = lines; *line; line++) /* perf sorts them, and the file does not */
        assert_non_null(strstr(text->str, *line));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(physical_addresses_give_nodes_where_the_capture_is_sure),
        cmocka_unit_test(without_its_sections_a_capture_has_no_topology_and_no_nodes),
        cmocka_unit_test(the_event_tells_stores_from_loads_and_the_leader_is_dropped),
        cmocka_unit_test(ibs_keeps_only_accesses_and_falls_back_on_raw_registers),
        cmocka_unit_test(records_come_out_in_time_order_whether_compressed_or_not),
        cmocka_unit_test(only_processes_that_matter_are_kept_and_losses_count_once),
        cmocka_unit_test(a_capture_cut_at_any_byte_is_refused_or_marked),
        cmocka_unit_test(what_cannot_be_used_is_refused_with_the_way_out),
        cmocka_unit_test(a_compression_bomb_is_refused),
        cmocka_unit_test(all_samples_of_a_real_capture_parse_as_in_perf_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
