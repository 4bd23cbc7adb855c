#include <sys/mman.h>

#include "symbolize/call_purpose.h"
#include "symbolize/demangle.h"
#include "tests/support/unit.h"

TEST(names_are_demangled)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"stdout@GLIBC_2.2.5", "stdout"},
        {"_ZN4Grid5sweepEi", "Grid::sweep"},
        {"_Z3maxIdET_S0_S0_", "max<double>"},
        {"_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE", "alloc::raw_vec::finish_grow"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"__ocean_MOD_stir", "ocean::stir"},
        {"ocean_mp_stir_", "ocean::stir"},
        {"_QMoceanPstir", "ocean::stir"},
        {"gmp_mp_limb", "gmp_mp_limb"},
        {"_Zbroken", "_Zbroken"},
        {"__MOD_", "__MOD_"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(modules_get_their_role_from_the_whole_stem)
{
    static const struct {
        const char *path;
        ModuleRole role;
    } cases[] = {
        {"/lib/libc.so.6", MODULE_LIBC},
        {"/lib64/libc-2.28.so", MODULE_LIBC},
        {"/lib/ld-linux-x86-64.so.2", MODULE_LOADER},
        {"/lib/ld-musl-x86_64.so.1", MODULE_LIBC},
        {"/lib/libtcmalloc_minimal.so.4", MODULE_POOL_ALLOCATOR},
        {"/lib/libstd-ab12cd.so", MODULE_RUNTIME},
        {"/site-packages/numpy.libs/libgfortran-040039e1.so.5", MODULE_RUNTIME},
        {"/lib/libnumaprof-agent.so", MODULE_RUNTIME},
        {"[vdso]", MODULE_RUNTIME},
        {"/lib/libcurl.so.4", MODULE_USER},
        {"/lib/libc-client.so", MODULE_USER},
        {"/lib/libmesh.so", MODULE_USER},
        {"/usr/bin/ld", MODULE_USER},
        {"/opt/libc.so.6/app", MODULE_USER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(module_role_of(cases[i].path), cases[i].role);
}

TEST(frames_get_their_role_from_function_and_file)
{
    static const struct {
        const char *function;
        const char *file;
        Np__Role role;
    } cases[] = {
        {"malloc", "", NP__ROLE__ALLOCATOR},
        {"malloc_grid", "", NP__ROLE__USER},
        {"operator new(unsigned long)", "", NP__ROLE__ALLOCATOR},
        {"void std::fill<int*>(int*)", "", NP__ROLE__SYSTEM},
        {"solve(std::vector<int>&)", "/src/a.cpp", NP__ROLE__USER},
        {"grow", "/opt/gcc/include/c++/12/vector", NP__ROLE__SYSTEM},
        {"core::ptr::write", "", NP__ROLE__SYSTEM},
        {"core::step()", "/src/core.cpp", NP__ROLE__USER},
        {"", "", NP__ROLE__USER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(classify_frame(cases[i].function, cases[i].file), cases[i].role);
}

static Np__Activity activity_of_module(char *path)
{
    return classify_module_activity(&(Np__Module){.path = path});
}

TEST(runtimes_and_locks_wait_but_their_copying_is_work)
{
    assert_int_equal(activity_of_module("/lib/libgomp.so.1.0.0"), NP__ACTIVITY__WAITING);
    assert_int_equal(activity_of_module("/lib/openmpi/mca_btl_vader.so"), NP__ACTIVITY__WAITING);
    assert_int_equal(activity_of_module("/home/omp/libmpiutil.so"), NP__ACTIVITY__UNSPECIFIED);
    assert_int_equal(classify_frame_activity("___pthread_mutex_lock"), NP__ACTIVITY__WAITING);
    assert_int_equal(classify_frame_activity("__GI___lll_lock_wait"), NP__ACTIVITY__WAITING);
    assert_int_equal(classify_frame_activity("bool __kmp_wait_template<a, b>(int)"),
                     NP__ACTIVITY__WAITING);
    assert_int_equal(classify_frame_activity("opal_convertor_pack"), NP__ACTIVITY__WORKING);
    assert_int_equal(classify_frame_activity("wait_for_input"), NP__ACTIVITY__UNSPECIFIED);
}

/* Each word is a frame: a letter for the module's role, then the symbol. */
static void assert_purpose(const char *stack, uint32_t protection, uint32_t flags, int kind,
                           size_t first_frame)
{
    static const char letters[] = "urclp";
    static Module modules[] = {{.role = MODULE_USER},
                               {.role = MODULE_RUNTIME},
                               {.role = MODULE_LIBC},
                               {.role = MODULE_LOADER},
                               {.role = MODULE_POOL_ALLOCATOR}};
    g_auto(GStrv) words = g_strsplit(stack, " ", -1);
    StackFrame frames[UNWIND_MAX_FRAMES];
    size_t depth = 0;
    for (; words[depth]; depth++)
        frames[depth] =
            (StackFrame){1, &modules[strchr(letters, *words[depth]) - letters], words[depth] + 2};
    Np__SavedStack call = NP__SAVED_STACK__INIT;
    call.protection = protection;
    call.map_flags = MAP_PRIVATE | MAP_ANONYMOUS | flags;
    CallPurpose purpose = call_purpose_of(&call, frames, depth);
    assert_int_equal(purpose.is_block ? (int)purpose.kind : -1, kind);
    if (purpose.is_block)
        assert_int_equal(purpose.first_frame, first_frame);
}

TEST(only_a_dedicated_mapping_is_the_callers)
{
    const uint32_t usable = PROT_READ | PROT_WRITE;
    assert_purpose("c:mmap u:main c:", usable, 0, BLOCK_MAPPING, 1);
    assert_purpose("c:mmap u:main c:", PROT_NONE, MAP_NORESERVE, BLOCK_MAPPING, 1);
    assert_purpose("c:mmap c: c: c:malloc r:_Znwm u:main c:", usable, 0, BLOCK_HEAP, 4);
    assert_purpose("u:mmap u:sysmalloc u:_int_malloc u:__libc_calloc u:main", usable, 0, BLOCK_HEAP,
                   4);
    assert_purpose("c:mmap c: c:malloc u:work", PROT_NONE, MAP_NORESERVE, BLOCK_ARENA, 3);
    assert_purpose("c:mmap p: p: u:main", usable, 0, BLOCK_ARENA, 1);
    assert_purpose("c:mmap u:os_map u:grow u:malloc u:main", usable, 0, BLOCK_ARENA, 1);
    assert_purpose("c:mmap u:os_pages_map u:je_pages_map", usable, 0, BLOCK_ARENA, 1);
    assert_purpose("c:mmap c:pthread_create u:main", PROT_NONE, MAP_STACK, -1, 0);
    assert_purpose("l: l: c:dlopen u:main", usable, 0, -1, 0);
    assert_purpose("", usable, 0, -1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(modules_get_their_role_from_the_whole_stem),
        cmocka_unit_test(frames_get_their_role_from_function_and_file),
        cmocka_unit_test(runtimes_and_locks_wait_but_their_copying_is_work),
        cmocka_unit_test(only_a_dedicated_mapping_is_the_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
