#include "tests/support/unit.h"

#include "collector/placement/memory_areas.h"

TEST(counts_pages_by_node)
{
    uint64_t bytes[AREAS_MAX_NODES] = {0};
    AreaUsage usage;
    assert_true(area_parse_usage("7f00 prefer (many):0-1 file=/x\\040N1\\0759 huge dirty=3 N0=1 "
                                 "N255=2 kernelpagesize_kB=2048",
                                 &usage, bytes));
    assert_string_equal(usage.policy, "prefer (many):0-1");
    assert_int_equal(usage.hugetlb_shift, 21);
    assert_int_equal(usage.resident_bytes, 6 << 20);
    assert_int_equal(bytes[1], 0);
    assert_int_equal(bytes[255], 4 << 20);

    assert_true(area_parse_usage("8000 default", &usage, bytes));
    assert_int_equal(usage.resident_bytes, 0);
    assert_false(usage.hugetlb);
}

TEST(parses_every_policy)
{
    static const struct {
        const char *text;
        Np__Policy__Mode mode;
        size_t count;
        uint32_t nodes[4];
    } cases[] = {
        {"default", NP__POLICY__MODE__DEFAULT},
        {"local", NP__POLICY__MODE__LOCAL},
        {"prefer:3", NP__POLICY__MODE__PREFERRED, 1, {3}},
        {"prefer (many):0,8", NP__POLICY__MODE__PREFERRED_MANY, 2, {0, 8}},
        {"bind=static|balancing:0-2,5", NP__POLICY__MODE__BIND, 4, {0, 1, 2, 5}},
        {"interleave:0-1", NP__POLICY__MODE__INTERLEAVE, 2, {0, 1}},
        {"weighted interleave:2", NP__POLICY__MODE__WEIGHTED_INTERLEAVE, 1, {2}},
    };
    uint32_t nodes[AREAS_MAX_NODES];
    Np__Policy policy = NP__POLICY__INIT;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(area_parse_policy(cases[i].text, &policy, nodes));
        assert_int_equal(policy.mode, cases[i].mode);
        assert_int_equal(policy.n_nodes, cases[i].count);
        assert_memory_equal(nodes, cases[i].nodes, cases[i].count * sizeof *nodes);
    }
    assert_false(area_parse_policy("unknown", &policy, nodes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_pages_by_node),
        cmocka_unit_test(parses_every_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
