/* The resolver, with this test's own program as the target. */
#include <inttypes.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/recording/resolver.h"
#include "tests/support/record_log.h"
#include "tests/support/unit.h"

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16 };

static char resolver_test_variable[64];

typedef struct {
    uint64_t registers[17];
    uint8_t stack[1024];
} Snapshot;

__attribute__((noinline, no_sanitize_address)) static void take_snapshot(Snapshot *snapshot)
{
    static ucontext_t context;
    getcontext(&context);
    const greg_t *saved = context.uc_mcontext.gregs;
    snapshot->registers[RBX] = (uint64_t)saved[REG_RBX];
    snapshot->registers[RBP] = (uint64_t)saved[REG_RBP];
    snapshot->registers[RSP] = (uint64_t)saved[REG_RSP];
    snapshot->registers[RIP] = (uint64_t)saved[REG_RIP];
    for (size_t i = 0; i < sizeof snapshot->stack; i++)
        snapshot->stack[i] = ((const volatile uint8_t *)saved[REG_RSP])[i];
}

__attribute__((noinline)) static uint32_t allocate_here(Snapshot *snapshot)
{
    take_snapshot(snapshot);
    return __LINE__ - 1;
}

static Np__Mapping own_code_mapping(char *path)
{
    Np__Mapping mapping = NP__MAPPING__INIT;
    g_autofree char *maps = NULL;
    require(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    uint64_t end = 0;
    for (const char *line = maps; end <= (uintptr_t)allocate_here; line = strchr(line, '\n') + 1)
        require(sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64,
                       &mapping.address, &end, &mapping.offset, &mapping.inode) == 4);
    mapping.bytes = end - mapping.address;
    mapping.executable = true;
    mapping.path = path;
    return mapping;
}

/* Resolves the events and a load of the variable, all at one time. */
static RecordLog *resolve(Np__Mapping *mapping, Np__SavedStack *call)
{
    Np__Event first = NP__EVENT__INIT;
    first.time_ns = clock_now_ns();
    first.pid = first.tid = (uint32_t)getpid();
    Np__Event second = first, *events[] = {&first, &second};
    first.what_case = NP__EVENT__WHAT_SAVED_STACK;
    first.saved_stack = call;
    second.what_case = NP__EVENT__WHAT_MAPPING;
    second.mapping = mapping;
    Sample sample = {first.time_ns, (uintptr_t)allocate_here, (uintptr_t)&resolver_test_variable[9],
                     .pid = first.pid, .operation = OPERATION_LOAD};
    Batch batch = {.count = {[RECORD_EVENT] = 2, [RECORD_SAMPLE] = 1}};
    batch.events = events;
    batch.samples = &sample;

    g_autoptr(Sequencer) sequencer = sequencer_new();
    g_autoptr(Resolver) resolver = resolver_new(sequencer, false);
    RecordSink in = resolver_sink(resolver);
    assert_true(in.batch(in.context, &batch, NULL));
    resolver_collect(resolver, true);
    RecordLog *log = record_log_new();
    RecordSink out = record_log_sink(log);
    assert_true(sequencer_flush(sequencer, UINT64_MAX, &out, NULL));
    return log;
}

/* The catalogs in protobuf's way: as one, with their lists joined. */
static Np__Catalog *joined_catalog(const RecordLog *log)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < log->catalogs->len; i++) {
        guint at = bytes->len;
        g_byte_array_set_size(bytes, at + np__catalog__get_packed_size(log->catalogs->pdata[i]));
        np__catalog__pack(log->catalogs->pdata[i], bytes->data + at);
    }
    return np__catalog__unpack(NULL, bytes->len, bytes->data);
}

static const Np__Frame *frame_at(const Np__Catalog *catalog, uint32_t location)
{
    for (size_t i = 0; i < catalog->n_symbols; i++) {
        if (catalog->symbols[i]->location == location)
            return catalog->symbols[i]->frames[0];
    }
    require(false);
}

TEST(a_remembered_stack_is_unwound_to_its_line)
{
    static Snapshot snapshot;
    uint32_t line = allocate_here(&snapshot);
    Np__SavedStack call = NP__SAVED_STACK__INIT;
    call.bytes = UINT64_C(5) << 30;
    call.remembered = true;
    call.n_registers = G_N_ELEMENTS(snapshot.registers);
    call.registers = snapshot.registers;
    call.stack = (ProtobufCBinaryData){sizeof snapshot.stack, snapshot.stack};
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    Np__Mapping mapping = own_code_mapping(path);
    g_autoptr(RecordLog) log = resolve(&mapping, &call);

    require(log->records[RECORD_BLOCK]->len == 1);
    const Block *block = &g_array_index(log->records[RECORD_BLOCK], Block, 0);
    assert_int_equal(block->bytes, call.bytes);
    assert_int_equal(block->flags, BLOCK_REMEMBERED);
    Np__Catalog *catalog = joined_catalog(log);
    const Np__Stack *stack = catalog->stacks[block->stack - 1];
    require(stack->n_locations >= 3);
    assert_string_equal(frame_at(catalog, stack->locations[1])->function, "allocate_here");
    assert_int_equal(frame_at(catalog, stack->locations[1])->line, line);
    assert_string_equal(frame_at(catalog, stack->locations[2])->function, __func__);
    require(catalog->n_variables > 0);
    assert_string_equal(catalog->variables[catalog->n_variables - 1]->name,
                        "resolver_test_variable");
    np__catalog__free_unpacked(catalog, NULL);
}

static void assert_only_offsets(Np__Mapping *mapping, const char *note)
{
    Np__SavedStack without_registers = NP__SAVED_STACK__INIT;
    g_autoptr(RecordLog) log = resolve(mapping, &without_registers);
    Np__Catalog *catalog = joined_catalog(log);
    assert_int_equal(log->records[RECORD_BLOCK]->len, 0);
    assert_int_equal(catalog->n_symbols + catalog->n_variables, 0);
    require(catalog->n_notes == 1 && catalog->n_locations == 1);
    assert_string_equal(catalog->notes[0]->code, note);
    assert_int_equal(catalog->locations[0]->address,
                     (uintptr_t)allocate_here - mapping->address + mapping->offset);
    np__catalog__free_unpacked(catalog, NULL);
}

TEST(a_file_of_another_machine_gives_offsets)
{
    Np__Mapping mapping = own_code_mapping("/no/such/program");
    assert_only_offsets(&mapping, "module-missing");
    mapping.path = "/dev/null";
    assert_only_offsets(&mapping, "module-missing");
}

TEST(a_file_with_another_build_id_gives_offsets)
{
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    Np__Mapping mapping = own_code_mapping(path);
    uint8_t build_id[20] = {1, 2, 3};
    mapping.build_id = (ProtobufCBinaryData){sizeof build_id, build_id};
    assert_only_offsets(&mapping, "module-rebuilt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_remembered_stack_is_unwound_to_its_line),
        cmocka_unit_test(a_file_of_another_machine_gives_offsets),
        cmocka_unit_test(a_file_with_another_build_id_gives_offsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
