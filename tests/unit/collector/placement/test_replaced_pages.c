/* Which samples lose their node to a later first touch. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "collector/placement/replaced_pages.h"

enum { NODE = 1, PID = 7, START = 0x10000, BYTES = 0x2000 };

TEST(only_a_looked_up_sample_before_the_touch_and_within_it_loses_its_node)
{
    const uint64_t touch_ns = NS_PER_S, before_ns = touch_ns - 10 * NS_PER_MS;
    const Touch touch = {.time_ns = touch_ns, .pid = PID, .address = START, .bytes = BYTES};
    Sample samples[] = {
        {.time_ns = before_ns, .pid = PID, .address = START + BYTES - 1},
        {.time_ns = before_ns, .pid = PID, .address = START},
        {.time_ns = before_ns, .pid = PID, .address = START + BYTES},
        {.time_ns = before_ns, .pid = PID, .address = START - 1},
        {.time_ns = before_ns, .pid = PID + 1, .address = START},
        {.time_ns = before_ns, .pid = PID, .address = START, .physical_address = 1},
        {.time_ns = touch_ns - 1000, .pid = PID, .address = START},
        {.time_ns = touch_ns + 1, .pid = PID, .address = START},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        samples[i].node = NODE;
    replaced_pages_unplace(samples, G_N_ELEMENTS(samples), &touch, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        assert_int_equal(samples[i].node, i < 2 ? NODE_UNKNOWN : NODE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_looked_up_sample_before_the_touch_and_within_it_loses_its_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
