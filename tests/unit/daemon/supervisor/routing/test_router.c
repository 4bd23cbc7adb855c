/* Made-up records about real processes, and what of them comes out of a feed. */
#include <sys/socket.h>

#include "base/clock.h"
#include "daemon/supervisor/routing/router.h"
#include "tests/support/unit.h"
#include "tests/unit/daemon/access/sleeper.h"

#define SAMPLER 1
#define GONE_PID 4999999 /* above the highest that a kernel gives */

typedef struct {
    Route route;
    int worker_end;
    GString *tags; /* one letter for each record that has arrived */
    FeedLoss loss;
} Recipient;

typedef struct {
    Ledger *ledger;
    Router *router;
    Recipient first;
    Recipient second;
    pid_t target;
    pid_t other;
} Scene;

static bool watch(void *context G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED,
                  GError **error G_GNUC_UNUSED)
{
    return true;
}

static void add_recipient(Scene *scene, Recipient *recipient)
{
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    Account *account = ledger_open_account(scene->ledger, 1, NULL);
    *recipient = (Recipient){.route = {.peer = sleeper_owner(),
                                       .account = account,
                                       .feed = feed_new(pair[0], account, 1 << 20),
                                       .sampler = SAMPLER,
                                       .keep_share = 1},
                             .worker_end = pair[1],
                             .tags = g_string_new(NULL)};
    router_add(scene->router, &recipient->route);
}

static void scene_open(Scene *scene, bool has_probes, ProcessOrigin origin)
{
    Settings settings = settings_for_service();
    settings.max_processes_per_user = 3;
    scene->ledger = ledger_new(&settings);
    scene->router = router_new(has_probes ? &(Watcher){.watch = watch} : NULL, NULL);
    scene->target = sleeper_start(SLEEPER_PLAIN);
    scene->other = sleeper_start(SLEEPER_PLAIN);
    add_recipient(scene, &scene->first);
    add_recipient(scene, &scene->second);
    require(router_follow(scene->router, &scene->first.route, scene->target, origin, NULL));
}

static void scene_close(Scene *scene)
{
    Recipient *recipients[] = {&scene->first, &scene->second};
    for (size_t i = 0; i < G_N_ELEMENTS(recipients); i++) {
        router_remove(scene->router, &recipients[i]->route);
        feed_free(recipients[i]->route.feed);
        close(recipients[i]->worker_end);
        g_string_free(recipients[i]->tags, true);
    }
    assert_true(account_allows(scene->first.route.account, RESOURCE_PROCESSES, 3, NULL));
    router_free(scene->router);
    ledger_free(scene->ledger);
    if (scene->target)
        sleeper_end(scene->target);
    sleeper_end(scene->other);
}

static void end_target(Scene *scene)
{
    sleeper_end(scene->target);
    scene->target = 0;
}

/* Begins a round, and returns a time that has ten valid ones after it. */
static uint64_t begin(Scene *scene)
{
    uint64_t time_ns = clock_now_ns();
    usleep(10);
    router_begin_round(scene->router);
    return time_ns;
}

static void take(Scene *scene, uint32_t source, RawRecord record, char tag)
{
    const uint64_t payload[8] = {(uint64_t)tag};
    record.tid = record.pid;
    record.bytes = payload;
    record.size = sizeof payload;
    router_take(scene->router, source, &record);
}

static void record(Scene *scene, RawKind kind, pid_t pid, uint64_t time_ns, char tag)
{
    take(scene, SAMPLER, (RawRecord){.kind = kind, .pid = pid, .time_ns = time_ns}, tag);
}

static void start(Scene *scene, pid_t parent, pid_t pid, uint64_t time_ns, char tag)
{
    take(scene, SAMPLER,
         (RawRecord){.kind = RAW_TASK_START, .pid = pid, .parent_pid = parent, .time_ns = time_ns},
         tag);
}

static void exec_as(Scene *scene, pid_t pid, uint64_t time_ns, uid_t euid)
{
    Peer owner = sleeper_owner();
    SavedCredentials credentials = {owner.uid,
                                    euid,
                                    euid,
                                    owner.gid,
                                    owner.gid,
                                    owner.gid,
                                    .user_namespace = access_user_namespace(getpid()),
                                    .dumpable = euid == owner.uid};
    record(scene, RAW_EXEC, pid, time_ns, 'X');
    router_take_credentials(scene->router, pid, time_ns + 1, &credentials);
}

static const char *received(Recipient *recipient)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    feed_mark(recipient->route.feed, clock_now_ns(), true);
    uint8_t buffer[65536];
    for (ssize_t got; (got = recv(recipient->worker_end, buffer, sizeof buffer, MSG_DONTWAIT)) > 0;
         feed_flush(recipient->route.feed))
        g_byte_array_append(bytes, buffer, (guint)got);

    g_string_truncate(recipient->tags, 0);
    for (size_t at = 0; at < bytes->len;) {
        const FeedEntry *entry = (const FeedEntry *)(bytes->data + at);
        if (entry->kind == FEED_SAMPLER_RECORD || entry->kind == FEED_PROBE_RECORD)
            g_string_append_c(recipient->tags, *(const char *)(entry + 1));
        if (entry->kind == FEED_LOSS)
            recipient->loss = *(const FeedLoss *)(entry + 1);
        at += feed_entry_bytes(entry->size);
    }
    return recipient->tags->str;
}

static const char *deliver(Scene *scene)
{
    router_deliver(scene->router);
    return received(&scene->first);
}

TEST(each_recording_gets_its_own_processes_from_its_own_sampler)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    require(router_follow(scene.router, &scene.second.route, scene.other, PROCESS_EXISTED, NULL));
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, scene.target, now, 'a');
    record(&scene, RAW_SAMPLE, scene.target, 1, 'o');
    record(&scene, RAW_SAMPLE, scene.other, now, 'b');
    record(&scene, RAW_SAMPLE, 1, now, 'c');
    record(&scene, RAW_BROADCAST, 0, now, 'L');
    take(&scene, SAMPLER + 1, (RawRecord){RAW_SAMPLE, scene.target, .time_ns = now}, 'd');
    take(&scene, SOURCE_PROBES, (RawRecord){RAW_EVENT, scene.target, .time_ns = now}, 'p');
    assert_string_equal(deliver(&scene), "aLp");
    assert_string_equal(received(&scene.second), "bL");
    scene_close(&scene);
}

TEST(descendants_are_followed_though_their_samples_come_before_their_starts)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, GONE_PID, now + 3, 'g');
    record(&scene, RAW_SAMPLE, GONE_PID, now, 'o');
    start(&scene, scene.other, GONE_PID, now + 2, 'G');
    start(&scene, scene.target, scene.other, now + 1, 'C');
    assert_string_equal(deliver(&scene), "CGg");
    scene_close(&scene);
}

TEST(a_sample_waits_for_a_start_that_missed_its_round)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    begin(&scene);
    uint64_t during_drain = clock_now_ns();
    record(&scene, RAW_SAMPLE, scene.other, during_drain + 1, 'c');
    assert_string_equal(deliver(&scene), "");
    begin(&scene);
    start(&scene, scene.target, scene.other, during_drain, 'C');
    assert_string_equal(deliver(&scene), "Cc");
    scene_close(&scene);
}

TEST(a_command_yields_nothing_before_its_exec)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_COMMAND);
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, scene.target, now + 5, 'a');
    record(&scene, RAW_SAMPLE, scene.target, now, 'o');
    exec_as(&scene, scene.target, now + 1, sleeper_owner().uid);
    assert_string_equal(deliver(&scene), "Xa");
    scene_close(&scene);
}

TEST(the_last_records_of_a_process_arrive_and_a_reused_pid_is_not_followed)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    pid_t pid = scene.target;
    end_target(&scene);
    record(&scene, RAW_SAMPLE, pid, begin(&scene), 'a');
    assert_string_equal(deliver(&scene), "a");
    assert_int_equal(scene.first.route.process_count, 0);
    record(&scene, RAW_SAMPLE, pid, begin(&scene), 'n');
    assert_string_equal(deliver(&scene), "");
    scene_close(&scene);
}

TEST(a_pid_reused_within_a_round_is_not_followed)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    pid_t pid = scene.target;
    end_target(&scene);
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, pid, now + 1, 'n');
    start(&scene, 1, pid, now, 'N');
    assert_string_equal(deliver(&scene), "");
    scene_close(&scene);
}

TEST(a_privileged_exec_ends_the_following_though_the_process_looks_harmless_again)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    scene.second.route.peer.trusted = true;
    require(router_follow(scene.router, &scene.second.route, scene.target, PROCESS_EXISTED, NULL));
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, scene.target, now + 2, 's');
    start(&scene, scene.target, GONE_PID, now + 3, 'C');
    exec_as(&scene, scene.target, now, 0);
    assert_string_equal(deliver(&scene), "");
    assert_int_equal(scene.first.route.process_count, 0);
    assert_string_equal(received(&scene.second), "XCs");
    scene_close(&scene);
}

TEST(becoming_undumpable_is_noticed_without_any_event)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    sleeper_make_undumpable(scene.target);
    record(&scene, RAW_SAMPLE, scene.target, begin(&scene), 's');
    assert_string_equal(deliver(&scene), "");
    assert_int_equal(scene.first.route.revoked_count, 1);
    scene_close(&scene);
}

TEST(what_cannot_be_verified_is_withheld_and_counted)
{
    for (int has_probes = 0; has_probes <= 1; has_probes++) {
        Scene scene;
        scene_open(&scene, has_probes, PROCESS_EXISTED);
        pid_t pid = scene.target;
        end_target(&scene);
        uint64_t now = begin(&scene);
        if (has_probes)
            take(&scene, SOURCE_PROBES, (RawRecord){.kind = RAW_BROADCAST}, 'L');
        else
            record(&scene, RAW_EXEC, pid, now, 'X');
        record(&scene, RAW_SAMPLE, pid, now + 1, 's');
        assert_string_equal(deliver(&scene), has_probes ? "L" : "");
        assert_int_equal(scene.first.loss.samples, 1);
        scene_close(&scene);
    }
}

TEST(processes_past_the_limit_are_counted)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    uint64_t now = begin(&scene);
    for (int i = 0; i < 5; i++)
        start(&scene, scene.target, GONE_PID + i, now + i, (char)('A' + i));
    assert_string_equal(deliver(&scene), "AB");
    assert_int_equal(scene.first.route.unfollowed_count, 3);
    /* A search of /proc comes upon one of them again, and upon another twice. */
    route_count_unfollowed(&scene.first.route, GONE_PID + 4, false);
    route_count_unfollowed(&scene.first.route, scene.other, false);
    route_count_unfollowed(&scene.first.route, scene.other, false);
    assert_int_equal(scene.first.route.unfollowed_count, 4);
    scene_close(&scene);
}

TEST(a_full_feed_counts_each_sample_and_still_takes_events)
{
    const size_t count = 200000;
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    uint64_t now = begin(&scene);
    for (size_t i = 0; i < count; i++)
        record(&scene, RAW_SAMPLE, scene.target, now, 's');
    record(&scene, RAW_EVENT, scene.target, now, 'E');
    const char *tags = deliver(&scene);
    assert_true(g_str_has_suffix(tags, "sE"));
    FeedLoss loss = scene.first.loss;
    assert_true(loss.samples > 0 && loss.thinned > 0);
    assert_int_equal(strlen(tags) - 1 + loss.samples + loss.thinned, count);
    scene_close(&scene);
}

TEST(thinning_keeps_the_share_and_spares_events)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    scene.first.route.keep_share = 0.1;
    uint64_t now = begin(&scene);
    for (int i = 0; i < 20000; i++)
        record(&scene, i < 100 ? RAW_EVENT : RAW_SAMPLE, scene.target, now, i < 100 ? 'E' : 's');
    const char *tags = deliver(&scene);
    assert_int_equal(strspn(tags, "E"), 100);
    assert_in_range(strlen(tags) - 100, 1700, 2300);
    assert_int_equal(scene.first.loss.samples, 0);
    scene_close(&scene);
}

TEST(with_probes_only_a_new_program_counts_as_a_change)
{
    Scene scene;
    scene_open(&scene, true, PROCESS_EXISTED);
    record(&scene, RAW_EVENT, scene.target, begin(&scene), 'E');
    assert_string_equal(deliver(&scene), "E");
    assert_true(router_unchanged_ns(scene.router) > 0);
    record(&scene, RAW_EXEC, scene.target, begin(&scene), 'X');
    deliver(&scene);
    assert_int_equal(router_unchanged_ns(scene.router), 0);
    scene_close(&scene);
}

TEST(without_probes_any_event_of_a_followed_process_counts_as_a_change)
{
    Scene scene;
    scene_open(&scene, false, PROCESS_EXISTED);
    uint64_t now = begin(&scene);
    record(&scene, RAW_SAMPLE, scene.target, now, 's');
    record(&scene, RAW_EVENT, scene.other, now, 'o');
    assert_string_equal(deliver(&scene), "s");
    assert_true(router_unchanged_ns(scene.router) > 0);
    record(&scene, RAW_EVENT, scene.target, begin(&scene), 'E');
    assert_string_equal(deliver(&scene), "E");
    assert_int_equal(router_unchanged_ns(scene.router), 0);
    scene_close(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_recording_gets_its_own_processes_from_its_own_sampler),
        cmocka_unit_test(descendants_are_followed_though_their_samples_come_before_their_starts),
        cmocka_unit_test(a_sample_waits_for_a_start_that_missed_its_round),
        cmocka_unit_test(a_command_yields_nothing_before_its_exec),
        cmocka_unit_test(the_last_records_of_a_process_arrive_and_a_reused_pid_is_not_followed),
        cmocka_unit_test(a_pid_reused_within_a_round_is_not_followed),
        cmocka_unit_test(
            a_privileged_exec_ends_the_following_though_the_process_looks_harmless_again),
        cmocka_unit_test(becoming_undumpable_is_noticed_without_any_event),
        cmocka_unit_test(what_cannot_be_verified_is_withheld_and_counted),
        cmocka_unit_test(processes_past_the_limit_are_counted),
        cmocka_unit_test(a_full_feed_counts_each_sample_and_still_takes_events),
        cmocka_unit_test(thinning_keeps_the_share_and_spares_events),
        cmocka_unit_test(with_probes_only_a_new_program_counts_as_a_change),
        cmocka_unit_test(without_probes_any_event_of_a_followed_process_counts_as_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
