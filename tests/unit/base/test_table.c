/* The hash table against a plain array of counts. */
#include "base/table.h"
#include "tests/support/unit.h"

enum { KEYS = 60000, ROUNDS = 4000 };

static Key key_of(uint32_t number)
{
    return (Key){number % 7, number / 7 % 11, number / 77 % 13, number / 1001};
}

TEST(single_and_batched_look_ups_agree_with_an_array)
{
    size_t usage = 0;
    Table table = table_make(sizeof(uint64_t), &usage);
    g_autofree uint64_t *truth = g_new0(uint64_t, KEYS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 1; round <= ROUNDS; round++) {
        Key keys[TABLE_MAX_LANES] = {0};
        void *values[TABLE_MAX_LANES];
        size_t count = g_rand_int_range(random, 1, TABLE_MAX_LANES + 1);
        /* Early rounds draw from few keys, so that a new one often comes twice in a batch. */
        for (size_t i = 0; i < count; i++) {
            uint32_t number = g_rand_int_range(random, 0, round * (KEYS / ROUNDS));
            keys[i] = key_of(number);
            truth[number]++;
        }
        if (round % 2)
            table_get_many(&table, keys, count, values);
        for (size_t i = 0; i < count; i++)
            ++*(uint64_t *)(round % 2 ? values[i] : table_get(&table, keys[i]));
    }
    size_t used = 0;
    for (uint32_t number = 0; number < KEYS; number++) {
        const uint64_t *value = table_find(&table, key_of(number));
        assert_int_equal(value ? *value : 0, truth[number]);
        used += truth[number] > 0;
    }
    assert_int_equal(table.count, used);
    table_clear(&table);
    assert_int_equal(usage, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_and_batched_look_ups_agree_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
