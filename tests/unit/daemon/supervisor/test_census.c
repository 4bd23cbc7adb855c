/* The census only reads /proc, and these tests look at what it says of their own children. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "daemon/supervisor/census.h"
#include "tests/unit/daemon/access/sleeper.h"

typedef struct {
    Targets targets;
    Peer peer;
    CensusListener listener;
    pid_t watched;
    unsigned times_found;
} Client;

static void count_found(void *context, pid_t pid)
{
    Client *client = context;
    client->times_found += pid == client->watched;
}

static void join(Census *census, Client *client, Peer peer, pid_t watched, const char *cgroup)
{
    *client = (Client){.peer = peer, .watched = watched};
    client->targets.kind = cgroup ? NP__START__TARGET__CGROUP : NP__START__TARGET__OWN;
    client->targets.cgroup = (char *)cgroup;
    client->listener = (CensusListener){&client->targets, &client->peer, count_found, client};
    census_listen(census, &client->listener);
}

static void run_pass(Census *census, uint64_t *now_ns)
{
    *now_ns += 3600 * NS_PER_S;
    while (census_step(census, *now_ns))
        continue;
}

TEST(each_listener_hears_once_of_a_process_that_may_be_its_target)
{
    pid_t child = sleeper_start(SLEEPER_PLAIN);
    Peer stranger = sleeper_owner();
    stranger.uid++;
    g_autoptr(Census) census = census_new();
    Client owner, latecomer, other_user, other_cgroup;
    join(census, &owner, sleeper_owner(), child, NULL);
    join(census, &other_user, stranger, child, NULL);
    join(census, &other_cgroup, sleeper_owner(), child, "/no/such/cgroup");
    uint64_t now_ns = clock_now_ns();
    run_pass(census, &now_ns);
    join(census, &latecomer, sleeper_owner(), child, NULL);

    /* The census rests between passes. */
    assert_false(census_step(census, now_ns + NS_PER_S / 2));
    assert_int_equal(latecomer.times_found, 0);
    run_pass(census, &now_ns);
    sleeper_end(child);
    assert_int_equal(owner.times_found, 1);
    assert_int_equal(latecomer.times_found, 1);
    assert_int_equal(other_user.times_found + other_cgroup.times_found, 0);

    owner.watched = sleeper_start(SLEEPER_PLAIN);
    run_pass(census, &now_ns);
    sleeper_end(owner.watched);
    assert_int_equal(owner.times_found, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_listener_hears_once_of_a_process_that_may_be_its_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
