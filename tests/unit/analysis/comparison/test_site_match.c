#include "analysis/comparison/site_match.h"
#include "tests/support/unit.h"

typedef struct {
    const char *name; /* a letter that says which site it truly is */
    const char *file;
    const char *function;
    uint32_t function_line;
    uint32_t line;
    double bytes;
    const char *variable;
    ModelFrame wrapper;
} Site;

static GArray *sites_from(const Site *site)
{
    GArray *sites = g_array_new(false, false, sizeof(DiffSite));
    for (; site->name; site++) {
        DiffSite entry = {.name = site->name,
                          .frame = {site->function, site->file, site->line, site->function_line},
                          .identity = site->function ? NULL : site->name,
                          .bytes = site->bytes,
                          .variable = site->variable,
                          .wrappers = &site->wrapper,
                          .wrapper_count = site->wrapper.function != NULL};
        g_array_append_val(sites, entry);
    }
    return sites;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The pairs as "a=a" (same), "a~a" (shifted), "a>a" (moved), "+a" and "a-", sorted. */
static void assert_matches(const Site *before, const Site *after, const char *expected)
{
    g_autoptr(GArray) old_sites = sites_from(before);
    g_autoptr(GArray) new_sites = sites_from(after);
    g_autoptr(GArray) matches = site_match_all(old_sites, new_sites);
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, g_free, true);
    for (size_t i = 0; i < matches->len; i++) {
        const SiteMatch *match = &g_array_index(matches, SiteMatch, i);
        g_ptr_array_add(words, g_strdup_printf("%s%c%s", match->before ? match->before->name : "",
                                               "=~>+-"[match->kind],
                                               match -> after ? match -> after -> name : ""));
    }
    g_ptr_array_sort(words, by_text);
    g_autofree char *text = g_strjoinv(" ", (char **)words->pdata);
    assert_string_equal(text, expected);
}

#define SITES(...) ((const Site[]){__VA_ARGS__, {NULL}})

TEST(neighbours_that_slide_onto_each_others_lines_stay_apart)
{
    assert_matches(SITES({"a", "/x/m.c", "f", 5, 10, 64}, {"b", "/x/m.c", "f", 5, 11, 64}),
                   SITES({"a", "/y/m.c", "f", 5, 11, 64}, {"b", "/y/m.c", "f", 5, 12, 64}),
                   "a~a b~b");
}

TEST(a_site_inserted_between_two_is_told_by_its_size)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64}, {"b", "m.c", "f", 5, 11, 128}),
                   SITES({"a", "m.c", "f", 5, 10, 64}, {"c", "m.c", "f", 5, 11, 999},
                         {"b", "m.c", "f", 5, 12, 128}),
                   "+c a=a b~b");
}

TEST(a_removed_site_of_equal_size_is_told_by_its_place_in_the_function)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64}, {"b", "m.c", "f", 5, 20, 64}),
                   SITES({"b", "m.c", "f", 45, 60, 64}), "a- b~b");
}

TEST(a_renamed_function_is_followed_but_strangers_of_one_size_are_not_paired)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64}, {"b", "m.c", "g", 30, 31, 77}),
                   SITES({"a", "m.c", "renamed", 5, 10, 64}, {"c", "n.c", "h", 30, 31, 77}),
                   "+c a>a b-");
}

TEST(globals_go_by_name)
{
    assert_matches(SITES({"a", "m.c", NULL, 0, 1, 8}, {"b", "m.c", NULL, 0, 2, 8}),
                   SITES({"b", "m.c", NULL, 0, 1, 8}, {"c", "m.c", NULL, 0, 2, 8}), "+c a- b~b");
}

TEST(variables_are_followed_through_a_swap_and_within_one_line)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64, "u"}, {"b", "m.c", "f", 5, 11, 64, "v"},
                         {"c", "m.c", "f", 5, 12, 64, "x"}, {"d", "m.c", "f", 5, 12, 64, "y"}),
                   SITES({"b", "m.c", "f", 5, 10, 64, "v"}, {"a", "m.c", "f", 5, 11, 64, "u"},
                         {"d", "m.c", "f", 5, 12, 32, "y"}, {"c", "m.c", "f", 5, 12, 32, "x"}),
                   "a~a b~b c=c d=d");
}

TEST(another_variable_is_another_array_unless_only_the_name_changed)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64, "u"}, {"b", "m.c", "f", 5, 11, 32, "v"}),
                   SITES({"a", "m.c", "f", 5, 10, 64, "w"}, {"c", "m.c", "f", 5, 14, 32, "x"}),
                   "+c a=a b-");
}

TEST(a_variable_is_followed_into_another_function)
{
    assert_matches(SITES({"a", "m.c", "f", 5, 10, 64, "u"}, {"b", "m.c", "f", 5, 11, 64, "v"}),
                   SITES({"b", "m.c", "g", 50, 51, 64, "v"}, {"a", "m.c", "g", 50, 52, 32, "u"}),
                   "a>a b>b");
}

TEST(a_site_in_a_wrapper_is_paired_with_the_caller_that_the_other_profile_names)
{
    assert_matches(SITES({"a", "util.c", "grab", 5, 7, 64}),
                   SITES({"a", "m.c", "f", 5, 10, 64, "u", {"grab"}}), "a>a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_that_slide_onto_each_others_lines_stay_apart),
        cmocka_unit_test(a_site_inserted_between_two_is_told_by_its_size),
        cmocka_unit_test(a_removed_site_of_equal_size_is_told_by_its_place_in_the_function),
        cmocka_unit_test(a_renamed_function_is_followed_but_strangers_of_one_size_are_not_paired),
        cmocka_unit_test(globals_go_by_name),
        cmocka_unit_test(variables_are_followed_through_a_swap_and_within_one_line),
        cmocka_unit_test(another_variable_is_another_array_unless_only_the_name_changed),
        cmocka_unit_test(a_variable_is_followed_into_another_function),
        cmocka_unit_test(
            a_site_in_a_wrapper_is_paired_with_the_caller_that_the_other_profile_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
