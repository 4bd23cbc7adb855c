#include "collector/agent/allocators.h"

#include <string.h>

#include "collector/agent/allocator_calls.h"
#include "collector/agent/dynamic.h"
#include "collector/agent/heap.h"
#include "collector/agent/pool.h"
#include "collector/agent/real.h"
#include "collector/agent/redirect.h"

#define MAX_POOL_LIBRARIES 8

static LoadedModule agent_image;
static bool program_has_own_heap;

/* The libraries that carve blocks out of mappings of their own. */
static LoadedModule pool_libraries[MAX_POOL_LIBRARIES];
static _Atomic size_t pool_library_count;

static bool is_in_pool_library(uintptr_t address)
{
    for (size_t i = 0; i < pool_library_count; i++)
        if (module_holds(&pool_libraries[i], address))
            return true;
    return false;
}

/* One entry point of an allocator calls or jumps to another. The outermost hook notes the block. */
ALWAYS_INLINE bool is_inner_call(Frame frame)
{
    return agent_thread.in_allocator || module_holds(&agent_image, frame[1]) ||
           is_in_pool_library(frame[1]);
}

/* The runtimes of OpenMP and TBB take memory from malloc, which is no array of their caller's.
 * Other allocators may throw, so no state is held across their calls. */
ALWAYS_INLINE void *call_original(AgentCall call, AnyFunction original, Word a, Word b, Word c,
                                  Word d, Word e, Word f)
{
    heap_expect_block();
    if (call != CALL_OPENMP && call != CALL_SCALABLE)
        return original(a, b, c, d, e, f);
    agent_thread.in_allocator = true;
    void *result = original(a, b, c, d, e, f);
    agent_thread.in_allocator = false;
    heap_expect_block();
    return result;
}

#define DEFINE_HOOK(name, body)                                              \
    static AnyFunction original_##name;                                      \
    static void *hook_##name(Word a, Word b, Word c, Word d, Word e, Word f) \
    {                                                                        \
        if (is_inner_call(THIS_FRAME()))                                     \
            return original_##name(a, b, c, d, e, f);                        \
        void *result;                                                        \
        body;                                                                \
        return result;                                                       \
    }

#define CALL_ORIGINAL(name, call) result = call_original(call, original_##name, a, b, c, d, e, f)

#define DEFINE_ALLOCATES(name, call, bytes)                    \
    DEFINE_HOOK(name, {                                        \
        CALL_ORIGINAL(name, call);                             \
        heap_begin_once(result, bytes, 0, THIS_FRAME(), call); \
    })

#define DEFINE_RESIZES(name, call, block, bytes)                 \
    DEFINE_HOOK(name, {                                          \
        Resizing resizing = heap_before_resize((void *)(block)); \
        CALL_ORIGINAL(name, call);                               \
        heap_after_resize(&resizing, result || (bytes) == 0);    \
        heap_begin_once(result, bytes, 0, THIS_FRAME(), call);   \
    })

#define DEFINE_STORES(name, call, destination, bytes)                               \
    DEFINE_HOOK(name, {                                                             \
        CALL_ORIGINAL(name, call);                                                  \
        if ((int)(Word)result == 0)                                                 \
            heap_begin_once(*(void **)(destination), bytes, 0, THIS_FRAME(), call); \
    })

#define DEFINE_FREES(name, block)                                            \
    static AnyFunction original_##name;                                      \
    static void *hook_##name(Word a, Word b, Word c, Word d, Word e, Word f) \
    {                                                                        \
        heap_end((void *)(block));                                           \
        return original_##name(a, b, c, d, e, f);                            \
    }

#define ROW(name, ...) {#name, (void *)hook_##name, (void **)&original_##name},
#define DEFINE_FAMILY(table, FUNCTIONS)                                      \
    FUNCTIONS(DEFINE_ALLOCATES, DEFINE_RESIZES, DEFINE_FREES, DEFINE_STORES) \
    static const Redirect table[] = {FUNCTIONS(ROW, ROW, ROW, ROW)};

DEFINE_FAMILY(malloc_library_calls, MALLOC_LIBRARY_FUNCTIONS)
DEFINE_FAMILY(memkind_calls, MEMKIND_FUNCTIONS)
DEFINE_FAMILY(mimalloc_calls, MIMALLOC_FUNCTIONS)
DEFINE_FAMILY(tbb_calls, TBB_FUNCTIONS)
DEFINE_FAMILY(openmp_calls, OPENMP_FUNCTIONS)

/* A library is known by a name that it defines, since packagers rename the files. */
static const struct {
    const char *symbol;
    bool has_pools;
    const Redirect *calls;
    size_t count;
} families[] = {
    {"memkind_malloc", true, memkind_calls, COUNT_OF(memkind_calls)},
    {"mi_malloc", true, mimalloc_calls, COUNT_OF(mimalloc_calls)},
    {"scalable_malloc", true, tbb_calls, COUNT_OF(tbb_calls)},
    {"kmpc_malloc", false, openmp_calls, COUNT_OF(openmp_calls)},
    {"mallocx", true, NULL, 0},
    {"tc_malloc", true, NULL, 0},
};

static bool has_go_note(const char *note, size_t bytes, size_t alignment)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes;) {
        const Elf64_Nhdr *header = (const Elf64_Nhdr *)(note + at);
        at = round_up(at + sizeof *header + header->n_namesz, alignment);
        if (at <= bytes && header->n_namesz >= sizeof "Go" &&
            memcmp(header + 1, "Go", sizeof "Go") == 0)
            return true;
        at = round_up(at + header->n_descsz, alignment);
    }
    return false;
}

/* Stops at the first module, which is the program. With cgo, Go's heap comes from the mmap hook. */
static int check_for_go(struct dl_phdr_info *info, size_t size, void *is_go)
{
    (void)size;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_NOTE &&
            has_go_note((const char *)(info->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                        segment->p_align == 8 ? 8 : 4))
            *(bool *)is_go = true;
    return 1;
}

void allocators_start(void)
{
    module_find((uintptr_t)&agent_image, &agent_image);
    dl_iterate_phdr(check_for_go, &program_has_own_heap);
    if (program_has_own_heap) {
        pool_report(AGENT_GO_PROGRAM);
    } else if (dynamic_is_preempted("malloc")) {
        program_has_own_heap = true;
        pool_report(AGENT_OWN_ALLOCATOR);
    }
}

/* A program or a larger library that has an allocator built in calls it past any hook, and its
 * other calls and mappings are its own. */
static bool is_only_an_allocator(const char *path)
{
    static const char *const stems[] = {"alloc", "memkind", "omp"};
    const char *name = strrchr(path, '/');
    for (size_t i = 0; name && i < COUNT_OF(stems); i++)
        if (strstr(name, stems[i]))
            return true;
    return false;
}

void allocators_visit(const struct dl_phdr_info *info, bool is_bound)
{
    LoadedModule module = module_of(info);
    bool has_pools = false;
    if (module_holds(&module, (uintptr_t)real.malloc)) {
        has_pools = !dynamic_find(dynamic_of(info), "gnu_get_libc_version");
        if (has_pools)
            redirect_functions(info, is_bound, malloc_library_calls,
                               COUNT_OF(malloc_library_calls));
        else
            heap_header_bytes = sizeof(size_t);
    }
    for (size_t i = 0; i < COUNT_OF(families) && is_only_an_allocator(module.path); i++) {
        if (!dynamic_find(dynamic_of(info), families[i].symbol))
            continue;
        has_pools |= families[i].has_pools;
        redirect_functions(info, is_bound, families[i].calls, families[i].count);
    }
    if (has_pools && pool_library_count < MAX_POOL_LIBRARIES && !is_in_pool_library(module.start)) {
        pool_libraries[pool_library_count] = module;
        pool_library_count++;
    }
}

void allocators_forget_gone(void)
{
    for (size_t i = 0; i < pool_library_count; i++)
        module_forget_if_gone(&pool_libraries[i]);
}

bool allocators_own_mapping(uintptr_t return_address, bool is_plain)
{
    return is_in_pool_library(return_address) || (program_has_own_heap && is_plain);
}
