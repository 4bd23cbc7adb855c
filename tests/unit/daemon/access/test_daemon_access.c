#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"
#include "daemon/access/targets.h"
#include "tests/support/unit.h"
#include "tests/unit/daemon/access/sleeper.h"

static void expect(Peer peer, SleeperKind kind, const char *refusal)
{
    pid_t pid = sleeper_start(kind);
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    g_autoptr(GError) error = NULL;
    AccessDecision access = access_check(&peer, directory, &error);
    sleeper_end(pid);
    assert_int_equal(access, refusal ? ACCESS_DENIED : ACCESS_GRANTED);
    if (refusal)
        assert_error_says(error, refusal);
    assert_int_equal(access_check(&peer, directory, NULL), ACCESS_GONE);
}

TEST(only_the_owner_gets_a_process_and_only_while_it_is_dumpable)
{
    Peer owner = sleeper_owner();
    expect(owner, SLEEPER_PLAIN, NULL);
    expect(owner, SLEEPER_WITHOUT_FIRST_THREAD, NULL);
    expect(owner, SLEEPER_UNDUMPABLE, "not dumpable");
    expect((Peer){.uid = owner.uid + 1, .gid = owner.gid}, SLEEPER_PLAIN, "another user");
    expect((Peer){.uid = owner.uid, .gid = owner.gid + 1}, SLEEPER_PLAIN, "another group");
    expect((Peer){.uid = owner.uid + 1}, SLEEPER_WITHOUT_FIRST_THREAD, "another user");
}

TEST(each_saved_credential_counts)
{
    const Peer peer = {.uid = 5, .gid = 6};
    const uint32_t ours = access_user_namespace(getpid());
    const SavedCredentials plain = {5, 5, 5, 6, 6, 6, .user_namespace = ours, .dumpable = 1};
    assert_true(access_was_granted(&peer, &plain, ours));

    SavedCredentials then;
    __u32 *const fields[] = {&then.uid,  &then.euid, &then.suid,     &then.gid,
                             &then.egid, &then.sgid, &then.dumpable, &then.user_namespace};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        then = plain;
        ++*fields[i];
        assert_false(access_was_granted(&peer, &then, ours));
        assert_true(access_was_granted(&(Peer){.trusted = true}, &then, ours));
    }

    then = plain;
    then.permitted = UINT64_C(1) << 40;
    assert_false(access_was_granted(&peer, &then, ours));
    then.user_namespace = ours + 1;
    assert_true(access_was_granted(&peer, &then, ours + 1));
}

TEST(cgroups_match_by_whole_components_in_both_versions)
{
    const char *unified = "0::/system.slice/db.service/a:b\n";
    assert_true(targets_cgroup_matches(unified, ""));
    assert_true(targets_cgroup_matches(unified, "/system.slice/db.service"));
    assert_true(targets_cgroup_matches(unified, "/system.slice/db.service/a:b"));
    assert_false(targets_cgroup_matches(unified, "/system.slice/db"));

    const char *hybrid = "4:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/s\n0::/u\n";
    assert_true(targets_cgroup_matches(hybrid, "/cpu,cpuacct/slurm/job_7"));
    assert_true(targets_cgroup_matches(hybrid, "/systemd/s"));
    assert_true(targets_cgroup_matches(hybrid, "/unified/u"));
    assert_false(targets_cgroup_matches(hybrid, "/memory/slurm/job_7"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_owner_gets_a_process_and_only_while_it_is_dumpable),
        cmocka_unit_test(each_saved_credential_counts),
        cmocka_unit_test(cgroups_match_by_whole_components_in_both_versions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
