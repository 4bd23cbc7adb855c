/* Reading and writing plans. */
#include "cli/placing/plan.h"
#include "tests/support/unit.h"

#define FIXTURE "tests/e2e/fixtures/v1.plan"
#define HEADER "numaprof-plan 1\n"

static char *read_and_write(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PlacementPlan) plan = plan_parse(text, strlen(text), "/project/a.plan", &error);
    assert_no_error(error);
    return plan_format(plan, "/project/a.plan");
}

TEST(version_1_reads_as_it_did)
{
    g_autoptr(PlacementPlan) plan = plan_read(FIXTURE, NULL);
    require(plan && plan->entries->len == 10);
    assert_true(g_str_has_suffix(plan->binaries->pdata[0], "/tests/e2e/fixtures/build/solver"));
    assert_string_equal(plan->binaries->pdata[1], "/opt/my libraries/libmesh.so.2");
    const PlanEntry *entry = plan_entry(plan, 0);
    assert_int_equal(entry->file_line, 7);
    assert_string_equal(entry->site.statement, "grid = malloc(n * sizeof *grid);");
    entry = plan_entry(plan, 1);
    assert_true(entry->site.kind == TARGET_CODE && entry->site.line == 112);
    assert_string_equal(entry->site.function, "mesh::build");
    assert_int_equal(entry->site.function_line, 100);
    assert_int_equal(plan_part_offset(&entry->parts, 1, 400), 100);
    assert_int_equal(plan_entry(plan, 2)->site.kind, TARGET_GLOBAL);
    assert_int_equal(plan_entry(plan, 3)->site.kind, TARGET_SCRIPT);
    assert_int_equal(plan_entry(plan, 4)->site.address, 0x1a2b);
    assert_int_equal(plan_entry(plan, 9)->action, PLAN_DROP_POLICY);
}

TEST(what_is_read_is_written_the_same)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(FIXTURE, &text, NULL, NULL));
    g_autoptr(GRegex) comments = g_regex_new("^(#.*)?\n", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(comments, text, -1, 0, "", 0, NULL);
    g_autofree char *written = read_and_write(text);
    assert_string_equal(written, bare);
}

TEST(a_plan_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "\xef\xbb\xbfnumaprof-plan 1\r\nbind nodes=1 at=a.c:3\r\n",
        "numaprof-plan 1\rbind nodes=1 at=a.c:3",
        "\n # why\n\tNumaprof-Plan\t1 \n\n  BIND  At=\"a.c:3\"\tnodes=1  # it's so\n\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *written = read_and_write(forms[i]);
        assert_string_equal(written, HEADER "bind nodes=1 at=a.c:3\n");
    }
}

TEST(a_bad_line_is_named)
{
    static const char *const cases[][2] = {
        {"", "a.plan is empty"},
        {"keep-freed\n", "a.plan:1: a plan begins with"},
        {"numaprof-plan 2\n", "a.plan:1: the plan has version 2"},
        {HEADER "\r\nspread\n", "a.plan:3: there is no action 'spread'"},
        {HEADER "keep-freed at=a.c:1", "keep-freed does not take 'at=a.c:1'"},
        {HEADER "partition at = a.c:1", "no spaces around the ="},
        {HEADER "partition at=a.c", "at= takes FILE:LINE"},
        {HEADER "partition at=a.c:1 global=x", "global= repeats or contradicts"},
        {HEADER "partition variable=x", "does not say where"},
        {HEADER "partition split=0:0.5,1:0.5", "whole numbers"},
        {HEADER "interleave nodes=0-64", "up to 64 nodes"},
        {HEADER "interleave nodes=1024", "nodes= takes"},
        {HEADER "bind nodes=0,1", "bind takes one node"},
        {HEADER "prefer-hbm", "needs the HBM nodes"},
        {HEADER "partition at='a.c:1", "a quote is not closed"},
        {HEADER "partition at=a.c:1\ninterleave at=a.c:1", "a.plan:3: line 2 has decided"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(plan_parse(cases[i][0], strlen(cases[i][0]), "a.plan", &error));
        assert_error_says(error, cases[i][1]);
    }
}

TEST(limits)
{
    g_autoptr(GString) text = g_string_new(HEADER);
    for (int line = 1; line <= PLAN_MAX_ENTRIES + 1; line++)
        g_string_append_printf(text, "partition at=a.c:%d\n", line);
    g_autoptr(GError) too_many = NULL;
    assert_null(plan_parse(text->str, text->len, "a.plan", &too_many));
    assert_error_says(too_many, "a.plan:1026: a plan has at most 1024 entries");
    g_autoptr(GError) endless = NULL;
    assert_null(plan_read("/dev/zero", &endless));
    assert_error_says(endless, "at most 4 MiB");
}

TEST(a_name_from_a_profile_cannot_add_an_entry)
{
    g_autoptr(PlacementPlan) plan = plan_new();
    plan_add(plan, &(PlanEntry){PLAN_PARTITION,
                                {TARGET_CODE, "it's #1.c", 3, .variable = "x\nkeep-freed"},
                                .comment = "why\rkeep-freed\nkeep-freed"});
    g_autofree char *text = plan_format(plan, "a.plan");
    g_autoptr(PlacementPlan) again = plan_parse(text, strlen(text), "a.plan", NULL);
    require(again && again->entries->len == 1);
    assert_string_equal(plan_entry(again, 0)->site.name, "it's #1.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_reads_as_it_did),
        cmocka_unit_test(what_is_read_is_written_the_same),
        cmocka_unit_test(a_plan_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(limits),
        cmocka_unit_test(a_name_from_a_profile_cannot_add_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
