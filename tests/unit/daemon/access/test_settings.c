#include "daemon/access/account.h"
#include "daemon/access/settings.h"
#include "tests/support/unit.h"

TEST(lines_set_values_and_comments_are_ignored)
{
    Settings settings = settings_for_service();
    g_autoptr(GError) error = NULL;
    settings_parse(&settings, "# x\n\n  max_clients=7 # seven\r\nremember_mappings = no", "f",
                   &error);
    assert_no_error(error);
    assert_int_equal(settings.max_clients, 7);
    assert_false(settings.remember_mappings);
}

TEST(a_bad_line_is_named_with_its_fault)
{
    static const char *const cases[][2] = {
        {"\nmax_clients", "f:2: \"max_clients\" is not of the form"},
        {"max_client = 1", "f:1: there is no setting \"max_client\""},
        {"max_clients = 0", "from 1 to 65536"},
        {"max_clients = -1", "from 1 to 65536"},
        {"max_clients = 4294967297", "from 1 to 65536"},
        {"max_clients = 12 k", "is \"12 k\""},
        {"max_clients =", "is \"\""},
        {"remember_mappings = 1", "yes or no"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Settings settings = settings_for_service();
        g_autoptr(GError) error = NULL;
        assert_false(settings_parse(&settings, cases[i][0], "f", &error));
        assert_error_says(error, cases[i][1]);
    }
}

TEST(an_endless_file_is_refused)
{
    Settings settings = settings_for_service();
    g_autoptr(GError) error = NULL;
    assert_false(settings_load(&settings, "/dev/zero", &error));
    assert_error_says(error, "not a text file");
}

TEST(the_shipped_file_shows_every_default)
{
    g_autofree char *text = NULL;
    require(g_file_get_contents("systemd/numaprofd.conf", &text, NULL, NULL));
    g_autoptr(GRegex) commented = g_regex_new("^#(?=[a-z])", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *active = g_regex_replace_literal(commented, text, -1, 0, "", 0, NULL);

    Settings shown = {0};
    Settings defaults = settings_for_service();
    g_autoptr(GError) error = NULL;
    settings_parse(&shown, active, "numaprofd.conf", &error);
    assert_no_error(error);
    assert_memory_equal(&shown, &defaults, sizeof shown);
}

TEST(limits_hold_for_each_user_and_overall)
{
    Settings settings = settings_for_service();
    settings.max_clients = 3;
    settings.max_clients_per_user = 2;
    g_autoptr(Ledger) ledger = ledger_new(&settings);
    g_autoptr(GError) by_user = NULL;
    g_autoptr(GError) overall = NULL;

    Account *first = ledger_open_account(ledger, 1, NULL);
    assert_ptr_equal(ledger_open_account(ledger, 1, NULL), first);
    assert_null(ledger_open_account(ledger, 1, &by_user));
    assert_error_says(by_user, "max_clients_per_user raised");
    assert_non_null(ledger_open_account(ledger, 2, NULL));
    assert_null(ledger_open_account(ledger, 3, &overall));
    assert_error_says(overall, "max_clients raised");
    account_close(first);
    assert_non_null(ledger_open_account(ledger, 3, NULL));
}

TEST(reads_a_file_as_other_editors_save_it)
{
    Settings settings = settings_for_service();
    assert_true(settings_parse(&settings,
                               "\xef\xbb\xbfmax_clients = 7\r\nbuffer_mib\xc2\xa0= \"8\"\r"
                               "remember_mappings = No",
                               "file", NULL));
    assert_int_equal(settings.max_clients, 7);
    assert_int_equal(settings.buffer_mib, 8);
    assert_false(settings.remember_mappings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_file_as_other_editors_save_it),
        cmocka_unit_test(lines_set_values_and_comments_are_ignored),
        cmocka_unit_test(a_bad_line_is_named_with_its_fault),
        cmocka_unit_test(an_endless_file_is_refused),
        cmocka_unit_test(the_shipped_file_shows_every_default),
        cmocka_unit_test(limits_hold_for_each_user_and_overall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
