/* Each family's ring bytes, through the sampler, the decoder and the analysis, to a report. */
#include "analysis/analysis.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/sampler/fake_machine.h"
#include "tests/unit/collector/sampler/harvest.h"

enum { ROUNDS = 20, PERIOD = 1000, FLOOD = 400, ARRAY_BYTES = 1 << 20, CODE = 0x401000 };

/* An array's line, stack and location are all its index + 1. The thread runs on node 0. */
enum { LOCAL, REMOTE, CACHED, WRITTEN, FLOODED, ARRAY_COUNT };

static const struct {
    FakeSource source;
    uint16_t node;
    uint32_t latency_cycles;
    int each_round;
} arrays[ARRAY_COUNT] = {
    [LOCAL] = {FROM_LOCAL_DRAM, 0, 200, 2}, [REMOTE] = {FROM_REMOTE_DRAM, 1, 500, 2},
    [CACHED] = {FROM_L3, 1, 50, 4}, /* the most samples on a remote page, but no traffic */
    [WRITTEN] = {FAKE_STORE, 1, 20, 1},     [FLOODED] = {FROM_LOCAL_DRAM, 0, 60, 0},
};

static uint64_t address_of(size_t array)
{
    return UINT64_C(0x7f0000000000) + array * ARRAY_BYTES;
}

static bool make_access(FakeMachine *machine, size_t array, int cpu)
{
    FakeAccess access = {
        arrays[array].source,     cpu,      FAKE_TARGET, CODE,
        address_of(array) + 4096, 0x100000, PERIOD,      arrays[array].latency_cycles};
    return fake_machine_access(machine, &access);
}

static void add_machine(Sequencer *sequencer, const Np__Sampling *sampling)
{
    uint32_t cpu_ids[] = {0, 1, 2, 3, 4};
    Np__Node nodes[2], *node_list[2];
    Np__Cpu cpus[5], *cpu_list[5];
    for (uint32_t id = 0; id < 5; id++) {
        np__cpu__init(cpu_list[id] = &cpus[id]);
        cpus[id].id = cpus[id].core = (int32_t)id;
        cpus[id].node = cpus[id].socket = id == 4;
    }
    for (uint32_t id = 0; id < 2; id++) {
        np__node__init(node_list[id] = &nodes[id]);
        nodes[id].id = nodes[id].socket = (int32_t)id;
        nodes[id].local_cpus = &cpu_ids[4 * id];
        nodes[id].n_local_cpus = id ? 1 : 4;
    }
    Np__Topology topology = {PROTOBUF_C_MESSAGE_INIT(&np__topology__descriptor), 2, node_list, 5,
                             cpu_list};
    Np__Machine machine = NP__MACHINE__INIT;
    Np__Catalog catalog = NP__CATALOG__INIT;
    machine.topology = &topology;
    catalog.machine = &machine;
    catalog.sampling = (Np__Sampling *)sampling;
    sequencer_add_catalog(sequencer, &catalog);
}

static void add_array(Sequencer *sequencer, size_t array)
{
    uint32_t id = array + 1;
    Np__Location location = NP__LOCATION__INIT;
    Np__Frame frame = NP__FRAME__INIT;
    Np__Symbol symbol = NP__SYMBOL__INIT;
    Np__Stack stack = NP__STACK__INIT;
    location.id = symbol.location = stack.id = frame.line = id;
    location.address = CODE - id;
    frame.function = "main";
    frame.file = "/src/app.c";
    symbol.frames = (Np__Frame *[]){&frame};
    stack.locations = &id;
    symbol.n_frames = stack.n_locations = 1;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.locations = (Np__Location *[]){&location};
    catalog.symbols = (Np__Symbol *[]){&symbol};
    catalog.stacks = (Np__Stack *[]){&stack};
    catalog.n_locations = catalog.n_symbols = catalog.n_stacks = 1;
    sequencer_add_catalog(sequencer, &catalog);
    sequencer_add_block(sequencer,
                        &(Block){1, address_of(array), ARRAY_BYTES, FAKE_TARGET, FAKE_TARGET, id});
}

/* The rings hold some 30 records, so they wrap around all the time, and the flood overflows one. */
static void run_workload(FakeMachine *machine, Sampler *sampler, Harvest *harvest)
{
    for (int i = 0; i < FLOOD; i++)
        make_access(machine, FLOODED, 0);
    harvest_drain(harvest, sampler);
    fake_machine_throttle(machine, 1);
    for (int round = 0; round < ROUNDS; round++) {
        int cpu = round % 4;
        for (size_t array = 0; array < ARRAY_COUNT; array++) {
            for (int i = 0; i < arrays[array].each_round; i++)
                make_access(machine, array, cpu);
        }
        fake_machine_access(machine, &(FakeAccess){NOT_AN_ACCESS, cpu, FAKE_TARGET, CODE});
        fake_machine_access(machine, &(FakeAccess){FROM_L3, cpu, 77, CODE, address_of(LOCAL)});
        fake_machine_access(
            machine, &(FakeAccess){FROM_L3, cpu, FAKE_TARGET, UINT64_MAX - 9, UINT64_MAX - 99});
        harvest_drain(harvest, sampler);
    }
}

static Model *record_on(FakeMachine *machine)
{
    const pid_t target = FAKE_TARGET;
    fake_machine_set(machine, "lock_kb", "32");
    g_autoptr(Sampler) sampler =
        sampler_open_on(&machine->host, &(SamplerRequest){0}, &(SamplerScope){&target, 1}, NULL);
    require(sampler);
    g_autoptr(Harvest) harvest = harvest_new(sampler_layout(sampler));
    harvest->only_pid = FAKE_TARGET;
    add_machine(harvest->sequencer, sampler_describe(sampler));
    for (size_t array = 0; array < ARRAY_COUNT; array++)
        add_array(harvest->sequencer, array);
    run_workload(machine, sampler, harvest);

    /* The pages do not exist, so this stands in for the page locator. */
    Sample *samples = (Sample *)harvest->samples->data;
    for (Sample *sample = samples; sample < samples + harvest->samples->len; sample++) {
        size_t array = (sample->address - address_of(0)) / ARRAY_BYTES;
        require(array < ARRAY_COUNT);
        assert_in_range(sample->ip, CODE, CODE + 3);
        sample->node = arrays[array].node;
    }
    sequencer_add_samples(harvest->sequencer, samples, harvest->samples->len);
    AnalysisOptions options = {0};
    g_autoptr(Analysis) analysis = analysis_new(&options);
    RecordSink sink = analysis_sink(analysis);
    require(sequencer_flush(harvest->sequencer, UINT64_MAX, &sink, NULL));
    return analysis_model(analysis);
}

static double counter_of(const Model *model, size_t array, Counter counter)
{
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.at[i].frame.line == array + 1)
            return model->sites.at[i].counters.value[counter];
    }
    return 0;
}

static void check_report(const FakeMachine *machine, const Model *model)
{
    bool misses_only = fake_machine_is(machine, "no_latency");
    assert_string_equal(model->sampler, fake_machine_text(machine, "sampler"));
    assert_true(model->is_hardware);
    assert_true(model->lost_samples > 0);
    assert_int_equal(counter_of(model, FLOODED, COUNTER_SAMPLES) + model->lost_samples, FLOOD);
    assert_int_equal(model->throttles, 1);

    assert_int_equal(counter_of(model, LOCAL, COUNTER_SAMPLES), 2 * ROUNDS);
    assert_int_equal(counter_of(model, LOCAL, COUNTER_LOCAL), 2 * ROUNDS);
    assert_int_equal(counter_of(model, LOCAL, COUNTER_REMOTE_COST), 0);
    assert_int_equal(counter_of(model, REMOTE, COUNTER_REMOTE), 2 * ROUNDS);
    assert_int_equal(counter_of(model, REMOTE, COUNTER_LEVEL_MEMORY), 2 * ROUNDS);
    assert_int_equal(counter_of(model, REMOTE, COUNTER_REMOTE_COST),
                     2 * ROUNDS * PERIOD * (misses_only ? 1 : 500));
    assert_int_equal(counter_of(model, CACHED, COUNTER_REMOTE), misses_only ? 0 : 4 * ROUNDS);
    assert_int_equal(counter_of(model, CACHED, COUNTER_REMOTE_COST), 0);
    assert_int_equal(counter_of(model, WRITTEN, COUNTER_STORES), misses_only ? 0 : ROUNDS);
    assert_int_equal(counter_of(model, WRITTEN, COUNTER_LOADS), 0);
    assert_int_equal(counter_of(model, WRITTEN, COUNTER_COST), 0);
    assert_int_equal(counter_of(model, WRITTEN, COUNTER_STORE_WEIGHT),
                     misses_only ? 0 : ROUNDS * PERIOD);
    assert_int_equal(counter_of(model, CACHED, COUNTER_LEVEL_L3), misses_only ? 0 : 4 * ROUNDS);
    assert_int_equal(model->total.value[COUNTER_HITM], 0);
    if (!misses_only)
        assert_int_equal(model->sites.at[0].frame.line, REMOTE + 1);
}

TEST(each_family_gives_the_right_report)
{
    g_auto(GStrv) names = fake_machine_names();
    size_t checked = 0;
    for (char **name = names; *name; name++) {
        g_autoptr(FakeMachine) machine = fake_machine_new(*name);
        if (g_str_equal(fake_machine_text(machine, "sampler"), "timer"))
            continue;
        print_message("# %s\n", *name);
        g_autoptr(Model) model = record_on(machine);
        check_report(machine, model);
        checked++;
    }
    assert_true(checked >= 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_family_gives_the_right_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
