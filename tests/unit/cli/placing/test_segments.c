/* `apply` finds who uses which addresses, in made-up accesses. All pages begin on node 0. */
#include "cli/placing/apply/goals.h"
#include "tests/support/unit.h"

#define MIB (UINT64_C(1) << 20)
enum { ALL_NODES = -1, ALL_NODES_SPREAD = -2, ACCESSES_A_MIB = 16, NODES = 4 };

typedef struct {
    uint64_t start_mib;
    uint64_t end_mib;
    int user;
} Use;

/* One access in fifty strays from a random node. */
static GArray *goals_of(const Use *uses, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) accesses = g_array_new(FALSE, FALSE, sizeof(SeenAccess));
    for (const Use *use = uses; use < uses + count; use++) {
        for (uint64_t at = use->start_mib * MIB; at < use->end_mib * MIB;
             at += MIB / ACCESSES_A_MIB) {
            bool is_anyone = use->user < 0 || g_rand_int_range(random, 0, 50) == 0;
            SeenAccess access = {at};
            access.cpu_node = is_anyone ? g_rand_int_range(random, 0, NODES) : use->user;
            access.page_node = use->user == ALL_NODES_SPREAD ? at / MIB % NODES : 0;
            access.is_remote = access.cpu_node != access.page_node;
            g_array_append_val(accesses, access);
        }
    }
    GArray *goals = g_array_new(FALSE, FALSE, sizeof(Goal));
    goals_from_accesses((SeenAccess *)accesses->data, accesses->len, 0, 4096 * MIB, goals);
    return goals;
}

static void assert_goal(const GArray *goals, guint index, Use use)
{
    const Goal *goal = &g_array_index(goals, Goal, index);
    assert_in_range(goal->start, use.start_mib * MIB - MIB, use.start_mib * MIB + MIB);
    assert_in_range(goal->end, use.end_mib * MIB - MIB, use.end_mib * MIB + MIB);
    assert_int_equal(goal->nodes.count, use.user == ALL_NODES ? NODES : 1);
    assert_true(use.user == ALL_NODES || goal->nodes.at[0].node == (uint32_t)use.user);
}

TEST(uneven_parts_go_to_their_users_and_a_shared_one_is_interleaved)
{
    const Use uses[] = {{8, 20, 0}, {20, 23, 1}, {23, 90, 2}, {90, 130, ALL_NODES}, {130, 140, 3}};
    g_autoptr(GArray) goals = goals_of(uses, G_N_ELEMENTS(uses));
    assert_int_equal(goals->len, 4);
    for (guint i = 0; i < goals->len; i++)
        assert_goal(goals, i, uses[i + 1]);
}

TEST(memory_that_nobody_uses_stays)
{
    const Use uses[] = {{100, 120, 1}, {2000, 2020, 1}};
    g_autoptr(GArray) goals = goals_of(uses, G_N_ELEMENTS(uses));
    assert_int_equal(goals->len, 2);
    assert_goal(goals, 0, uses[0]);
    assert_goal(goals, 1, uses[1]);
}

TEST(shared_memory_that_is_spread_already_stays)
{
    g_autoptr(GArray) goals = goals_of(&(Use){0, 1000, ALL_NODES_SPREAD}, 1);
    assert_int_equal(goals->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_parts_go_to_their_users_and_a_shared_one_is_interleaved),
        cmocka_unit_test(memory_that_nobody_uses_stays),
        cmocka_unit_test(shared_memory_that_is_spread_already_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
