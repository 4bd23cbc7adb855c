#include "base/safe_text.h"
#include "tests/support/unit.h"

static void assert_made(char *made, const char *expected)
{
    g_autofree char *owned = made;
    assert_string_equal(owned, expected);
}

TEST(nothing_can_steer_a_terminal)
{
    assert_made(safe_text_line("a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
    assert_made(safe_text_lines("a\r\nb"), "a\\x0d\nb");
    assert_made(safe_text_line("\xc2\x9b!"), "\\u009b!");
    assert_made(safe_text_line((const char[]){0xe2, 0x80, 0xae, 0}), "\\u202e");
    assert_made(safe_text_line("cut \xe6\x97"), "cut \\xe6\\x97");
    assert_made(safe_text_line("größe<日本>"), "größe<日本>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_can_steer_a_terminal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
