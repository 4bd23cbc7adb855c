/* Steps through library code, and compares each answer with what the step before really did. */
#include "tests/support/unit.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/timer/x86/instruction.h"

#define MAX_STEPS 60000
#define LOOK_BACK 8
#define FLAG_TRAP 0x100
#define FLAG_RESUME 0x10000

static uint64_t steps[MAX_STEPS][ACCESS_REGISTER_COUNT];
static volatile size_t step_count;
static volatile bool stepping;

__attribute__((no_sanitize("address", "undefined"))) static void
on_step(int number G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *context)
{
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_EFL, REG_R8,  REG_R9,
                                REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (!stepping || step_count == MAX_STEPS) {
        registers[REG_EFL] &= ~FLAG_TRAP;
        return;
    }
    for (int i = 0; i < ACCESS_REGISTER_COUNT; i++)
        steps[step_count][i] = registers[order[i]];
    steps[step_count++][REGISTER_FLAGS] &= ~FLAG_RESUME;
    registers[REG_EFL] |= FLAG_TRAP;
}

static void run_library_code(void)
{
    g_autoptr(GHashTable) table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < 3; i++)
        g_hash_table_add(table, g_strdup_printf("%d %.3f %s", i, i / 7.0, "text"));
    g_free(g_compute_checksum_for_string(G_CHECKSUM_MD5, "some words", -1));
    g_free(g_utf8_normalize("d\303\251j\303\240 vu", -1, G_NORMALIZE_ALL));
    regex_t pattern;
    if (regcomp(&pattern, "(a|b+)c[0-9]*$", REG_EXTENDED) == 0)
        regfree(&pattern);
}

static void record_steps(void)
{
    run_library_code();
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    stepping = true;
    raise(SIGTRAP);
    run_library_code();
    stepping = false;
}

static size_t read_own(void *context, uint32_t pid G_GNUC_UNUSED, uint64_t address, void *buffer,
                       size_t size)
{
    ssize_t got = pread(*(int *)context, buffer, size, (off_t)address);
    return got < 0 ? 0 : got;
}

static uint64_t value_of(const uint64_t *registers, ZydisRegister name)
{
    static const int low[] = {0, 2, 3, 1, 7, 6, 4, 5};
    if (name == ZYDIS_REGISTER_NONE)
        return 0;
    int number = (uint8_t)ZydisRegisterGetId(name);
    return registers[number < 8 ? low[number] : number + 2];
}

/* From the registers as they were before the instruction ran. 0 for no plain access. */
static uint64_t true_address(const uint64_t *registers)
{
    ZydisDisassembledInstruction decoded;
    uint64_t ip = registers[REGISTER_IP];
    require(ZYAN_SUCCESS(
        ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, ip, (void *)ip, 15, &decoded)));
    if (decoded.info.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.info.meta.branch_type)
        return 0;
    for (int i = 0; i < decoded.info.operand_count; i++) {
        const ZydisDecodedOperandMem *memory = &decoded.operands[i].mem;
        if (decoded.operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
            memory->type != ZYDIS_MEMOP_TYPE_MEM)
            continue;
        if (memory->base == ZYDIS_REGISTER_RIP)
            return ip + decoded.info.length + memory->disp.value;
        uint64_t address = value_of(registers, memory->base) +
                           value_of(registers, memory->index) * memory->scale + memory->disp.value;
        if (memory->segment == ZYDIS_REGISTER_FS)
            address += (uintptr_t)__builtin_thread_pointer();
        return decoded.info.mnemonic == ZYDIS_MNEMONIC_PUSH && i > 0 ? address - 8 : address;
    }
    return 0;
}

/* The instruction may be one of the last few, or one that is about to run again. */
static bool happened(const Sample *sample, size_t step)
{
    for (size_t i = step - LOOK_BACK; i < MIN(step + 64, step_count); i++)
        if (steps[i][REGISTER_IP] == sample->ip && true_address(steps[i]) == sample->address)
            return true;
    return false;
}

TEST(agrees_with_the_processor)
{
    record_steps();
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_own, &memory});
    size_t accesses = 0, found = 0, answers = 0, wrong = 0;
    for (size_t i = LOOK_BACK; i < step_count; i++) {
        Sample sample = {.ip = steps[i][REGISTER_IP], .pid = getpid(), .tid = gettid()};
        access_finder_find(finder, steps[i], &sample);
        bool answered = sample.operation != OPERATION_NONE && !(sample.flags & SAMPLE_BASE_ONLY);
        bool right = answered && happened(&sample, i);
        bool follows_access = true_address(steps[i - 1]) != 0;
        answers += answered;
        wrong += answered && !right;
        accesses += follows_access;
        found += follows_access && right;
    }
    close(memory);
    print_message("%zu steps: %zu of %zu accesses found, %zu of %zu answers wrong\n", step_count,
                  found, accesses, wrong, answers);
    assert_true(accesses > 2000);
    assert_true(found > accesses * 9 / 10);
    assert_true(wrong < answers / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_processor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
