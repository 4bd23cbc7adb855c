#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "proto/profile_format.h"
#include "proto/profile_reader.h"
#include "proto/profile_writer.h"
#include "proto/read_ahead.h"
#include "proto/sequencer.h"
#include "tests/support/record_log.h"
#include "tests/support/unit.h"

enum { FLUSHES = 3 };

static void add_saved_stack(Sequencer *sequencer)
{
    Np__SavedStack stack = NP__SAVED_STACK__INIT;
    stack.stack = (ProtobufCBinaryData){6, (uint8_t *)"secret"};
    Np__Event event = NP__EVENT__INIT;
    event.what_case = NP__EVENT__WHAT_SAVED_STACK;
    event.saved_stack = &stack;
    sequencer_add_event(sequencer, &event);
    sequencer_add_touch(sequencer, &(Touch){.stack_top = 0x5ec2e7});
}

/* Sample i has time i and address 8 * i. */
static GBytes *make_profile(uint64_t samples_a_flush)
{
    int fd = memfd_create("profile", 0);
    g_autoptr(ProfileWriter) writer = profile_writer_new(dup(fd), "test", NULL);
    RecordSink sink = profile_writer_sink(writer);
    g_autoptr(Sequencer) sequencer = sequencer_new();

    /* Given first, the End must still be the last thing in the file. */
    Np__End end = NP__END__INIT;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.end = &end;
    sequencer_add_catalog(sequencer, &catalog);
    add_saved_stack(sequencer);
    for (uint64_t i = 0; i < FLUSHES * samples_a_flush; i++) {
        sequencer_add_samples(sequencer, &(Sample){.time_ns = i, .address = 8 * i}, 1);
        if ((i + 1) % samples_a_flush == 0) {
            sequencer_add_note(sequencer, "code", "text", 0);
            assert_true(sequencer_flush(sequencer, i + 1, &sink, NULL));
            assert_true(profile_writer_flush(writer, NULL));
        }
    }
    assert_true(profile_writer_close(writer, NULL));
    size_t size = profile_writer_bytes(writer);
    void *bytes = g_malloc(size);
    assert_int_equal(pread(fd, bytes, size, 0), size);
    close(fd);
    return g_bytes_new_take(bytes, size);
}

typedef struct {
    bool opened;
    bool complete;
    size_t samples;
} Reading;

static ProfileReader *open_bytes(const void *bytes, size_t size, GError **error)
{
    int fd = memfd_create("profile", 0);
    assert_int_equal(write(fd, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    ProfileReader *reader = profile_reader_open(path, error);
    close(fd);
    return reader;
}

/* Whatever the bytes are, the samples that come out must be the first ones that went in. */
static Reading read_profile(const void *bytes, size_t size, GError **error)
{
    g_autoptr(ProfileReader) reader = open_bytes(bytes, size, error);
    if (!reader)
        return (Reading){0};

    g_autoptr(RecordLog) log = record_log_new();
    RecordSink sink = record_log_sink(log);
    assert_true(profile_reader_read(reader, &sink, NULL));
    assert_int_equal(log->catalogs_after_batches, 0);
    assert_int_equal(log->records[RECORD_EVENT]->len, 0); /* the saved stack was not stored */
    if (log->records[RECORD_TOUCH]->len)
        assert_int_equal(g_array_index(log->records[RECORD_TOUCH], Touch, 0).stack_top, 0);
    const GArray *samples = log->records[RECORD_SAMPLE];
    for (size_t i = 0; i < samples->len; i++)
        require(g_array_index(samples, Sample, i).address == 8 * i);
    return (Reading){true, !profile_reader_damage(reader), samples->len};
}

TEST(a_profile_that_compresses_to_nothing_reads_back_whole)
{
    g_autoptr(GBytes) file = make_profile(40000);
    Reading reading = read_profile(g_bytes_get_data(file, NULL), g_bytes_get_size(file), NULL);
    assert_true(reading.complete);
    assert_int_equal(reading.samples, FLUSHES * 40000);
}

TEST(a_cut_at_any_byte_gives_a_marked_part_or_a_refusal)
{
    g_autoptr(GBytes) file = make_profile(4);
    size_t most = 0;
    for (size_t size = 0; size < g_bytes_get_size(file); size++) {
        Reading reading = read_profile(g_bytes_get_data(file, NULL), size, NULL);
        assert_int_equal(reading.opened, size >= sizeof(ProfileHeader));
        assert_false(reading.complete);
        require(reading.samples >= most);
        most = reading.samples;
    }
    assert_int_equal(most, FLUSHES * 4);
}

TEST(a_flipped_bit_never_passes_for_a_whole_profile_with_less_in_it)
{
    g_autoptr(GBytes) file = make_profile(4);
    size_t size = g_bytes_get_size(file);
    g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(file, NULL), size);
    size_t unnoticed = 0;
    for (size_t bit = 0; bit < 8 * size; bit += 3) {
        bytes[bit / 8] ^= 1 << bit % 8;
        Reading reading = read_profile(bytes, size, NULL);
        bytes[bit / 8] ^= 1 << bit % 8;
        require(!reading.complete || reading.samples == FLUSHES * 4);
        unnoticed += reading.complete;
    }
    require(unnoticed < 16); /* zstd's frame header has bits that mean nothing */
}

static void assert_refused(const void *bytes, size_t size, const char *text)
{
    g_autoptr(GError) error = NULL;
    assert_false(read_profile(bytes, size, &error).opened);
    assert_error_says(error, text);
}

TEST(other_files_are_refused_by_name)
{
    assert_refused("", 0, "is empty");
    assert_refused("PERFILE2 and so on", 18, "numaprof import");
    assert_refused("#!/bin/sh\necho hello\n", 21, "is not a numaprof profile");
    ProfileHeader newer = {PROFILE_MAGIC, 99, ~UINT32_C(99)};
    assert_refused(&newer, sizeof(newer), "format version 99");
}

/* Zeros are a valid run of empty catalogs, so only the bound on compression can stop these. */
TEST(a_compression_bomb_is_not_unpacked)
{
    struct {
        ProfileHeader header;
        ChunkHeader chunk;
        uint8_t frame[4096];
    } file = {{PROFILE_MAGIC, PROFILE_VERSION, ~PROFILE_VERSION}, {CHUNK_CATALOGS, 0}};
    g_autofree void *zeros = g_malloc0(1 << 20);
    file.chunk.stored_bytes = ZSTD_compress(file.frame, sizeof(file.frame), zeros, 1 << 20, 1);
    g_autoptr(ProfileReader) reader =
        open_bytes(&file, sizeof(file) - sizeof(file.frame) + file.chunk.stored_bytes, NULL);
    g_autoptr(RecordLog) log = record_log_new();
    RecordSink sink = record_log_sink(log);
    assert_true(profile_reader_read(reader, &sink, NULL));
    assert_int_equal(log->catalogs->len, 0);
    assert_non_null(strstr(profile_reader_damage(reader), "damaged after byte 16"));
}

typedef struct {
    uint64_t in_order;
    uint64_t limit;
} Counting;

static bool count_in_order(void *context, const Batch *batch, GError **error)
{
    Counting *counting = context;
    for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++) {
        if (counting->in_order == counting->limit)
            return error_set(error, ERROR_LIMIT, "that is enough");
        counting->in_order += batch->samples[i].address == 8 * counting->in_order;
    }
    return true;
}

static void ignore(void *context G_GNUC_UNUSED)
{
}

TEST(reading_ahead_keeps_the_order_and_reports_a_failure_up_to_the_last_batch)
{
    const uint64_t samples = FLUSHES * 3 * BATCH_MAX_RECORDS;
    g_autoptr(GBytes) file = make_profile(samples / FLUSHES);
    g_autoptr(ProfileReader) reader =
        open_bytes(g_bytes_get_data(file, NULL), g_bytes_get_size(file), NULL);
    const uint64_t limits[] = {samples, samples - 1, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        Counting counting = {.limit = limits[i]};
        RecordSink sink = {NULL, count_in_order, &counting};
        g_autoptr(GError) error = NULL;
        assert_int_equal(profile_read_ahead(reader, &sink, ignore, NULL, &error), i == 0);
        assert_int_equal(counting.in_order, limits[i]);
        if (i > 0)
            assert_error_says(error, "that is enough");
    }
}

TEST(a_full_disk_is_named)
{
    g_autoptr(GError) error = NULL;
    assert_null(profile_writer_new(open("/dev/full", O_WRONLY), "out.nprof", &error));
    assert_error_says(error, "out.nprof: No space left on device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_that_compresses_to_nothing_reads_back_whole),
        cmocka_unit_test(a_cut_at_any_byte_gives_a_marked_part_or_a_refusal),
        cmocka_unit_test(a_flipped_bit_never_passes_for_a_whole_profile_with_less_in_it),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(a_compression_bomb_is_not_unpacked),
        cmocka_unit_test(reading_ahead_keeps_the_order_and_reports_a_failure_up_to_the_last_batch),
        cmocka_unit_test(a_full_disk_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
