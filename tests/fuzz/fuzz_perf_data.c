/* The perf.data importer. An input that is no perf.data file changes one that is: its first byte
 * picks the kind, and says whether the rest is more records or a list of bytes to overwrite. */
#include "cli/import/perf_capture.h"
#include "collector/sampler/perf_record.h"
#include "tests/support/record_log.h"
#include "tests/unit/cli/import/capture_builder.h"

enum { IBS = 1, COMPRESSED = 2, MORE_RECORDS = 4, ENDS_EARLY = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_usual_records(CaptureBuilder *builder)
{
    const uint64_t mapping[8] = {(uint64_t)BUILT_PID << 32 | BUILT_PID, 0x10000, 0x4000};
    const uint64_t registers[7] = {0, 0x401000, 0, 0x13, 0x160081, 0x11000, 0x1000};
    const uint32_t fork[6] = {BUILT_PID, 1, BUILT_PID, 1};
    capture_builder_add_record(builder, PERF_RECORD_FORK, fork, sizeof fork, NULL, 1);
    capture_builder_add_record(builder, PERF_RECORD_COMM, fork, 8, "name", 2);
    capture_builder_add_record(builder, PERF_RECORD_MMAP2, mapping, sizeof mapping, "/file", 3);
    for (size_t event = 0; event < builder->event_count; event++)
        capture_builder_add_sample(builder, event,
                                   (RecordFields){.ip = 0x401000,
                                                  .time_ns = 4,
                                                  .address = 0x11000,
                                                  .physical_address = 0x1000,
                                                  .ibs_registers = registers});
    capture_builder_end_round(builder);
}

static GBytes *as_capture(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] == 'P')
        return g_bytes_new(data, size);
    g_autoptr(CaptureBuilder) builder = capture_builder_new(data[0] & IBS);
    add_usual_records(builder);
    if (data[0] & MORE_RECORDS)
        g_byte_array_append(builder->data, data + 1, size - 1);
    if (data[0] & COMPRESSED)
        capture_builder_compress(builder, 100);

    size_t length;
    g_autofree uint8_t *file = g_bytes_unref_to_data(capture_builder_file(builder), &length);
    for (size_t i = 1; !(data[0] & MORE_RECORDS) && i + 3 <= size; i += 3)
        file[(data[i] | data[i + 1] << 8) % length] = data[i + 2];
    return g_bytes_new(file, data[0] & ENDS_EARLY ? length * data[size - 1] / 256 : length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) file = as_capture(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(PerfCapture) capture = perf_capture_new(file, "input", &error);
    g_assert(!capture != !error);
    if (!capture)
        return 0;

    g_autoptr(RecordLog) log = record_log_new();
    RecordSink sink = record_log_sink(log);
    if (!perf_capture_read(capture, &sink, NULL))
        g_error("a capture that was accepted cannot be read");
    const GArray *samples = log->records[RECORD_SAMPLE];
    g_assert(samples->len == perf_capture_sample_count(capture));
    for (size_t i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        g_assert(is_user_address(sample->ip | sample->address));
    }
    return 0;
}
