/* When events count as a storm. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "collector/bpf/rate_budget.h"

enum { PER_S = 4000, AT_ONCE = 1 << 16 };

TEST(a_steady_trickle_never_spends_the_budget)
{
    RateBudget budget = {PER_S, AT_ONCE};
    for (uint64_t second = 1; second < 1000; second++)
        assert_false(rate_budget_is_spent(&budget, PER_S, second * NS_PER_S));
}

TEST(a_storm_spends_it_until_well_after_its_end)
{
    RateBudget budget = {PER_S, AT_ONCE};
    assert_false(rate_budget_is_spent(&budget, AT_ONCE - 1, NS_PER_S));
    assert_true(rate_budget_is_spent(&budget, 100000000, 2 * NS_PER_S));
    assert_true(rate_budget_is_spent(&budget, 0, 7 * NS_PER_S));
    assert_false(rate_budget_is_spent(&budget, 0, 12 * NS_PER_S));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_trickle_never_spends_the_budget),
        cmocka_unit_test(a_storm_spends_it_until_well_after_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
