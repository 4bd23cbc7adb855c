#include "tests/support/unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/timer/x86/instruction.h"

/* Assembles code that is never run. The label 8 marks the access, and 9 the sampled IP. */
#define CODE(name, text)                                                                 \
    extern const char name##_access[], name##_ip[];                                      \
    __asm__(".pushsection .rodata\n .fill 1200, 1, 0xcc\n .intel_syntax noprefix\n" text \
            "\n ret\n .att_syntax\n .set " #name "_access, 8b\n .set " #name "_ip, 9b\n" \
            ".fill 1200, 1, 0xcc\n .popsection")

#define REGISTERS(...) ((uint64_t[ACCESS_REGISTER_COUNT]){__VA_ARGS__})
#define AX [REGISTER_AX]
#define BX [REGISTER_BX]
#define CX [REGISTER_CX]
#define DX [REGISTER_DX]
#define SI [REGISTER_SI]
#define DI [REGISTER_DI]
#define SP [REGISTER_SP]
#define R(number) [REGISTER_R8 + (number)-8]
#define FLAGS [REGISTER_FLAGS]

enum { CARRY = 0x1, PARITY = 0x4, ZERO = 0x40, DOWN = 0x400, RESUME = 0x10000 };

#define A UINT64_C(0x7e0000100000)
#define B UINT64_C(0x7d0000200000)

#define assert_access(name, what, where, ...)                 \
    do {                                                      \
        Sample got = find(name##_ip, REGISTERS(__VA_ARGS__)); \
        assert_int_equal(got.operation, OPERATION_##what);    \
        assert_int_equal(got.address, where);                 \
        assert_int_equal(got.ip, (uintptr_t)name##_access);   \
        assert_false(got.flags &SAMPLE_BASE_ONLY);            \
    } while (0)

#define assert_array(name, where, ...)                        \
    do {                                                      \
        Sample got = find(name##_ip, REGISTERS(__VA_ARGS__)); \
        assert_int_equal(got.address, where);                 \
        assert_int_equal(got.flags, SAMPLE_BASE_ONLY);        \
    } while (0)

#define assert_nothing(name, ...)                             \
    do {                                                      \
        Sample got = find(name##_ip, REGISTERS(__VA_ARGS__)); \
        assert_int_equal(got.operation, OPERATION_NONE);      \
        assert_int_equal(got.address, 0);                     \
        assert_int_equal(got.ip, (uintptr_t)name##_ip);       \
    } while (0)

static int own_memory;

static size_t read_own(void *context, uint32_t pid G_GNUC_UNUSED, uint64_t address, void *buffer,
                       size_t size)
{
    assert_true(address % 4096 + size <= 4096);
    if (context)
        ++*(unsigned *)context;
    ssize_t got = pread(own_memory, buffer, size, (off_t)address);
    return got < 0 ? 0 : got;
}

static Sample find_with(AccessFinder *finder, const void *ip, uint64_t *registers, uint64_t time_ns)
{
    registers[REGISTER_IP] = (uintptr_t)ip;
    Sample sample = {.time_ns = time_ns, .ip = (uintptr_t)ip, .pid = getpid(), .tid = gettid()};
    access_finder_find(finder, registers, &sample);
    return sample;
}

static Sample find(const void *ip, uint64_t *registers)
{
    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_own, NULL});
    return find_with(finder, ip, registers, 1);
}

CODE(plain, "8: add rdx, [rdi + r13*8 - 24]; 9: mov rax, [rsi]");
CODE(store, "8: vmovupd [r9 + rax], ymm0; 9: add rax, 32");
CODE(update, "8: lock inc qword ptr [rbx]; 9: nop");
CODE(narrow, "8: mov ebx, [eax + 16]; 9: nop");
CODE(scaled, "8: vaddpd zmm0, zmm1, [rdi + 128]; 9: nop");
CODE(relative, "8: mov eax, [rip + 9f + 100]; 9: nop");
TEST(takes_the_instruction_before_the_ip)
{
    assert_access(plain, LOAD, A + 80 - 24, DI = A, R(13) = 10, SI = B);
    assert_access(store, STORE, A + 64, R(9) = A, AX = 64);
    assert_access(update, STORE, A, BX = A);
    assert_int_equal(find(update_ip, REGISTERS(BX = A)).flags, SAMPLE_LOCKED);
    assert_access(narrow, LOAD, 0x100010, AX = A);
    assert_access(scaled, LOAD, A + 128, DI = A);
    assert_access(relative, LOAD, (uintptr_t)relative_ip + 100, 0);
}

CODE(address_only, "8: lea rax, [rdi + 8]; 9: nop");
CODE(padding, "8: nop dword ptr [rax + rax*1 + 64]; 9: nop");
CODE(computing, "8: mov rax, [rdi]; div rcx; 9: mov rbx, [rsi]");
CODE(returned, "8: call [rdi]; 9: nop");
CODE(entered, "8: mov rax, [rdi]; ret; 9: nop");
CODE(other_segment, "8: mov rax, gs:[rdi]; 9: nop");
CODE(bit_string, "8: bt [rdi], rcx; 9: nop");
TEST(gives_no_address_where_there_is_none_to_give)
{
    assert_nothing(address_only, DI = A);
    assert_nothing(padding, AX = A);
    assert_nothing(computing, DI = A, SI = B);
    assert_nothing(returned, DI = A);
    assert_nothing(entered, DI = A);
    assert_nothing(other_segment, DI = A);
    assert_nothing(bit_string, DI = A, CX = 1 << 20);
    assert_nothing(plain, DI = 0);
    assert_nothing(plain, DI = UINT64_C(0xffff888000000000));
}

/* The constant's last three bytes are those of mov rax, [rdi]. */
CODE(disguised, "8: movabs rcx, 0x078b480000000000; 9: nop");
CODE(after_data, ".fill 40, 1, 0x06; .fill 20, 1, 0x90; 8: mov rax, [rdi]; 9: nop");
TEST(finds_true_boundaries)
{
    assert_nothing(disguised, DI = A);
    assert_access(after_data, LOAD, A, DI = A);
}

CODE(pushed, "8: push rbx; 9: nop");
CODE(popped, "8: pop rbx; 9: nop");
TEST(undoes_the_move_of_the_stack_pointer)
{
    assert_access(pushed, STORE, A, SP = A);
    assert_access(popped, LOAD, A - 8, SP = A);
}

CODE(search, "mov rbx, [rsi]; 9: add rdi, 8; 8: cmp [rdi], rax; jne 9b");
CODE(search_end, "1: add rdi, 8; 8: cmp [rdi], rax; jne 1b; 9: nop");
CODE(counted, "8: mov rbx, [rsi]; 9: inc rax; cmp rax, rcx; jne 9b");
CODE(skipped, "test rcx, rcx; je 9f; 8: mov rax, [rdi]; 9: nop");
CODE(skipped_sum, "test rcx, rcx; je 9f; 8: add rax, [rdi]; 9: nop");
CODE(two_ways, "je 1f; 8: mov rax, [rdi]; jmp 9f; 1: add rax, [rsi]; 9: nop");
CODE(from_afar, "8: mov rax, [rdi]; 9: ret; .fill 5000, 1, 0xcc; jb 9b");
TEST(uses_the_flags_to_tell_which_way_the_thread_came)
{
    assert_access(search, LOAD, A, DI = A, SI = B);
    assert_int_equal(find(search_ip, REGISTERS(DI = A, SI = B, FLAGS = ZERO)).address, B);
    assert_access(search_end, LOAD, A, DI = A, FLAGS = ZERO);
    assert_nothing(search_end, DI = A);
    assert_nothing(counted, SI = B, AX = 5, CX = 4);
    assert_access(skipped, LOAD, A, DI = A, CX = 1);
    assert_nothing(skipped, DI = A, FLAGS = ZERO | PARITY);
    assert_access(skipped_sum, LOAD, A, DI = A, CX = 1, FLAGS = ZERO | PARITY);
    assert_nothing(skipped_sum, DI = A, FLAGS = ZERO | PARITY);
    assert_nothing(two_ways, DI = A, SI = B);
    assert_access(from_afar, LOAD, A, DI = A);
    assert_nothing(from_afar, DI = A, FLAGS = CARRY);
}

CODE(summing, "1: 8: movdqu xmm2, [rax]; add rax, 16; paddq xmm0, xmm2; 9: cmp rcx, rax; jne 1b");
CODE(storing, "1: paddq xmm0, xmm2; 9: add rax, 16; 8: movups [rax - 16], xmm0; dec rcx; jne 1b");
CODE(dividing, "1: 8: movsd xmm2, [rax]; add rax, 8; divsd xmm0, xmm2; 9: cmp rcx, rax; jne 1b");
CODE(spinning, "1: pause; 8: 9: cmp [rax], rcx; jne 1b");
CODE(two_arrays, "1: 8: mov rdx, [rax]; add rdx, rdx; 9: mov [rdi], rdx; dec rcx; jne 1b");
CODE(long_loop, "1: 8: movsd xmm2, [rax]; .rept 6; mulsd xmm2, xmm2; .endr; 9: dec rcx; jne 1b");
TEST(gives_a_tight_loop_to_its_only_access)
{
    assert_access(summing, LOAD, A - 16, AX = A);
    assert_access(storing, STORE, A, AX = A);
    assert_nothing(dividing, AX = A);
    assert_nothing(spinning, AX = A);
    assert_nothing(two_arrays, AX = A, DI = B);
    assert_nothing(long_loop, AX = A);
}

CODE(copied, "mov rdx, rax; 8: mov rax, [rax + 8]; 9: nop");
CODE(hashed, "mov rax, rcx; imul rax, rbx; shr rax, 4; and eax, 0xff;"
             "8: mov rax, [rdi + rax*8]; 9: nop");
CODE(widened, "movsxd rax, ecx; lea rax, [rax + rax*2]; add rcx, 0; 8: mov eax, [rdi + rax*4]; 9:");
CODE(stepped, "mov rax, rsi; add rsi, 16; 8: mov rax, [rax]; 9: nop");
TEST(recomputes_an_overwritten_address)
{
    assert_access(copied, LOAD, A + 8, DX = A, AX = B);
    assert_access(hashed, LOAD, A + 8 * ((1234 * 77 >> 4) & 0xff), DI = A, CX = 1234, BX = 77);
    assert_access(widened, LOAD, A - 24, DI = A, CX = 0xfffffffe);
    assert_access(stepped, LOAD, A - 16, SI = A, AX = B);
}

CODE(chase, "1: 8: mov rax, [rax + 8]; 9: dec rcx; jne 1b");
CODE(chase_unrolled, "1: 8: mov rax, [rax]; 9: mov rax, [rax]; mov rax, [rax]; dec rcx; jne 1b");
CODE(chase_by_index, "1: 8: mov eax, [rdi + rax*4]; 9: dec rcx; jne 1b");
CODE(no_loop, "8: mov rax, [rax + 8]; 9: nop");
CODE(twice_indirect, "1: mov rax, [rsp]; 8: mov rax, [rax]; 9: mov rax, [rax]; dec rcx; jne 1b");
TEST(takes_the_next_execution_in_a_chase)
{
    assert_access(chase, LOAD, A + 8, AX = A);
    assert_nothing(chase, AX = 0);
    assert_access(chase_unrolled, LOAD, A, AX = A);
    assert_access(chase_by_index, LOAD, A + 40, DI = A, AX = 10);
    assert_nothing(no_loop, AX = A);
    assert_nothing(twice_indirect, AX = A, SP = B);
}

CODE(gather, "1: mov eax, [rsi + rcx*4]; inc rcx; 8: mov rax, [rdi + rax*8]; 9: jmp 1b");
TEST(loads_a_lost_index_again_and_checks_it)
{
    static const uint32_t indexes[] = {0, 3, 2};
    static const uint64_t values[] = {10, 11, 12, 13};
    uint64_t from = (uintptr_t)indexes, table = (uintptr_t)values;
    assert_access(gather, LOAD, table + 24, SI = from, DI = table, CX = 2, AX = 13);
    assert_array(gather, table + 8, SI = from, DI = table, CX = 2, AX = 99);
    assert_array(gather, table + 8, SI = from, DI = table, CX = 2, AX = 13, SP = from);
}

TEST(rations_loading_again)
{
    static const uint32_t indexes[] = {1};
    static const uint64_t values[] = {10, 11};
    uint64_t *registers =
        REGISTERS(SI = (uintptr_t)indexes, DI = (uintptr_t)values, CX = 1, AX = 11);
    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_own, NULL});
    unsigned exact = 0;
    for (uint64_t time_ns = 0; time_ns < 200 * NS_PER_MS; time_ns += 2500) {
        Sample got = find_with(finder, gather_ip, registers, time_ns);
        assert_int_equal(got.operation, OPERATION_LOAD);
        exact += time_ns >= 100 * NS_PER_MS && !(got.flags & SAMPLE_BASE_ONLY);
    }
    assert_in_range(exact, 7500, 8500);
}

CODE(vector_gather, "8: vgatherdpd ymm0, [rdi + xmm1*8], ymm2; 9: nop");
CODE(vector_of_pointers, "8: vgatherqpd ymm0, [ymm1*1], ymm2; 9: nop");
TEST(names_only_the_array_of_a_vector_gather)
{
    assert_array(vector_gather, A + 8, DI = A);
    assert_nothing(vector_of_pointers, DI = A);
}

CODE(filling, "mov rbx, [rsi]; 8: 9: rep stosq");
CODE(filled, "8: rep stosq; 9: nop");
CODE(copying, "8: 9: rep movsb");
TEST(follows_string_instructions)
{
    assert_access(filling, STORE, A, DI = A, SI = B, CX = 100);
    assert_access(filled, STORE, A - 8, DI = A);
    assert_access(filled, STORE, A + 8, DI = A, FLAGS = DOWN);

    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_own, NULL});
    unsigned loads = 0;
    for (uint64_t i = 0; i < 1000; i++) {
        Sample got =
            find_with(finder, copying_ip, REGISTERS(SI = A, DI = B, CX = 9), i * NS_PER_MS);
        assert_int_equal(got.address, got.operation == OPERATION_LOAD ? A : B);
        loads += got.operation == OPERATION_LOAD;
    }
    assert_in_range(loads, 450, 550);
}

CODE(faulting, "mov rbx, [rsi]; 8: 9: mov [rdi], rax");
TEST(takes_the_instruction_at_the_ip_after_a_fault)
{
    assert_access(faulting, STORE, A, DI = A, SI = B, FLAGS = RESUME);
}

CODE(local, "8: mov rax, fs:[rcx - 16]; 9: nop");
static void *find_local(void *unused G_GNUC_UNUSED)
{
    uint64_t address = find(local_ip, REGISTERS(CX = 8)).address;
    return GINT_TO_POINTER(address == (uintptr_t)__builtin_thread_pointer() - 8);
}

TEST(adds_each_threads_own_pointer)
{
    assert_true(find_local(NULL));
    assert_true(g_thread_join(g_thread_new("other", find_local, NULL)));
}

TEST(notices_new_code_and_outlives_the_old)
{
    static const uint8_t from_rdi[] = {0x48, 0x8b, 0x07}, from_rsi[] = {0x48, 0x8b, 0x06};
    uint8_t *pages =
        mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *code = pages + 4096, *ip = code + 100;
    munmap(pages, 4096);
    memset(code, 0x90, 4096);
    uint64_t *registers = REGISTERS(DI = A, SI = B);
    unsigned reads = 0;
    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_own, &reads});

    memcpy(ip - 3, from_rdi, 3);
    assert_int_equal(find_with(finder, ip, registers, 1).address, A);
    reads = 0;
    assert_int_equal(find_with(finder, ip, registers, 2).address, A);
    assert_int_equal(reads, 0);

    memcpy(ip - 3, from_rsi, 3);
    access_finder_forget(finder, getpid());
    assert_int_equal(find_with(finder, ip, registers, 3).address, B);
    memcpy(ip - 3, from_rdi, 3);
    assert_int_equal(find_with(finder, ip, registers, 2 * NS_PER_S).address, A);

    munmap(code, 2 * 4096);
    assert_int_equal(find_with(finder, ip, registers, 4 * NS_PER_S).address, A);
    assert_int_equal(find_with(finder, NULL, registers, 1).operation, OPERATION_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_instruction_before_the_ip),
        cmocka_unit_test(gives_no_address_where_there_is_none_to_give),
        cmocka_unit_test(finds_true_boundaries),
        cmocka_unit_test(undoes_the_move_of_the_stack_pointer),
        cmocka_unit_test(uses_the_flags_to_tell_which_way_the_thread_came),
        cmocka_unit_test(gives_a_tight_loop_to_its_only_access),
        cmocka_unit_test(recomputes_an_overwritten_address),
        cmocka_unit_test(takes_the_next_execution_in_a_chase),
        cmocka_unit_test(loads_a_lost_index_again_and_checks_it),
        cmocka_unit_test(rations_loading_again),
        cmocka_unit_test(names_only_the_array_of_a_vector_gather),
        cmocka_unit_test(follows_string_instructions),
        cmocka_unit_test(takes_the_instruction_at_the_ip_after_a_fault),
        cmocka_unit_test(adds_each_threads_own_pointer),
        cmocka_unit_test(notices_new_code_and_outlives_the_old),
    };
    own_memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
