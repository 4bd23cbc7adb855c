#include "symbolize/classify.h"

#include <string.h>

#include "proto/mapping.h"

/* In the lists of this file, an entry that ends in a star stands for all that start like it. */
static const char *find_in(const char *const *list, const char *text)
{
    for (; *list; list++) {
        if (**list != *text)
            continue;
        size_t length = strcspn(*list, "*");
        if (strncmp(*list, text, length) == 0 && ((*list)[length] || !text[length]))
            return *list;
    }
    return NULL;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* ---- Modules ---- */

static const struct {
    const char *stem;
    ModuleRole role;
} module_roles[] = {
    {"libc", MODULE_LIBC},
    {"ld-musl", MODULE_LIBC},
    {"ld", MODULE_LOADER},
    {"libjemalloc", MODULE_POOL_ALLOCATOR},
    {"libtcmalloc", MODULE_POOL_ALLOCATOR},
    {"libmimalloc", MODULE_POOL_ALLOCATOR},
    {"libtbbmalloc", MODULE_POOL_ALLOCATOR},
    {"libmemkind", MODULE_POOL_ALLOCATOR},
    {"libjvm", MODULE_POOL_ALLOCATOR},
    {"[vdso]", MODULE_RUNTIME},
    {"libc++", MODULE_RUNTIME},
    {"libc++abi", MODULE_RUNTIME},
    {"libdl", MODULE_RUNTIME},
    {"libflang", MODULE_RUNTIME},
    {"libgcc_s", MODULE_RUNTIME},
    {"libgfortran", MODULE_RUNTIME},
    {"libgomp", MODULE_RUNTIME},
    {"libifcore", MODULE_RUNTIME},
    {"libifcoremt", MODULE_RUNTIME},
    {"libiomp5", MODULE_RUNTIME},
    {"libkokkoscore", MODULE_RUNTIME},
    {"libm", MODULE_RUNTIME},
    {"libnuma", MODULE_RUNTIME},
    {"libnumaprof", MODULE_RUNTIME},
    {"libomp", MODULE_RUNTIME},
    {"libpthread", MODULE_RUNTIME},
    {"libquadmath", MODULE_RUNTIME},
    {"librt", MODULE_RUNTIME},
    {"libstd", MODULE_RUNTIME},
    {"libstdc++", MODULE_RUNTIME},
    {"libtbb", MODULE_RUNTIME},
    {"libtrilinos_kokkoscore", MODULE_RUNTIME},
};

/* "libc" is the stem of libc.so.6 and libc-2.28.so, but not of libcurl.so or libc-client.so. */
static bool has_stem(const char *name, const char *stem, ModuleRole role)
{
    if (!g_str_has_prefix(name, stem))
        return false;
    const char *rest = name + strlen(stem);
    if (*stem == '[' || g_str_has_prefix(rest, ".so"))
        return true;
    if (!strstr(rest, ".so"))
        return false;
    if (role == MODULE_POOL_ALLOCATOR)
        return true;
    return *rest == '-' && (g_ascii_isdigit(rest[1]) || strlen(stem) > strlen("libc") ||
                            g_str_has_prefix(rest, "-linux"));
}

ModuleRole module_role_of(const char *path)
{
    const char *name = base_name(path);
    for (size_t i = 0; i < G_N_ELEMENTS(module_roles); i++) {
        if (has_stem(name, module_roles[i].stem, module_roles[i].role))
            return module_roles[i].role;
    }
    return MODULE_USER;
}

/* Threading runtimes, MPI and its transports. Distributions strip them, so their spin loops have
 * no names. Nearly all of the time in them is spent in those loops. */
static const char *const waiting_modules[] = {"libgomp.so*",
                                              "libgomp-*",
                                              "libomp.so*",
                                              "libomp-*",
                                              "libiomp5*",
                                              "libnvomp.so*",
                                              "libtbb.so*",
                                              "libmpi.so*",
                                              "libmpi_*",
                                              "libmpich*",
                                              "libmpifort.so*",
                                              "libopen-pal.so*",
                                              "libmca_common_sm.so*",
                                              "mca_btl_*",
                                              "mca_coll_*",
                                              "mca_mtl_*",
                                              "mca_osc_*",
                                              "mca_pml_*",
                                              "libucp.so*",
                                              "libucs.so*",
                                              "libuct.so*",
                                              "libuct_*",
                                              "libfabric.so*",
                                              "libpsm2.so*",
                                              "libibverbs.so*",
                                              "libmlx5*",
                                              NULL};

bool module_is_agent(const char *path)
{
    return g_str_equal(base_name(path), "libnumaprof-agent.so");
}

Np__Role classify_module(const Np__Module *module)
{
    if (module_is_agent(module->path))
        return NP__ROLE__AGENT;
    if (!module->is_system)
        return NP__ROLE__USER;
    bool allocates = module_role_of(module->path) == MODULE_POOL_ALLOCATOR;
    return allocates ? NP__ROLE__ALLOCATOR : NP__ROLE__SYSTEM;
}

Np__Activity classify_module_activity(const Np__Module *module)
{
    return find_in(waiting_modules, base_name(module->path)) ? NP__ACTIVITY__WAITING
                                                             : NP__ACTIVITY__UNSPECIFIED;
}

/* ---- Functions. Their names tell where a library is linked into the program. ---- */

static const char *const heap_calls[] = {
    "malloc",         "calloc",        "realloc", "reallocarray", "memalign",
    "posix_memalign", "aligned_alloc", "valloc",  "pvalloc",      NULL};

static const char *const mapping_calls[] = {"mmap", "mmap64", "mremap", "shmat",
                                            "brk",  "sbrk",   NULL};

static const char *const other_allocators[] = {"strdup",
                                               "strndup",
                                               "__mmap",
                                               "__mmap64",
                                               "__brk",
                                               "__sbrk",
                                               "_start",
                                               "sysmalloc",
                                               "sysmalloc_mmap",
                                               "_int_malloc",
                                               "_int_realloc",
                                               "_int_memalign",
                                               "_mid_memalign",
                                               "__libc_*",
                                               "__GI_*",
                                               "operator new*",
                                               "mallocx",
                                               "rallocx",
                                               "je_*",
                                               "tcmalloc::*",
                                               "numa_alloc*",
                                               "hbw_malloc*",
                                               "hbw_calloc*",
                                               "hbw_realloc*",
                                               "hbw_posix_memalign*",
                                               "memkind_*",
                                               "__rust_*",
                                               "__rdl_*",
                                               "__rg_*",
                                               "__rustc::*",
                                               "numaprof_*",
                                               "__numaprof_MOD_*",
                                               "numaprof::*",
                                               NULL};

/* These two are looser, since they are only asked about the callers of mmap and brk. */
static const char *const glibc_malloc_symbols[] = {
    "sysmalloc*",      "_int_*",     "mremap_chunk*", "_mid_memalign*", "new_heap*",
    "alloc_new_heap*", "arena_get*", "tcache_init*",  "__libc_malloc*", NULL};
static const char *const pool_allocator_symbols[] = {
    "je_*",     "_rjem_*",   "tc_*", "_ZN8tcmalloc*", "_mi_os_*", "_PyObject_Arena*",
    "_ZN3rml*", "jemk_je_*", NULL};

static const char *const library_functions[] = {"std::*",      "__gnu_cxx::*",      "__cxa_*",
                                                "_gfortran_*", "_gfortrani_*",      "Kokkos::*",
                                                "tbb::*",      "mi_stl_allocator*", NULL};

/* A project may have a namespace of the same name, so a frame with a file goes by its file. */
static const char *const rust_library_functions[] = {"alloc::*", "core::*", "hashbrown::*", NULL};

static const char *const library_folders[] = {
    "/usr/include/*", "/usr/lib/gcc/*",  "/usr/lib/llvm*", "/usr/lib/clang/*",
    "/rustc/*",       "/usr/src/rustc*", "/rust/deps/*",   NULL};

static const char *const library_folder_parts[] = {"/include/c++/",      "library/alloc/src/",
                                                   "/library/core/src/", "/library/std/src/",
                                                   "/hashbrown",         NULL};

/* These two are without leading underscores. */
static const char *const waiting_functions[] = {"pthread_spin_lock",
                                                "pthread_spin_trylock",
                                                "pthread_mutex_lock",
                                                "pthread_mutex_trylock",
                                                "pthread_mutex_timedlock",
                                                "pthread_rwlock_rdlock*",
                                                "pthread_rwlock_wrlock*",
                                                "pthread_barrier_wait",
                                                "pthread_cond_wait*",
                                                "pthread_cond_timedwait*",
                                                "lll_lock_wait*",
                                                "futex_abstimed_wait*",
                                                "sem_wait",
                                                "new_sem_wait*",
                                                "sched_yield",
                                                "mm_pause",
                                                "gomp_barrier_wait*",
                                                "gomp_team_barrier_wait*",
                                                "gomp_thread_start",
                                                "gomp_mutex_lock_slow",
                                                "gomp_sem_wait_slow",
                                                "gomp_ptrlock_get_slow",
                                                "kmp_wait*",
                                                "kmp_flag*",
                                                "kmp_barrier*",
                                                "kmp_fork_barrier*",
                                                "kmp_join_barrier*",
                                                "kmp_hyper_barrier*",
                                                "kmp_acquire_*",
                                                "kmp_yield",
                                                "kmp_x86_pause",
                                                "opal_progress",
                                                "ompi_request_default_wait*",
                                                "MPIDI_progress*",
                                                "MPIDI_CH3I_Progress*",
                                                "MPIR_Wait*",
                                                "ucp_worker_progress",
                                                "core::hint::spin_loop",
                                                NULL};
static const char *const working_functions[] = {"kmpc_atomic_*",
                                                "ompi_op_*",
                                                "opal_convertor_*",
                                                "opal_datatype_copy*",
                                                "opal_generic_simple_*",
                                                "opal_pack_*",
                                                "opal_unpack_*",
                                                "MPIR_Localcopy",
                                                "MPIR_Reduce_local",
                                                "MPIR_SUM",
                                                "MPIR_Typerep_*",
                                                "yaksuri_*",
                                                "memcpy*",
                                                "memmove*",
                                                "intel_fast_mem*",
                                                NULL};

/* The C library has several aliases for a function, such as __GI___libc_malloc. */
static const char *without_alias(const char *symbol)
{
    if (g_str_has_prefix(symbol, "__GI_"))
        symbol += strlen("__GI_");
    symbol += strspn(symbol, "_");
    return g_str_has_prefix(symbol, "libc_") ? symbol + strlen("libc_") : symbol;
}

const char *symbol_heap_call(const char *symbol)
{
    return find_in(heap_calls, without_alias(symbol));
}

bool symbol_is_mapping_call(const char *symbol)
{
    symbol = without_alias(symbol);
    return find_in(mapping_calls, symbol) || g_str_equal(symbol, "syscall");
}

bool symbol_is_in_glibc_malloc(const char *symbol)
{
    return find_in(glibc_malloc_symbols, symbol);
}

bool symbol_is_in_pool_allocator(const char *symbol)
{
    return find_in(pool_allocator_symbols, symbol);
}

/* Skips a template's return type, and the "<" or "<T as " of a Rust method. */
static const char *qualified_name(const char *function)
{
    if (*function == '<') {
        const char *trait = strstr(function, " as ");
        bool is_generic = trait && !memchr(function, ':', (size_t)(trait - function));
        return is_generic ? trait + strlen(" as ") : function + 1;
    }
    const char *name = function;
    int depth = 0;
    for (const char *at = function; *at && (depth > 0 || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth == 0 && *at == ' ')
            name = at + 1;
    }
    return name;
}

static bool is_library_file(const char *file)
{
    for (const char *const *part = library_folder_parts; *part; part++) {
        if (strstr(file, *part))
            return true;
    }
    return find_in(library_folders, file);
}

Np__Role classify_frame(const char *function, const char *file)
{
    if (find_in(heap_calls, function) || find_in(mapping_calls, function) ||
        find_in(other_allocators, function))
        return NP__ROLE__ALLOCATOR;
    const char *name = qualified_name(function);
    bool is_library =
        find_in(library_functions, name) ||
        (*file ? is_library_file(file) : find_in(rust_library_functions, name) != NULL);
    return is_library ? NP__ROLE__SYSTEM : NP__ROLE__USER;
}

Np__Activity classify_frame_activity(const char *function)
{
    const char *name = without_alias(qualified_name(function));
    if (find_in(waiting_functions, name))
        return NP__ACTIVITY__WAITING;
    return find_in(working_functions, name) ? NP__ACTIVITY__WORKING : NP__ACTIVITY__UNSPECIFIED;
}

/* ---- Python ---- */

size_t python_path_package_length(const char *path)
{
    const char *folder = g_strrstr(path, "/site-packages/");
    if (!folder)
        folder = g_strrstr(path, "/dist-packages/");
    if (!folder)
        return 0;
    const char *package = strchr(folder + 1, '/') + 1;
    return (size_t)(package - path) + strcspn(package, "/") + 1;
}

bool python_path_is_library(const char *path)
{
    static const char *const generated[] = {"<frozen *", "<__array_function__ *", NULL};
    return python_path_package_length(path) || strstr(path, "/lib/python3.") ||
           strstr(path, "/lib64/python3.") || find_in(generated, path);
}

bool python_path_is_interpreter(const char *path)
{
    static const char *const names[] = {"python*", "libpython*", "platform-python*", NULL};
    return find_in(names, base_name(path));
}

bool python_path_makes_arrays(const char *path)
{
    return strstr(path, "-packages/numpy/") || strstr(path, "/lib-dynload/");
}

/* ---- Mappings ---- */

Np__Mapping__Kind classify_mapping(const Np__Mapping *mapping)
{
    static const char *const anonymous[] = {"", "//anon*", "/dev/zero", "/anon_hugepage", NULL};
    static const char *const memory_files[] = {"/dev/shm/*", "/memfd:*", NULL};
    g_autofree char *path = mapping_path(mapping);
    if (find_in(anonymous, path))
        return NP__MAPPING__KIND__ANONYMOUS;
    if (g_str_has_prefix(path, "/SYSV"))
        return NP__MAPPING__KIND__SYSTEM_V;
    if (g_str_equal(path, "[heap]"))
        return NP__MAPPING__KIND__HEAP;
    if (g_str_equal(path, "[stack]"))
        return NP__MAPPING__KIND__STACK;
    if (mapping->hugetlb || find_in(memory_files, path))
        return NP__MAPPING__KIND__MEMORY_FILE;
    return *path == '/' ? NP__MAPPING__KIND__FILE : NP__MAPPING__KIND__OTHER;
}
