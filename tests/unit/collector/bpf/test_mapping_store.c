#include "collector/bpf/mapping_store.h"
#include "tests/support/unit.h"

#define MIB (UINT64_C(1) << 20)
#define GENERATION 7
#define ROOMY (64 * MIB)

/* Random stack bytes, so that each costs the store its full size. */
static void keep(MappingStore *store, uint32_t pid, uint32_t uid, uint64_t begin, uint64_t end,
                 uint64_t site)
{
    KeepRecord record = {.call.header.pid = pid, .credentials.uid = uid, .generation = GENERATION};
    record.call.allocation = (Allocation){begin, end - begin};
    record.call.registers[0] = site;
    record.call.stack_bytes = 1024;
    for (size_t i = 0; i < record.call.stack_bytes; i++)
        record.call.stack[i] = (uint8_t)g_random_int();
    mapping_store_keep(store, &record);
}

static void forget(MappingStore *store, uint32_t pid, uint64_t begin, uint64_t end)
{
    mapping_store_forget(store, &(ChangeRecord){{.pid = pid}, GENERATION, begin, end});
}

static void inherit(MappingStore *store, uint32_t child, uint32_t parent)
{
    mapping_store_inherit(store, &(ChangeRecord){{.pid = child}, GENERATION, 0, 0, parent});
}

static void append(void *records, KeepRecord *record)
{
    g_array_append_vals(records, record, 1);
}

static GArray *held(MappingStore *store, uint32_t pid, uint64_t generation)
{
    GArray *records = g_array_new(false, false, sizeof(KeepRecord));
    mapping_store_visit(store, pid, generation, append, records);
    return records;
}

static size_t count_held(MappingStore *store, uint32_t pid)
{
    g_autoptr(GArray) records = held(store, pid, GENERATION);
    return records->len;
}

enum { PROCESSES = 3, SLOTS = 48 };

static void assert_matches(MappingStore *store, uint32_t pid, const uint64_t *model)
{
    uint64_t sites[SLOTS] = {0};
    g_autoptr(GArray) records = held(store, pid, GENERATION);
    for (size_t i = 0; i < records->len; i++) {
        const StackRecord *call = &g_array_index(records, KeepRecord, i).call;
        for (uint64_t at = 0; at < call->allocation.bytes; at += MIB) {
            uint64_t *site = &sites[(call->allocation.address + at) / MIB];
            assert_int_equal(*site, 0);
            *site = call->registers[0];
        }
    }
    assert_memory_equal(sites, model, sizeof sites);
}

TEST(it_agrees_with_a_naive_model)
{
    g_autoptr(MappingStore) store = mapping_store_new(ROOMY);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t model[PROCESSES][SLOTS] = {0};
    for (uint64_t step = 1; step <= 1500; step++) {
        uint32_t pid = g_rand_int_range(random, 0, PROCESSES);
        uint64_t begin = g_rand_int_range(random, 0, SLOTS);
        uint64_t end = g_rand_int_range(random, (int)begin, SLOTS) + 1;
        int action = g_rand_int_range(random, 0, 10);
        if (action == 0) {
            uint32_t parent = (pid + 1) % PROCESSES;
            inherit(store, pid, parent);
            memcpy(model[pid], model[parent], sizeof model[pid]);
        } else {
            if (action < 7)
                keep(store, pid, 0, begin * MIB, end * MIB, step);
            else
                forget(store, pid, begin * MIB, end * MIB);
            for (uint64_t slot = begin; slot < end; slot++)
                model[pid][slot] = action < 7 ? step : 0;
        }
        for (uint32_t each = 0; each < PROCESSES; each++)
            assert_matches(store, each, model[each]);
    }
    for (uint32_t pid = 0; pid < PROCESSES; pid++)
        forget(store, pid, 0, UINT64_MAX);
    assert_int_equal(mapping_store_bytes(store), 0);
}

TEST(another_generation_voids_a_process)
{
    g_autoptr(MappingStore) store = mapping_store_new(ROOMY);
    keep(store, 1, 0, 0, MIB, 1);
    g_autoptr(GArray) records = held(store, 1, GENERATION + 1);
    assert_int_equal(records->len, 0);
    assert_int_equal(mapping_store_bytes(store), 0);
}

static uint64_t only_process_2(void *context G_GNUC_UNUSED, uint32_t pid)
{
    return pid == 2 ? GENERATION : 0;
}

TEST(a_sweep_drops_processes_whose_exit_was_lost)
{
    g_autoptr(MappingStore) store = mapping_store_new(ROOMY);
    keep(store, 1, 0, 0, MIB, 1);
    keep(store, 2, 0, 0, MIB, 2);
    mapping_store_sweep(store, only_process_2, NULL);
    assert_int_equal(count_held(store, 1), 0);
    assert_int_equal(count_held(store, 2), 1);
}

TEST(a_greedy_user_loses_their_own_smallest)
{
    const size_t limit = 256 << 10;
    g_autoptr(MappingStore) store = mapping_store_new(limit);
    for (uint64_t i = 0; i < 40; i++)
        keep(store, 1, 1000, i * MIB, (i + 1) * MIB, 1);
    keep(store, 2, 2000, 0, 900 * MIB, 2);
    for (uint32_t i = 0; i < 600; i++) {
        keep(store, 3, 2000, i * MIB * 2, (i + 1) * MIB * 2, 3);
        if (i % 20 == 0)
            inherit(store, 100 + i, 3);
        assert_true(mapping_store_bytes(store) <= limit);
    }
    assert_int_equal(count_held(store, 1), 40);
    assert_int_equal(count_held(store, 2), 1);
    assert_true(mapping_store_bytes(store) > limit / 2);
}

TEST(a_process_keeps_its_largest_up_to_a_limit)
{
    g_autoptr(MappingStore) store = mapping_store_new(ROOMY);
    keep(store, 1, 0, 0, 2 * MIB, 99);
    for (uint64_t i = 2; i < STORE_MAX_MAPPINGS_PER_PROCESS + 10; i++)
        keep(store, 1, 0, i * MIB, (i + 1) * MIB, 1);
    assert_int_equal(count_held(store, 1), STORE_MAX_MAPPINGS_PER_PROCESS);
    forget(store, 1, 0, 2 * MIB);
    assert_int_equal(count_held(store, 1), STORE_MAX_MAPPINGS_PER_PROCESS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_naive_model),
        cmocka_unit_test(another_generation_voids_a_process),
        cmocka_unit_test(a_sweep_drops_processes_whose_exit_was_lost),
        cmocka_unit_test(a_greedy_user_loses_their_own_smallest),
        cmocka_unit_test(a_process_keeps_its_largest_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
