/* A large machine that samples twice as fast as the worker can follow. */
#include "tests/support/unit.h"

#include <math.h>

#include "analysis/analysis.h"
#include "tests/unit/daemon/large_machine.h"

enum { ROUNDS = 50, EACH_CPU = 4, OFFERED = ROUNDS * EACH_CPU * LARGE_CPUS };

static void check_shares(const char *name)
{
    g_autoptr(Analysis) analysis = analysis_new(NULL);
    LargeMachine *machine = large_machine_new(name, 2 << 20, analysis_sink(analysis));
    for (int round = 0; round < ROUNDS; round++)
        large_machine_run_round(machine, EACH_CPU, EACH_CPU * LARGE_CPUS / 2);
    large_machine_free(machine);

    g_autoptr(Model) model = analysis_model(analysis);
    assert_in_range(model->taken, OFFERED / 2, OFFERED * 9 / 10); /* the feed holds the rest */
    assert_int_equal(model->taken + model->thinned_samples + model->lost_samples, OFFERED);
    const double *total = model->total.value;
    double worst = fabs(total[COUNTER_REMOTE_COST] / total[COUNTER_COST] - 0.25);
    assert_int_equal(model->matrix.count, LARGE_NODES);
    for (size_t i = 0; i < model->matrix.count; i++)
        worst = MAX(worst, fabs(model->matrix.at[i].weight.cost / total[COUNTER_COST] - 0.125));
    print_message("%s: the worst share is off by %.2f points\n", name, 100 * worst);
    assert_true(worst < 0.02);
}

TEST(every_node_keeps_its_share_under_pebs)
{
    check_shares("sapphire-rapids");
}

TEST(every_node_keeps_its_share_under_ibs)
{
    check_shares("zen4-on-6.12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_keeps_its_share_under_pebs),
        cmocka_unit_test(every_node_keeps_its_share_under_ibs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
