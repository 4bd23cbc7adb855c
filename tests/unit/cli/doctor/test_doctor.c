/* doctor's judgement of made-up settings, and of samplers that are right and wrong. */
#include "cli/doctor/grading.h"
#include "cli/doctor/settings.h"
#include "cli/doctor/share_grading.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/placement/fake_tree.h"

static const Check *find(const GPtrArray *checks, const char *name)
{
    for (size_t i = 0; i < checks->len; i++) {
        if (g_str_equal(((Check *)checks->pdata[i])->name, name))
            return checks->pdata[i];
    }
    return NULL;
}

static void assert_check(const GPtrArray *checks, const char *name, CheckStatus status,
                         const char *detail, const char *fix)
{
    const Check *check = find(checks, name);
    require(check);
    assert_int_equal(check->status, status);
    assert_non_null(strstr(check->detail, detail));
    assert_true(fix ? check->fix && strstr(check->fix, fix) : !check->fix);
}

TEST(each_unhelpful_setting_comes_with_its_fix)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    fake_tree_add(tree, "proc/sys/kernel/perf_event_paranoid", "3\n");
    fake_tree_add(tree, "proc/sys/kernel/perf_event_max_sample_rate", "750\n");
    fake_tree_add(tree, "proc/sys/kernel/numa_balancing", "1\n");
    fake_tree_add(tree, "sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never\n");
    fake_tree_add(tree, "sys/devices/system/cpu/cpufreq/policy0/scaling_governor", "performance\n");
    fake_tree_add(tree, "sys/devices/system/cpu/cpufreq/policy1/scaling_governor", "powersave\n");
    fake_tree_add(tree, "sys/devices/system/node/node8/hugepages/hugepages-2048kB/nr_hugepages",
                  "5");
    fake_tree_add(tree, "sys/devices/system/node/node8/hugepages/hugepages-2048kB/free_hugepages",
                  "0");
    g_autoptr(GPtrArray) checks = checks_new();
    settings_check(&(Circumstances){fake_tree_root(tree), .node_count = 2}, checks);
    assert_check(checks, "rights", CHECK_PROBLEM, "is 3", "perf_event_paranoid=2");
    assert_check(checks, "sample-rate", CHECK_NOTE, "750 Hz", "sysctl");
    assert_check(checks, "btf", CHECK_PROBLEM, "missing", "CONFIG_DEBUG_INFO_BTF");
    assert_check(checks, "thp", CHECK_NOTE, "always", "echo madvise");
    assert_check(checks, "hugetlb", CHECK_NOTE, "node 8 has 5 pages of 2 MiB", "nr_hugepages");
    assert_check(checks, "numa-balancing", CHECK_NOTE, "on", "numa_balancing=0");
    assert_check(checks, "governor", CHECK_NOTE, "powersave", "cpupower");
}

TEST(a_machine_in_good_order_has_nothing_to_fix)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    fake_tree_add(tree, "proc/sys/kernel/perf_event_paranoid", "3\n");
    fake_tree_add(tree, "sys/kernel/btf/vmlinux", "");
    fake_tree_add(tree, "sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    g_autoptr(GPtrArray) checks = checks_new();
    settings_check(&(Circumstances){fake_tree_root(tree), .has_service = true, .node_count = 2},
                   checks);
    assert_int_equal(checks_count(checks, CHECK_OK), checks->len);
    assert_check(checks, "thp", CHECK_OK, "madvise", NULL);
}

/* Grades a perfect PEBS, but for one field of its loads, which is changed by `error`. */
static GPtrArray *grade_with(size_t offset, uint8_t error, size_t count)
{
    static const WorkloadTruth truth = {
        .cpu = 3,
        .code_begin = 0x1000,
        .code_end = 0x1100,
        .array_count = 2,
        .arrays = {{1 << 28, 1, OPERATION_LOAD, 1, {{100, 200}}},
                   {2 << 28, 0, OPERATION_STORE, 1, {{300, 400}}}},
    };
    Np__SampledEvent event = {.loads = true, .stores = true, .load_latency = true};
    Np__Sampling sampling = {.sampler = NP__SAMPLING__SAMPLER__PEBS,
                             .n_events = 1,
                             .events = (Np__SampledEvent *[]){&event}};
    Sample samples[60];
    for (size_t i = 0; i < count; i += 3) {
        samples[i] = (Sample){150,
                              0x1010,
                              1 << 28,
                              .cpu = 3,
                              .node = 1,
                              .latency_cycles = 300,
                              .operation = OPERATION_LOAD,
                              .level = LEVEL_MEMORY};
        ((uint8_t *)&samples[i])[offset] ^= error;
        samples[i + 1] = (Sample){350, 0x1010, 2 << 28, .cpu = 3, .operation = OPERATION_STORE};
        samples[i + 2] = (Sample){250, .operation = OPERATION_LOAD}; /* between the spells */
    }
    GPtrArray *checks = checks_new();
    grade_samples("pebs", &sampling, &truth, samples, count, checks);
    return checks;
}

TEST(right_answers_pass_unless_they_are_too_few)
{
    g_autoptr(GPtrArray) enough = grade_with(0, 0, 60), few = grade_with(0, 0, 6);
    assert_int_equal(checks_count(enough, CHECK_OK), 7);
    assert_check(few, "pebs-loads", CHECK_PROBLEM, "too few", "report");
}

TEST(each_kind_of_wrong_answer_fails_its_check)
{
    static const struct {
        size_t offset;
        const char *name;
    } faults[] = {
        {offsetof(Sample, address) + 4, "pebs-loads"},
        {offsetof(Sample, operation), "pebs-loads"},
        {offsetof(Sample, node), "pebs-node"},
        {offsetof(Sample, ip) + 1, "pebs-instruction"},
        {offsetof(Sample, cpu), "pebs-cpu"},
        {offsetof(Sample, level), "pebs-level"},
        {offsetof(Sample, latency_cycles) + 2, "pebs-latency"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GPtrArray) checks = grade_with(faults[i].offset, 3, 60);
        assert_check(checks, faults[i].name, CHECK_PROBLEM, " of ", "report");
        assert_check(checks, "pebs-stores", CHECK_OK, "20 of 20", NULL);
    }
}

typedef enum { NO_BIAS, EVEN_PERIODS, OVERWEIGHT_STORES, UPDATES_AS_LOADS, NO_HANDOVERS } Bias;

/* A PEBS whose samples are each right. It takes as many from each array, whatever its use. */
static GPtrArray *grade_shares_with(Bias bias)
{
    enum { EACH = 200, PERIOD = 100, ALL = EACH * PERIOD, LINE = 5 << 28 };
    static const WorkloadTruth truth = {
        .array_count = 2,
        .arrays = {{1 << 28, 0, OPERATION_LOAD, 1, {{1, 9}}, ALL},
                   {2 << 28, 0, OPERATION_STORE, 1, {{1, 9}}, ALL}},
        .heavy = {3 << 28, 0, OPERATION_LOAD, 1, {{1, 9}}, 4 * ALL},
        .light = {4 << 28, 0, OPERATION_LOAD, 1, {{1, 9}}, ALL},
        .line = {LINE, {1, 2}, true},
    };
    Np__SampledEvent loads = NP__SAMPLED_EVENT__INIT, stores = NP__SAMPLED_EVENT__INIT;
    loads.loads = loads.load_latency = stores.stores = true;
    Np__Sampling sampling = NP__SAMPLING__INIT;
    sampling.sampler = NP__SAMPLING__SAMPLER__PEBS;
    sampling.n_events = 2;
    sampling.events = (Np__SampledEvent *[]){&loads, &stores};
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(Sample));
    for (uint32_t i = 0; i < 5 * EACH; i++) {
        uint64_t address = (uint64_t)(i / EACH + 1) << 28;
        bool is_store = address == truth.arrays[1].address ||
                        (address == LINE && i % 4 < 2 && bias != UPDATES_AS_LOADS);
        Sample sample = {5,
                         .address = address,
                         .period = PERIOD,
                         .tid = 1 + i % 2,
                         .latency_cycles = is_store ? 0 : 300,
                         .operation = is_store ? OPERATION_STORE : OPERATION_LOAD,
                         .level = address == LINE && bias != NO_HANDOVERS ? LEVEL_OTHER_CACHE
                                                                          : LEVEL_MEMORY,
                         .event = is_store};
        sample.period *= address == truth.heavy.address && bias != EVEN_PERIODS ? 4 : 1;
        sample.period *= is_store && bias == OVERWEIGHT_STORES ? 10 : 1;
        g_array_append_val(samples, sample);
    }
    GPtrArray *checks = checks_new();
    grade_shares("pebs", &sampling, &truth, (Sample *)samples->data, samples->len, checks);
    return checks;
}

TEST(right_samples_that_add_up_wrongly_fail_a_check_of_the_shares)
{
    g_autoptr(GPtrArray) right = grade_shares_with(NO_BIAS);
    assert_int_equal(checks_count(right, CHECK_OK), 5);
    static const char *const failing[] = {[EVEN_PERIODS] = "pebs-shares",
                                          [OVERWEIGHT_STORES] = "pebs-store-cost",
                                          [UPDATES_AS_LOADS] = "pebs-updates",
                                          [NO_HANDOVERS] = "pebs-contention"};
    for (Bias bias = EVEN_PERIODS; bias <= NO_HANDOVERS; bias++) {
        g_autoptr(GPtrArray) checks = grade_shares_with(bias);
        assert_check(checks, failing[bias], CHECK_PROBLEM, "", "report");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_unhelpful_setting_comes_with_its_fix),
        cmocka_unit_test(a_machine_in_good_order_has_nothing_to_fix),
        cmocka_unit_test(right_answers_pass_unless_they_are_too_few),
        cmocka_unit_test(each_kind_of_wrong_answer_fails_its_check),
        cmocka_unit_test(right_samples_that_add_up_wrongly_fail_a_check_of_the_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
