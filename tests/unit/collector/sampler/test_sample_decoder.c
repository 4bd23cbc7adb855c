/* Records built by hand, through the decoder. */
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "collector/sampler/data_source.h"
#include "collector/sampler/perf_record.h"
#include "collector/sampler/x86/ibs_registers.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/sampler/harvest.h"
#include "tests/unit/collector/sampler/record_builder.h"

#define KERNEL_ADDRESS UINT64_C(0xffff888012345678)
#define USER_EXACT (PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP)

static const struct perf_event_attr usual = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT |
                   PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
    .sample_id_all = 1,
};

static const RecordFields a_load = {
    .misc = USER_EXACT,
    .ip = 0x401234,
    .time_ns = 777,
    .address = 0x7f0000001008,
    .period = 503,
    .weight = 321,
    .data_source = 0x11a68201042,
    .physical_address = 0x123456008,
    .page_bytes = 2 << 20,
    .pid = 10,
    .tid = 11,
    .cpu = 5,
};

static EventFormat format_of(const struct perf_event_attr *attr, EventRole role)
{
    return (EventFormat){
        attr->sample_type,      attr->read_format,      attr->branch_sample_type,
        attr->sample_regs_user, attr->sample_regs_intr, .sample_id_all = attr->sample_id_all,
        .role = role,           .has_latency = true};
}

static Harvest *harvest_of(EventRole role)
{
    EventFormat format = format_of(&usual, role);
    return harvest_new(g_bytes_new(&format, sizeof format));
}

static void feed(Harvest *harvest, GByteArray *record)
{
    sample_decoder_feed(harvest->decoder, record->data, record->len);
    g_byte_array_unref(record);
}

TEST(any_set_of_fields_parses_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        struct perf_event_attr attr = {
            .sample_type = g_rand_int(random) & (PERF_SAMPLE_MAX - 1),
            .read_format = g_rand_int(random) & (PERF_FORMAT_MAX - 1),
            .branch_sample_type = g_rand_int(random) & PERF_SAMPLE_BRANCH_HW_INDEX,
            .sample_regs_user = g_rand_int(random),
            .sample_regs_intr = g_rand_int(random),
        };
        if (attr.sample_type & PERF_SAMPLE_WEIGHT)
            attr.sample_type &= ~PERF_SAMPLE_WEIGHT_STRUCT;
        uint64_t type = attr.sample_type;
        EventFormat format = format_of(&attr, ROLE_PEBS);
        g_autoptr(GByteArray) record = build_sample(&attr, &a_load);
        PerfSample got;
        assert_true(perf_record_parse_sample(&format, record->data + 8, record->len - 8, &got));
        assert_int_equal(got.ip, type & PERF_SAMPLE_IP ? a_load.ip : 0);
        assert_int_equal(got.tid, type & PERF_SAMPLE_TID ? a_load.tid : 0);
        assert_int_equal(got.time_ns, type & PERF_SAMPLE_TIME ? a_load.time_ns : 0);
        assert_int_equal(got.address, type & PERF_SAMPLE_ADDR ? a_load.address : 0);
        assert_int_equal(got.cpu, type & PERF_SAMPLE_CPU ? a_load.cpu : UINT32_MAX);
        assert_int_equal(got.period, type & PERF_SAMPLE_PERIOD ? a_load.period : 0);
        assert_int_equal(got.weight, type & PERF_SAMPLE_WEIGHT_TYPE ? a_load.weight : 0);
        assert_int_equal(got.data_source, type & PERF_SAMPLE_DATA_SRC ? a_load.data_source : 0);
        assert_int_equal(got.physical_address,
                         type & PERF_SAMPLE_PHYS_ADDR ? a_load.physical_address : 0);
        assert_int_equal(got.page_bytes, type & PERF_SAMPLE_DATA_PAGE_SIZE ? a_load.page_bytes : 0);
    }
}

TEST(a_sample_cut_at_any_byte_counts_as_lost)
{
    g_autoptr(Harvest) harvest = harvest_of(ROLE_PEBS);
    g_autoptr(GByteArray) record = build_sample(&usual, &a_load);
    const uint16_t whole = record->len;
    for (uint16_t size = 1; size < whole; size++) {
        memcpy(record->data + offsetof(struct perf_event_header, size), &size, sizeof size);
        g_autofree void *cut = g_memdup2(record->data, size);
        sample_decoder_feed(harvest->decoder, cut, size);
    }
    assert_int_equal(harvest->samples->len, 0);
    assert_int_equal(harvest_losses(harvest, NP__LOSS__WHAT__SAMPLES), record->len - 1);
}

TEST(no_kernel_address_comes_out)
{
    g_autoptr(Harvest) harvest = harvest_of(ROLE_IBS);
    RecordFields copy_to_user = a_load, in_kernel = a_load, stray = a_load, guest = a_load;
    copy_to_user.misc = in_kernel.misc = PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_EXACT_IP;
    copy_to_user.ip = in_kernel.ip = in_kernel.address = stray.address = KERNEL_ADDRESS;
    guest.misc = PERF_RECORD_MISC_GUEST_USER;
    feed(harvest, build_sample(&usual, &copy_to_user));
    feed(harvest, build_sample(&usual, &in_kernel));
    feed(harvest, build_sample(&usual, &stray));
    feed(harvest, build_sample(&usual, &guest));

    assert_int_equal(harvest->samples->len, 2);
    const Sample *first = harvest_sample(harvest, 0), *second = harvest_sample(harvest, 1);
    assert_true(first->ip == 0 && first->flags & SAMPLE_IN_KERNEL);
    assert_true(first->address == a_load.address && first->page_shift == 21);
    assert_true(second->address == 0 && second->physical_address == 0);
    assert_int_equal(second->operation, OPERATION_NONE);
}

TEST(an_event_without_addresses_gets_a_note)
{
    g_autoptr(Harvest) harvest = harvest_of(ROLE_PEBS);
    for (int i = 0; i < 1000; i++)
        feed(harvest, build_sample(&usual, &(RecordFields){USER_EXACT, .ip = 0x401000}));
    assert_int_equal(harvest_losses(harvest, NP__LOSS__WHAT__SAMPLES), 0);
    assert_int_equal(harvest->log->catalogs->len, 1);
    const Np__Catalog *catalog = harvest->log->catalogs->pdata[0];
    assert_string_equal(catalog->notes[0]->code, "no-data-addresses");
}

static void feed_mapping(Harvest *harvest, uint64_t address, uint32_t flags, const char *path)
{
    uint64_t body[] = {
        (uint64_t)11 << 32 | 10, address, 0x4000, 0x2000,
        (uint64_t)1 << 32 | 8,   99,      0,      (uint64_t)flags << 32 | PROT_READ | PROT_WRITE};
    RecordFields fields = {PERF_RECORD_MISC_USER, .time_ns = 5};
    feed(harvest, build_side_band(&usual, PERF_RECORD_MMAP2, body, sizeof body, path, &fields));
}

TEST(mappings_keep_their_backing)
{
    g_autoptr(Harvest) harvest = harvest_of(ROLE_PEBS);
    feed_mapping(harvest, 0x10000, MAP_PRIVATE, "//anon");
    feed_mapping(harvest, 0x20000, MAP_SHARED | MAP_HUGETLB, "/mnt/huge/pool");
    feed_mapping(harvest, KERNEL_ADDRESS, MAP_PRIVATE, "[vsyscall]");
    g_autoptr(GPtrArray) events = harvest_events(harvest, NP__EVENT__WHAT_MAPPING);
    assert_int_equal(events->len, 2);
    const Np__Mapping *plain = ((Np__Event *)events->pdata[0])->mapping;
    const Np__Mapping *pool = ((Np__Event *)events->pdata[1])->mapping;
    assert_true(!*plain->path && !plain->offset && !plain->shared && plain->writable);
    assert_true(pool->shared && pool->hugetlb && !pool->executable && !pool->existed);
    assert_true(pool->offset == 0x2000 && pool->device == makedev(8, 1) && pool->inode == 99);
}

static void feed_fault(Harvest *harvest, uint64_t address, uint64_t before, uint64_t after)
{
    RecordFields fields = a_load;
    fields.address = address;
    fields.page_bytes = before;
    feed(harvest, build_sample(&usual, &fields));
    fields.id = 1;
    fields.page_bytes = after;
    feed(harvest, build_sample(&usual, &fields));
}

TEST(only_a_fault_that_makes_a_page_is_a_touch)
{
    EventFormat formats[] = {format_of(&usual, ROLE_FAULT_BEGIN),
                             format_of(&usual, ROLE_FAULT_END)};
    g_autoptr(Harvest) harvest = harvest_new(g_bytes_new(formats, sizeof formats));
    feed_fault(harvest, 0x10008, 0, 4096);
    feed_fault(harvest, 0x11008, 0, 4096);
    feed_fault(harvest, 0x12008, 4096, 4096);
    feed_fault(harvest, a_load.ip, 0, 4096);
    feed_fault(harvest, 0x834567, 0, 2 << 20);
    assert_int_equal(harvest->touches->len, 2);
    const Touch *touches = (Touch *)harvest->touches->data;
    assert_true(touches[0].address == 0x10000 && touches[0].bytes == 8192);
    assert_true(touches[1].address == 0x800000 && touches[1].bytes == 2 << 20);
    assert_int_equal(touches[1].flags, TOUCH_APPROXIMATE);
}

static Sample decode_registers(uint32_t capabilities, uint64_t data2, uint64_t data3)
{
    uint64_t words[] = {(uint64_t)capabilities << 32, 0, 0x401000, 0, data2, data3, 0x5000, 0x6000};
    Sample sample = {0};
    ibs_registers_decode((uint8_t *)words + 4, sizeof words - 4, &sample);
    return sample;
}

/* The first two are dumps from real machines. */
TEST(raw_ibs_registers_decode)
{
    Sample store = decode_registers(0x3ff, 0x13, 0x31960092);
    assert_true(store.operation == OPERATION_STORE && store.level == LEVEL_UNKNOWN);
    assert_true(store.flags == SAMPLE_MISSED_L1 && store.address == 0x5000);
    Sample load = decode_registers(0xbff, 0x2, 0x681d1700a1);
    assert_true(load.operation == OPERATION_LOAD && load.level == LEVEL_OTHER_CACHE);
    assert_true(load.flags == SAMPLE_HITM && load.latency_cycles == 104);

    assert_int_equal(decode_registers(0xbff, 0x40, 0x120081).level, LEVEL_MEMORY); /* CXL */
    assert_int_equal(decode_registers(0x3ff, 0x13, 0x130081).level, LEVEL_FILL_BUFFER);
    assert_int_equal(decode_registers(0x3ff, 0, 0x2008d).flags, SAMPLE_TLB_MISS);
    assert_int_equal(decode_registers(0x3ff, 0, 0x1).address, 0);
    assert_int_equal(decode_registers(0x3ff, 0, 0).operation, OPERATION_NONE);
}

static bool says(const char *meaning, const char *pattern)
{
    return g_regex_match_simple(pattern, meaning, 0, 0);
}

/* What a line of data_src.tsv says in words, before any remark in brackets or after a colon. */
static Sample sample_meant_by(const char *remarked)
{
    g_autofree char *meaning = g_strndup(remarked, strcspn(remarked, "(:"));
    static const struct {
        const char *pattern;
        Level level;
    } levels[] = {
        {"unknown", LEVEL_UNKNOWN},
        {"a cache on the same node", LEVEL_L3},
        {"HITM|cache", LEVEL_OTHER_CACHE},
        {"DRAM|PMEM|CXL", LEVEL_MEMORY},
        {"LFB", LEVEL_FILL_BUFFER},
        {"L1", LEVEL_L1},
        {"L2", LEVEL_L2},
        {"L3", LEVEL_L3},
    };
    Sample sample = {.operation = says(meaning, "^load")    ? OPERATION_LOAD
                                  : says(meaning, "^store") ? OPERATION_STORE
                                                            : OPERATION_NONE};
    for (size_t i = G_N_ELEMENTS(levels); i--;)
        sample.level = says(meaning, levels[i].pattern) ? levels[i].level : sample.level;
    sample.flags = (says(meaning, "HITM") ? SAMPLE_HITM : 0) |
                   (says(meaning, "remote|another node") ? SAMPLE_REMOTE_SOURCE : 0) |
                   (says(meaning, "TLB miss") ? SAMPLE_TLB_MISS : 0) |
                   (says(meaning, "locked") ? SAMPLE_LOCKED : 0) |
                   (says(meaning, "missed") ? SAMPLE_MISSED_L1 : 0);
    return sample;
}

TEST(the_reference_data_sources_decode_to_their_meaning)
{
    g_autofree char *table = NULL;
    if (!g_file_get_contents("../shared/data/captures/data_src.tsv", &table, NULL, NULL)) {
        print_message("# the reference data data_src.tsv is not beside the checkout\n");
        skip();
    }
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    size_t count = 0;
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "0x"))
            continue;
        g_auto(GStrv) cells = g_strsplit(*line, "\t", -1);
        Sample got = {0}, meant = sample_meant_by(cells[2]);
        data_source_decode(g_ascii_strtoull(cells[0], NULL, 16), &got);
        if (got.operation != meant.operation || got.level != meant.level ||
            got.flags != meant.flags)
            fail_msg("%s (%s): operation %d, level %d, flags %#x", cells[0], cells[2],
                     got.operation, got.level, got.flags);
        count++;
    }
    assert_int_equal(count, 34);
}

TEST(ibs_takes_a_read_modify_write_as_a_store_with_its_latency)
{
    struct perf_event_attr attr = usual;
    attr.sample_type |= PERF_SAMPLE_RAW;
    EventFormat format = format_of(&attr, ROLE_IBS);
    g_autoptr(Harvest) harvest = harvest_new(g_bytes_new(&format, sizeof format));
    const uint64_t loads_and_stores = 3, misses = 1 << 7 | 1 << 20, has_address = 1 << 17;
    const uint64_t registers[7] = {0,
                                   a_load.ip,
                                   0,
                                   3,
                                   loads_and_stores | misses | has_address | a_load.weight << 32,
                                   a_load.address};
    RecordFields fields = a_load;
    fields.ibs_registers = registers;
    feed(harvest, build_sample(&attr, &fields));
    fields.data_source = fields.weight = 0; /* as before Linux 6.1 */
    feed(harvest, build_sample(&attr, &fields));
    for (size_t i = 0; i < 2; i++) {
        const Sample *sample = harvest_sample(harvest, i);
        assert_true(sample->operation == OPERATION_STORE && sample->flags & SAMPLE_ALSO_LOADS);
        assert_true(sample->level == LEVEL_MEMORY && sample->latency_cycles == a_load.weight);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_set_of_fields_parses_back),
        cmocka_unit_test(a_sample_cut_at_any_byte_counts_as_lost),
        cmocka_unit_test(no_kernel_address_comes_out),
        cmocka_unit_test(an_event_without_addresses_gets_a_note),
        cmocka_unit_test(mappings_keep_their_backing),
        cmocka_unit_test(only_a_fault_that_makes_a_page_is_a_touch),
        cmocka_unit_test(raw_ibs_registers_decode),
        cmocka_unit_test(the_reference_data_sources_decode_to_their_meaning),
        cmocka_unit_test(ibs_takes_a_read_modify_write_as_a_store_with_its_latency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
