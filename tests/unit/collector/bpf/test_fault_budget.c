/* When page faults count as a storm. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "collector/bpf/fault_budget.h"

TEST(a_steady_trickle_never_spends_the_budget)
{
    FaultBudget budget = {0};
    for (uint64_t second = 1; second < 1000; second++)
        assert_false(fault_budget_is_spent(&budget, EXACT_FAULTS_PER_S, second * NS_PER_S));
}

TEST(a_storm_spends_it_until_well_after_its_end)
{
    FaultBudget budget = {0};
    assert_false(fault_budget_is_spent(&budget, EXACT_FAULTS_AT_ONCE - 1, NS_PER_S));
    assert_true(fault_budget_is_spent(&budget, 100000000, 2 * NS_PER_S));
    assert_true(fault_budget_is_spent(&budget, 0, 7 * NS_PER_S));
    assert_false(fault_budget_is_spent(&budget, 0, 12 * NS_PER_S));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_trickle_never_spends_the_budget),
        cmocka_unit_test(a_storm_spends_it_until_well_after_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
