/* The range map against an array with one value for each address. */
#include "analysis/replay/range_map.h"
#include "tests/support/unit.h"

enum { SPAN = 3000, COPIES = 3 };

typedef struct {
    RangeMap map;
    uint32_t ids[SPAN]; /* 0 where nothing is */
} Pair;

static Range range_of(uint64_t start, uint64_t end, uint32_t id)
{
    return (Range){start, end, {{.id = id}}};
}

static void assert_same(const Pair *pair, uint64_t base)
{
    uint32_t stepped[SPAN] = {0};
    Range piece;
    for (uint64_t at = 0; range_map_step(&pair->map, &at, UINT64_MAX, &piece);) {
        require(piece.start >= base && piece.start < piece.end && piece.end - base <= SPAN);
        for (uint64_t address = piece.start; address < piece.end; address++)
            stepped[address - base] = piece.value.extent.id;
    }
    assert_memory_equal(stepped, pair->ids, sizeof stepped);
}

static void assert_finds(const Pair *pairs, uint64_t base, GRand *random)
{
    const RangeMap *maps[RANGE_MAP_MAX_LANES];
    uint64_t addresses[RANGE_MAP_MAX_LANES];
    const Range *found[RANGE_MAP_MAX_LANES];
    for (size_t i = 0; i < RANGE_MAP_MAX_LANES; i++) {
        maps[i] = &pairs[i % COPIES].map;
        addresses[i] = base + g_rand_int(random) % SPAN;
    }
    range_map_find_many(maps, addresses, RANGE_MAP_MAX_LANES, found);
    for (size_t i = 0; i < RANGE_MAP_MAX_LANES; i++) {
        assert_int_equal(found[i] ? found[i]->value.extent.id : 0,
                         pairs[i % COPIES].ids[addresses[i] - base]);
        assert_ptr_equal(found[i], range_map_find(maps[i], addresses[i]));
    }
}

/* Every hint that could be in range, so those of ranges that have been removed too. */
static void assert_hints_are_harmless(const Pair *pair, uint64_t base, GRand *random)
{
    const RangeMap *map = &pair->map;
    uint64_t address = base + g_rand_int(random) % SPAN;
    for (RangeHint given = 0; given < (map->leaf_count + 1) * 64; given++) {
        RangeHint hint = given;
        const Range *found = NULL;
        range_map_find_hinted(&map, &address, (RangeHint *[]){&hint}, 1, &found);
        assert_ptr_equal(found, range_map_find(map, address));
    }
}

static void change(Pair *pair, uint64_t base, GRand *random, uint32_t erase_percent)
{
    uint32_t start = g_rand_int(random) % SPAN;
    uint32_t length = g_rand_int(random) % (g_rand_int(random) % 300 == 0 ? 600 : 5);
    uint32_t end = MIN(start + length, SPAN);
    uint32_t id = g_rand_int(random) % 100 < erase_percent ? 0 : 1 + g_rand_int(random) % 4;
    if (id == 0)
        range_map_erase(&pair->map, base + start, base + end);
    else if (g_rand_boolean(random))
        range_map_set(&pair->map, range_of(base + start, base + end, id));
    else
        range_map_paint(&pair->map, range_of(base + start, base + end, id));
    for (uint32_t i = start; i < end; i++)
        pair->ids[i] = id;
}

static void check_random_history(uint64_t base, guint32 seed)
{
    size_t usage = 0;
    Pool pool = range_pool_make(&usage);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree Pair *pairs = g_new0(Pair, COPIES);
    for (size_t i = 0; i < COPIES; i++)
        pairs[i].map.pool = &pool;
    size_t most_leaves = 0;
    for (int step = 0; step < 24000; step++) {
        size_t which = g_rand_int(random) % COPIES;
        change(&pairs[which], base, random, step / 6000 % 2 ? 95 : 15);
        most_leaves = MAX(most_leaves, pairs[which].map.leaf_count);
        if (step % 200 == 0) {
            assert_same(&pairs[which], base);
            assert_finds(pairs, base, random);
            assert_hints_are_harmless(&pairs[which], base, random);
        }
        if (step % 1500 == 0) {
            Pair *copy = &pairs[(which + 1) % COPIES];
            range_map_copy(&copy->map, &pairs[which].map);
            memcpy(copy->ids, pairs[which].ids, sizeof copy->ids);
        }
    }
    assert_true(most_leaves > 8);
    for (size_t i = 0; i < COPIES; i++) {
        assert_same(&pairs[i], base);
        range_map_clear(&pairs[i].map);
    }
    pool_clear(&pool);
    assert_int_equal(usage, 0);
}

TEST(random_changes_and_copies_match_the_array)
{
    check_random_history(0, 1);
    check_random_history(UINT64_C(0x7f0000000000), 2);
}

TEST(the_top_of_the_address_space_is_no_exception)
{
    check_random_history(UINT64_MAX - SPAN, 3);
}

TEST(rising_and_falling_addresses_fill_their_leaves)
{
    enum { COUNT = 6400 };
    for (int falls = 0; falls < 2; falls++) {
        size_t usage = 0;
        Pool pool = range_pool_make(&usage);
        RangeMap map = {.pool = &pool};
        range_map_set(&map, range_of(0, 1, 1));
        range_map_set(&map, range_of(1000000, 1000001, 1));
        for (uint64_t i = 1; i <= COUNT; i++) {
            uint64_t start = 2 * (falls ? COUNT + 1 - i : i);
            range_map_set(&map, range_of(start, start + 1, 1));
        }
        assert_in_range(map.leaf_count, COUNT / 64, COUNT / 60);
        assert_null(range_map_find(&map, UINT64_MAX));
        assert_null(range_map_next(&map, UINT64_MAX));
        range_map_clear(&map);
        pool_clear(&pool);
    }
}

TEST(painting_joins_equal_neighbours)
{
    size_t usage = 0;
    Pool pool = range_pool_make(&usage);
    RangeMap map = {.pool = &pool};
    range_map_paint(&map, range_of(10, 20, 7));
    range_map_paint(&map, range_of(30, 40, 7));
    range_map_paint(&map, range_of(20, 30, 7));
    const Range *range = range_map_find(&map, 25);
    require(range);
    assert_true(range->start == 10 && range->end == 40);
    range_map_clear(&map);
    pool_clear(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_and_copies_match_the_array),
        cmocka_unit_test(the_top_of_the_address_space_is_no_exception),
        cmocka_unit_test(rising_and_falling_addresses_fill_their_leaves),
        cmocka_unit_test(painting_joins_equal_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
