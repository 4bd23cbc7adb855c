#include "tests/support/unit.h"

#include "base/id_list.h"

/* Parses the text and formats it again. */
static void assert_round_trip(const char *text, const char *expected)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    assert_true(id_list_parse(text, UINT32_MAX, ids));
    g_autofree char *formatted = id_list_format((uint32_t *)ids->data, ids->len);
    assert_string_equal(formatted, expected);
}

TEST(formats_sorted_ranges)
{
    assert_round_trip("0-3,8\n", "0-3,8");
    assert_round_trip("9, 2 - 4,3,5,7", "2-5,7,9");
    assert_round_trip("4294967294-4294967295,0", "0,4294967294-4294967295");
    assert_round_trip("\n", "");
}

TEST(appends_nothing_of_what_is_no_list)
{
    const char *const texts[] = {NULL,        "a",      "1,",  ",1",  "1,,2",
                                 "3-1",       "1-",     "-1",  "1 2", "1-2-3",
                                 "0,1-10000", "100001", "0x1", "1;2", "99999999999999999999999"};
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    assert_true(id_list_parse("7", 100000, ids));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_false(id_list_parse(texts[i], 100000, ids));
        assert_int_equal(ids->len, 1);
    }
}

TEST(a_set_holds_every_cpu_that_linux_can_have)
{
    IdSet set;
    assert_true(id_set_parse("0-8191", &set));
    assert_int_equal(id_set_count(&set), 8192);
    assert_true(id_set_parse("1,64-65", &set));
    assert_true(id_set_has(&set, 1) && id_set_has(&set, 65) && !id_set_has(&set, 63));
    assert_false(id_set_parse("0,8192", &set));
    assert_int_equal(id_set_count(&set), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_sorted_ranges),
        cmocka_unit_test(appends_nothing_of_what_is_no_list),
        cmocka_unit_test(a_set_holds_every_cpu_that_linux_can_have),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
