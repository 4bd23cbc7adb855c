/* What the samplers open on made-up machines, and how they step down. */
#include "base/clock.h"
#include "base/error.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/sampler/fake_machine.h"
#include "tests/unit/collector/sampler/harvest.h"

static const pid_t target = FAKE_TARGET;
static const SamplerScope of_target = {&target, 1};
static const SamplerScope of_machine = {0};
static const FakeAccess a_load = {FROM_LOCAL_DRAM, 0, FAKE_TARGET, 0x401000, 0x7f0000001000,
                                  .period = 1000};

static Sampler *open_on(FakeMachine *machine, SamplerRequest request, const SamplerScope *scope)
{
    g_autoptr(GError) error = NULL;
    Sampler *sampler = sampler_open_on(&machine->host, &request, scope, &error);
    assert_no_error(error);
    return sampler;
}

static void assert_refused(FakeMachine *machine, SamplerRequest request, ErrorCode code,
                           const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(sampler_open_on(&machine->host, &request, &of_target, &error));
    assert_error_says(error, part);
    assert_true(g_error_matches(error, NUMAPROF_ERROR, code));
}

static bool is_dummy(const FakeEvent *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Each distinct event once, in the notation of machines.ini. */
static void assert_opens(const FakeMachine *machine, const char *expected)
{
    g_autoptr(GString) opened = g_string_new(NULL);
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        const FakeEvent *event = machine->events->pdata[fd];
        if (!event || is_dummy(event))
            continue;
        const struct perf_event_attr *attr = &event->attr;
        g_autofree char *text =
            g_strdup_printf(" %s%u:%#llx:%llu:%llu:%u", event->group_fd < 0 ? "" : "+", attr->type,
                            attr->config, attr->config1, attr->config2, (unsigned)attr->precise_ip);
        if (!strstr(opened->str, text))
            g_string_append(opened, text);
    }
    assert_string_equal(opened->str + 1, expected);
}

static void check_attributes(const FakeMachine *machine)
{
    const char *fields = fake_machine_text(machine, "fields");
    bool whole_cpus = g_str_equal(fake_machine_text(machine, "scope"), "cpus");
    unsigned side_band[4] = {0};
    for (size_t fd = 0; fd < machine->events->len; fd++) {
        const FakeEvent *event = machine->events->pdata[fd];
        if (!event || is_dummy(event))
            continue;
        const struct perf_event_attr *attr = &event->attr;
        assert_int_equal(event->tid, whole_cpus ? -1 : FAKE_TARGET);
        assert_int_equal(attr->inherit, !whole_cpus);
        assert_int_equal(attr->enable_on_exec, !whole_cpus && event->group_fd < 0);
        assert_int_equal(attr->disabled, attr->enable_on_exec);
        assert_true(attr->use_clockid && attr->clockid == CLOCK_MONOTONIC);
        assert_int_equal(!(attr->sample_type & PERF_SAMPLE_PHYS_ADDR), !strstr(fields, "physical"));
        assert_int_equal(!(attr->sample_type & PERF_SAMPLE_DATA_PAGE_SIZE),
                         !strstr(fields, "page-size"));
        side_band[event->cpu] += attr->mmap2 && attr->mmap_data && attr->comm && attr->task;
    }
    for (size_t cpu = 0; cpu < G_N_ELEMENTS(side_band); cpu++)
        assert_int_equal(side_band[cpu], 1);
}

TEST(each_machine_opens_what_it_should)
{
    static const char *const sampler_names[] = {"auto", "timer", "pebs", "ibs"};
    g_auto(GStrv) names = fake_machine_names();
    assert_true(g_strv_length(names) >= 12);
    for (char **name = names; *name; name++) {
        print_message("# %s\n", *name);
        g_autoptr(FakeMachine) machine = fake_machine_new(*name);
        g_autoptr(Sampler) sampler =
            open_on(machine, (SamplerRequest){0}, &(SamplerScope){&target, 1, .from_exec = true});
        const Np__Sampling *sampling = sampler_describe(sampler);
        assert_string_equal(sampler_names[sampling->sampler],
                            fake_machine_text(machine, "sampler"));
        assert_non_null(strstr(sampling->reason, fake_machine_text(machine, "reason")));
        assert_opens(machine, fake_machine_text(machine, "opens"));
        check_attributes(machine);
        assert_int_equal(sampling->events[sampling->n_events - 1]->store_latency,
                         fake_machine_is(machine, "store_latency"));
    }
}

TEST(the_stand_in_refuses_what_linux_refuses)
{
    g_autoptr(FakeMachine) intel = fake_machine_new("sapphire-rapids");
    FakeEvent loads = {
        {.type = 4, .config = 0x1cd, .precise_ip = 2, .sample_type = PERF_SAMPLE_DATA_SRC},
        .group_fd = -1};
    assert_int_equal(fake_machine_refusal(intel, &loads), ENODATA);
    g_autoptr(FakeMachine) amd = fake_machine_new("zen3-on-6.1");
    FakeEvent ibs = {{.type = 11, .freq = 1}, .group_fd = -1, .tid = -1};
    assert_int_equal(fake_machine_refusal(amd, &ibs), 0);
    ibs.attr.exclude_kernel = 1;
    assert_int_equal(fake_machine_refusal(amd, &ibs), EINVAL);
}

TEST(libpfm_names_the_event_unless_the_kernel_disagrees)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("sapphire-rapids");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    const Np__Sampling *sampling = sampler_describe(sampler);
    assert_int_equal(sampling->n_events, 2);
    assert_string_equal(sampling->events[0]->name, "MEM_TRANS_RETIRED:LOAD_LATENCY");
    assert_string_equal(sampling->events[1]->name, "mem-stores");
    assert_true(sampling->events[0]->load_latency && sampling->events[1]->store_latency);
}

TEST(options_reach_the_attributes)
{
    static const struct {
        const char *machine;
        SamplerRequest request;
        const char *opens;
    } cases[] = {
        {"skylake", {.latency_threshold_cycles = 100}, "4:0x1cd:100:0:2 4:0x82d0:0:0:2"},
        {"skylake", {.event = "MEM_INST_RETIRED:ALL_LOADS"}, "4:0x81d0:0:0:2"},
        {"skylake", {.event = "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=64"}, "4:0x1cd:64:0:2"},
        {"granite-rapids", {.event = "r81d0"}, "4:0x81d0:0:0:2"},
        {"sapphire-rapids", {.event = "r1cd"}, "4:0x8203:0:0:2 +4:0x1cd:30:0:2"},
        {"alder-lake", {.event = "mem-stores"}, "4:0x2cd:0:0:2 10:0x6d0:0:0:2"},
        {"knights-landing", {.event = "MEM_UOPS_RETIRED:L2_HIT_LOADS"}, "4:0x204:0:0:2"},
        {"zen4-on-6.12", {.l3_misses_only = true}, "7:0x90000:0:0:0"},
        {"zen5-as-a-user", {.latency_threshold_cycles = 256}, "7:0x80000:256:1:0"},
        {"no-pmu", {.page_faults = true}, "1:0:0:0:0 1:0x5:0:0:0 1:0x2:0:0:0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(FakeMachine) machine = fake_machine_new(cases[i].machine);
        g_autoptr(Sampler) sampler = open_on(machine, cases[i].request, &of_target);
        assert_non_null(sampler);
        assert_opens(machine, cases[i].opens);
    }
}

TEST(a_refusal_names_the_cause)
{
    const Np__Sampling__Sampler pebs = NP__SAMPLING__SAMPLER__PEBS,
                                ibs = NP__SAMPLING__SAMPLER__IBS;
    const struct {
        const char *machine;
        SamplerRequest request;
        ErrorCode code;
        const char *part;
    } cases[] = {
        {"no-pmu", {pebs}, ERROR_UNSUPPORTED, "--sampler timer"},
        {"no-pmu", {.latency_threshold_cycles = 50}, ERROR_UNSUPPORTED, "no hardware counters"},
        {"no-pmu", {NP__SAMPLING__SAMPLER__TIMER, .event = "r1cd"}, ERROR_USAGE, "timer"},
        {"no-pmu", {.frequency_hz = 100001}, ERROR_LIMIT, "100000"},
        {"no-pmu", {99}, ERROR_UNSUPPORTED, "99"},
        {"skylake", {ibs}, ERROR_UNSUPPORTED, "only AMD"},
        {"skylake", {.event = "NO_SUCH_EVENT"}, ERROR_NOT_FOUND, "NO_SUCH_EVENT"},
        {"skylake", {.event = "../type"}, ERROR_USAGE, "one name"},
        {"skylake", {.latency_threshold_cycles = 70000}, ERROR_USAGE, "65535"},
        {"skylake", {.l3_misses_only = true}, ERROR_USAGE, "--ldlat"},
        {"knights-landing", {.latency_threshold_cycles = 50}, ERROR_USAGE, "no latency threshold"},
        {"guest-that-gives-no-samples", {pebs}, ERROR_UNSUPPORTED, "no samples"},
        {"zen4-on-6.12", {pebs}, ERROR_UNSUPPORTED, "AMD"},
        {"zen4-on-6.12", {.latency_threshold_cycles = 256}, ERROR_USAGE, "Zen 5"},
        {"zen5-as-a-user", {.latency_threshold_cycles = 30}, ERROR_USAGE, "128 to 2048"},
        {"zen3-on-6.1", {.l3_misses_only = true}, ERROR_USAGE, "Zen 4"},
        {"zen4-as-a-user", {ibs}, ERROR_PERMISSION, "sysctl kernel.perf_event_paranoid=1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(FakeMachine) machine = fake_machine_new(cases[i].machine);
        assert_refused(machine, cases[i].request, cases[i].code, cases[i].part);
    }
}

TEST(missing_rights_name_the_setting_that_is_needed)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("zen3-on-6.1");
    fake_machine_set(machine, "root", "false");
    fake_machine_set(machine, "paranoid", "3");
    assert_refused(machine, (SamplerRequest){0}, ERROR_PERMISSION, "is 3, and 2 or less");
    fake_machine_set(machine, "paranoid", "1");
    assert_refused(machine, (SamplerRequest){NP__SAMPLING__SAMPLER__IBS}, ERROR_PERMISSION,
                   "is 1, and 0 or less");
}

TEST(a_lowered_rate_limit_lowers_the_default_but_not_a_request)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("skylake");
    fake_machine_set(machine, "most_rate", "750");
    assert_refused(machine, (SamplerRequest){.frequency_hz = 1000}, ERROR_LIMIT, "-F 750");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    assert_int_equal(sampler_describe(sampler)->sampler, NP__SAMPLING__SAMPLER__PEBS);
    assert_int_equal(sampler_describe(sampler)->frequency_hz, 750);
}

TEST(refused_stores_leave_the_loads_and_say_so)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("skylake");
    fake_machine_set(machine, "refuses", "0x82d0");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    assert_opens(machine, "4:0x1cd:30:0:2");
    assert_non_null(
        strstr(sampler_describe(sampler)->reason, "refused MEM_INST_RETIRED:ALL_STORES"));
}

static FakeMachine *large_machine(const char *threads)
{
    FakeMachine *machine = fake_machine_new("sapphire-rapids");
    fake_machine_set(machine, "cpus", "512");
    fake_machine_set(machine, "lock_kb", "8192");
    fake_machine_set(machine, "threads", threads);
    return machine;
}

TEST(rings_of_512_cpus_shrink_to_the_lock_limit)
{
    g_autoptr(FakeMachine) machine = large_machine("2");
    fake_machine_set(machine, "root", "false");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    assert_false(sampler_watches_whole_cpus(sampler));
    assert_int_equal(machine->open_count, 512 * (1 + 2 * 3) + 2);
    assert_int_equal(machine->locked_bytes, 512 * (4096 + 8192));

    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    FakeAccess access = a_load;
    access.cpu = 511;
    fake_machine_access(machine, &access);
    harvest_drain(harvest, sampler);
    assert_int_equal(harvest_sample(harvest, 0)->cpu, 511);
    assert_refused(machine, (SamplerRequest){0}, ERROR_LIMIT, "ulimit -l");
}

TEST(too_many_descriptors_turn_to_whole_cpus_or_fail_with_the_count)
{
    g_autoptr(FakeMachine) machine = large_machine("2000");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    assert_true(sampler_watches_whole_cpus(sampler));
    assert_int_equal(machine->open_count, 512 * (1 + 3));
    g_clear_pointer(&sampler, sampler_free);

    fake_machine_set(machine, "root", "false");
    assert_refused(machine, (SamplerRequest){0}, ERROR_LIMIT, "1026512 file descriptors");
}

TEST(a_missing_process_is_named)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("skylake");
    fake_machine_set(machine, "threads", "0");
    assert_refused(machine, (SamplerRequest){0}, ERROR_NOT_FOUND, "no process 1000");
}

static bool is_sampled_soon(FakeMachine *machine, Sampler *sampler, Harvest *harvest, int cpu)
{
    FakeAccess access = a_load;
    access.cpu = cpu;
    for (int round = 0; round < 300 && !fake_machine_access(machine, &access); round++) {
        g_usleep(10000);
        harvest_drain(harvest, sampler);
    }
    g_array_set_size(harvest->samples, 0);
    harvest_drain(harvest, sampler);
    return harvest->samples->len == 1 && harvest_sample(harvest, 0)->cpu == cpu;
}

TEST(cpus_that_come_online_are_sampled)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("skylake");
    fake_machine_set(machine, "online", "0,2-3");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_machine);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    assert_int_equal(machine->open_count, 4 + 3 * 2);
    fake_machine_set(machine, "online", "0-3");
    assert_true(is_sampled_soon(machine, sampler, harvest, 1));
    fake_machine_cycle_cpu(machine, 2);
    assert_true(is_sampled_soon(machine, sampler, harvest, 2));
    assert_int_equal(machine->open_count, 4 + 4 * 2);
}

static uint64_t period_after_running(const char *name, const SamplerScope *scope)
{
    g_autoptr(FakeMachine) machine = fake_machine_new(name);
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, scope);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    fake_machine_run(machine, 0, 30 * NS_PER_MS);
    fake_machine_run(machine, 3, 70 * NS_PER_MS);
    fake_machine_access(machine, &a_load);
    harvest_drain(harvest, sampler);
    return harvest_sample(harvest, 0)->period;
}

TEST(periods_are_scaled_for_multiplexing_but_not_for_time_on_other_cpus)
{
    assert_int_equal(period_after_running("ivy-bridge", &of_target), 2000);
    assert_in_range(period_after_running("ivy-bridge", &of_machine), 1999, 2000);
    assert_int_equal(period_after_running("skylake", &of_target), 1000);
    assert_int_equal(period_after_running("alder-lake", &of_target), 1000);
}

TEST(a_new_rate_reaches_the_events_and_the_periods)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("no-pmu");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_machine);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    fake_machine_access(machine, &a_load);
    assert_true(sampler_set_frequency(sampler, 4000, NULL));
    machine->now_ns = clock_now_ns();
    fake_machine_access(machine, &a_load);
    const FakeEvent *last = machine->events->pdata[machine->events->len - 1];
    assert_int_equal(last->attr.sample_period, 250000);
    harvest_drain(harvest, sampler);
    assert_int_equal(harvest_sample(harvest, 0)->period, 1000000);
    assert_int_equal(harvest_sample(harvest, 1)->period, 250000);
}

TEST(a_loss_counts_once_even_before_the_kernel_announces_it)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("skylake");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    for (size_t made = 0; made < 4000;) {
        for (int i = 0; i < 2000; i++)
            made += fake_machine_access(machine, &a_load);
        harvest_drain(harvest, sampler);
        assert_true(harvest->samples->len < made);
        assert_int_equal(harvest->samples->len + harvest_losses(harvest, NP__LOSS__WHAT__SAMPLES),
                         made);
    }
}

TEST(a_check_says_what_a_sampler_gives_or_why_not)
{
    g_autoptr(FakeMachine) machine = fake_machine_new("zen3-on-6.1");
    g_autofree char *detail = NULL, *cause = NULL;
    assert_true(sampler_check(&machine->host, NP__SAMPLING__SAMPLER__IBS, &detail));
    assert_string_equal(detail,
                        "ibs_op with latency; physical addresses; page sizes; on whole CPUs only");
    assert_false(sampler_check(&machine->host, NP__SAMPLING__SAMPLER__PEBS, &cause));
    assert_non_null(strstr(cause, "AMD"));
}

TEST(the_default_rate_falls_on_a_large_machine)
{
    g_autoptr(FakeMachine) machine = large_machine("1");
    g_autoptr(Sampler) usual = open_on(machine, (SamplerRequest){0}, &of_machine);
    assert_int_equal(sampler_describe(usual)->frequency_hz, 2000 * 128 / 512);
    g_clear_pointer(&usual, sampler_free);
    g_autoptr(Sampler) chosen =
        open_on(machine, (SamplerRequest){.frequency_hz = 2000}, &of_machine);
    assert_int_equal(sampler_describe(chosen)->frequency_hz, 2000);
}

TEST(a_trial_passes_while_whole_cpus_are_sampled)
{
    const char *names[] = {"zen5-as-a-user", "skylake"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(FakeMachine) machine = fake_machine_new(names[i]);
        fake_machine_set(machine, "root", "true");
        fake_machine_set(machine, "lock_kb", "65536");
        g_autoptr(Sampler) tuned =
            open_on(machine, (SamplerRequest){.latency_threshold_cycles = 256}, &of_machine);
        g_autoptr(Sampler) usual = open_on(machine, (SamplerRequest){0}, &of_machine);
        Np__Sampling__Sampler kind = sampler_describe(tuned)->sampler;
        assert_int_equal(sampler_describe(usual)->sampler, kind);
        g_autofree char *detail = NULL;
        assert_true(sampler_check(&machine->host, kind, &detail));
    }
}

TEST(ranks_open_rings_and_events_on_their_own_cpus_only)
{
    enum { RANKS = 192, RING_BYTES = 64 << 10 };
    g_autoptr(FakeMachine) machine = fake_machine_new("sapphire-rapids");
    fake_machine_set(machine, "cpus", "384");
    fake_machine_set(machine, "root", "false");
    fake_machine_set(machine, "lock_kb", "198144"); /* the kernel's allowance: 516 a CPU */
    g_autoptr(GPtrArray) samplers = g_ptr_array_new_with_free_func((GDestroyNotify)sampler_free);
    for (int rank = 0; rank < RANKS; rank++) {
        g_autofree char *list = g_strdup_printf("%d,%d", rank, rank + RANKS);
        IdSet cpus;
        require(id_set_parse(list, &cpus));
        Sampler *sampler =
            open_on(machine, (SamplerRequest){0}, &(SamplerScope){&target, 1, .cpus = &cpus});
        assert_int_equal(sampler_describe(sampler)->frequency_hz, 2000);
        g_ptr_array_add(samplers, sampler);
    }
    assert_int_equal(machine->open_count, RANKS * (2 * (1 + 3) + 1));
    assert_int_equal(machine->locked_bytes, 384 * (4096 + RING_BYTES));
}

TEST(threads_inherit_nothing_on_a_large_machine_where_whole_cpus_are_allowed)
{
    g_autoptr(FakeMachine) machine = large_machine("1");
    g_autoptr(Sampler) sampler = open_on(machine, (SamplerRequest){0}, &of_target);
    assert_true(sampler_watches_whole_cpus(sampler));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_machine_opens_what_it_should),
        cmocka_unit_test(the_stand_in_refuses_what_linux_refuses),
        cmocka_unit_test(libpfm_names_the_event_unless_the_kernel_disagrees),
        cmocka_unit_test(options_reach_the_attributes),
        cmocka_unit_test(a_refusal_names_the_cause),
        cmocka_unit_test(missing_rights_name_the_setting_that_is_needed),
        cmocka_unit_test(a_lowered_rate_limit_lowers_the_default_but_not_a_request),
        cmocka_unit_test(refused_stores_leave_the_loads_and_say_so),
        cmocka_unit_test(rings_of_512_cpus_shrink_to_the_lock_limit),
        cmocka_unit_test(too_many_descriptors_turn_to_whole_cpus_or_fail_with_the_count),
        cmocka_unit_test(a_missing_process_is_named),
        cmocka_unit_test(cpus_that_come_online_are_sampled),
        cmocka_unit_test(periods_are_scaled_for_multiplexing_but_not_for_time_on_other_cpus),
        cmocka_unit_test(a_new_rate_reaches_the_events_and_the_periods),
        cmocka_unit_test(a_loss_counts_once_even_before_the_kernel_announces_it),
        cmocka_unit_test(a_check_says_what_a_sampler_gives_or_why_not),
        cmocka_unit_test(the_default_rate_falls_on_a_large_machine),
        cmocka_unit_test(a_trial_passes_while_whole_cpus_are_sampled),
        cmocka_unit_test(ranks_open_rings_and_events_on_their_own_cpus_only),
        cmocka_unit_test(threads_inherit_nothing_on_a_large_machine_where_whole_cpus_are_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
