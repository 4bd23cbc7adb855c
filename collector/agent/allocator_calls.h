/* The entry points of allocators, beyond the C library's names.
 *
 * The last columns tell from the arguments a to d which block, or how many bytes. */
#pragma once

/* Of whichever library replaces malloc. */
#define MALLOC_LIBRARY_FUNCTIONS(ALLOCATES, RESIZES, FREES, STORES) \
    ALLOCATES(_Znwm, CALL_NEW, a)                                   \
    ALLOCATES(_Znam, CALL_NEW, a)                                   \
    ALLOCATES(_ZnwmRKSt9nothrow_t, CALL_NEW, a)                     \
    ALLOCATES(_ZnamRKSt9nothrow_t, CALL_NEW, a)                     \
    ALLOCATES(_ZnwmSt11align_val_t, CALL_NEW, a)                    \
    ALLOCATES(_ZnamSt11align_val_t, CALL_NEW, a)                    \
    ALLOCATES(_ZnwmSt11align_val_tRKSt9nothrow_t, CALL_NEW, a)      \
    ALLOCATES(_ZnamSt11align_val_tRKSt9nothrow_t, CALL_NEW, a)      \
    FREES(_ZdlPv, a)                                                \
    FREES(_ZdaPv, a)                                                \
    FREES(_ZdlPvm, a)                                               \
    FREES(_ZdaPvm, a)                                               \
    FREES(_ZdlPvRKSt9nothrow_t, a)                                  \
    FREES(_ZdaPvRKSt9nothrow_t, a)                                  \
    FREES(_ZdlPvSt11align_val_t, a)                                 \
    FREES(_ZdaPvSt11align_val_t, a)                                 \
    FREES(_ZdlPvmSt11align_val_t, a)                                \
    FREES(_ZdaPvmSt11align_val_t, a)                                \
    FREES(_ZdlPvSt11align_val_tRKSt9nothrow_t, a)                   \
    FREES(_ZdaPvSt11align_val_tRKSt9nothrow_t, a)                   \
    ALLOCATES(mallocx, CALL_MALLOCX, a)                             \
    RESIZES(rallocx, CALL_RALLOCX, a, b)                            \
    FREES(dallocx, a)                                               \
    FREES(sdallocx, a)                                              \
    ALLOCATES(tc_malloc, CALL_MALLOC, a)                            \
    ALLOCATES(tc_calloc, CALL_CALLOC, (a) * (b))                    \
    ALLOCATES(tc_memalign, CALL_MEMALIGN, b)                        \
    STORES(tc_posix_memalign, CALL_POSIX_MEMALIGN, a, c)            \
    RESIZES(tc_realloc, CALL_REALLOC, a, b)                         \
    FREES(tc_free, a)                                               \
    FREES(tc_free_sized, a)

#define MEMKIND_FUNCTIONS(ALLOCATES, RESIZES, FREES, STORES) \
    ALLOCATES(hbw_malloc, CALL_HBW, a)                       \
    ALLOCATES(hbw_calloc, CALL_HBW, (a) * (b))               \
    STORES(hbw_posix_memalign, CALL_HBW, a, c)               \
    STORES(hbw_posix_memalign_psize, CALL_HBW, a, c)         \
    RESIZES(hbw_realloc, CALL_HBW, a, b)                     \
    FREES(hbw_free, a)                                       \
    ALLOCATES(memkind_malloc, CALL_MEMKIND, b)               \
    ALLOCATES(memkind_calloc, CALL_MEMKIND, (b) * (c))       \
    STORES(memkind_posix_memalign, CALL_MEMKIND, b, d)       \
    RESIZES(memkind_realloc, CALL_MEMKIND, b, c)             \
    FREES(memkind_free, b)

/* mimalloc has most calls also with an alignment, and with an aligned offset. */
#define MIMALLOC_FORMS(KIND, verb, ...)              \
    KIND(verb, CALL_MIMALLOC, __VA_ARGS__)           \
    KIND(verb##_aligned, CALL_MIMALLOC, __VA_ARGS__) \
    KIND(verb##_aligned_at, CALL_MIMALLOC, __VA_ARGS__)

#define MIMALLOC_FUNCTIONS(ALLOCATES, RESIZES, FREES, STORES)        \
    MIMALLOC_FORMS(ALLOCATES, mi_malloc, a)                          \
    MIMALLOC_FORMS(ALLOCATES, mi_zalloc, a)                          \
    MIMALLOC_FORMS(ALLOCATES, mi_calloc, (a) * (b))                  \
    MIMALLOC_FORMS(RESIZES, mi_realloc, a, b)                        \
    MIMALLOC_FORMS(RESIZES, mi_rezalloc, a, b)                       \
    MIMALLOC_FORMS(RESIZES, mi_recalloc, a, (b) * (c))               \
    ALLOCATES(mi_malloc_small, CALL_MIMALLOC, a)                     \
    ALLOCATES(mi_mallocn, CALL_MIMALLOC, (a) * (b))                  \
    RESIZES(mi_reallocn, CALL_MIMALLOC, a, (b) * (c))                \
    RESIZES(mi_reallocf, CALL_MIMALLOC, a, b)                        \
    MIMALLOC_FORMS(ALLOCATES, mi_heap_malloc, b)                     \
    MIMALLOC_FORMS(ALLOCATES, mi_heap_zalloc, b)                     \
    MIMALLOC_FORMS(ALLOCATES, mi_heap_calloc, (b) * (c))             \
    MIMALLOC_FORMS(RESIZES, mi_heap_realloc, b, c)                   \
    MIMALLOC_FORMS(RESIZES, mi_heap_rezalloc, b, c)                  \
    MIMALLOC_FORMS(RESIZES, mi_heap_recalloc, b, (c) * (d))          \
    ALLOCATES(mi_heap_malloc_small, CALL_MIMALLOC, b)                \
    ALLOCATES(mi_heap_mallocn, CALL_MIMALLOC, (b) * (c))             \
    RESIZES(mi_heap_reallocn, CALL_MIMALLOC, b, (c) * (d))           \
    RESIZES(mi_heap_reallocf, CALL_MIMALLOC, b, c)                   \
    ALLOCATES(mi_zalloc_small, CALL_MIMALLOC, a)                     \
    ALLOCATES(mi_valloc, CALL_MIMALLOC, a)                           \
    ALLOCATES(mi_pvalloc, CALL_MIMALLOC, a)                          \
    ALLOCATES(mi_new, CALL_MIMALLOC, a)                              \
    ALLOCATES(mi_new_nothrow, CALL_MIMALLOC, a)                      \
    ALLOCATES(mi_new_aligned, CALL_MIMALLOC, a)                      \
    ALLOCATES(mi_new_aligned_nothrow, CALL_MIMALLOC, a)              \
    ALLOCATES(mi_memalign, CALL_MIMALLOC, b)                         \
    ALLOCATES(mi_aligned_alloc, CALL_MIMALLOC, b)                    \
    ALLOCATES(mi_heap_alloc_new, CALL_MIMALLOC, b)                   \
    ALLOCATES(mi_new_n, CALL_MIMALLOC, (a) * (b))                    \
    ALLOCATES(mi_heap_alloc_new_n, CALL_MIMALLOC, (b) * (c))         \
    STORES(mi_posix_memalign, CALL_MIMALLOC, a, c)                   \
    RESIZES(mi_new_realloc, CALL_MIMALLOC, a, b)                     \
    RESIZES(mi_new_reallocn, CALL_MIMALLOC, a, (b) * (c))            \
    RESIZES(mi_reallocarray, CALL_MIMALLOC, a, (b) * (c))            \
    RESIZES(mi_aligned_recalloc, CALL_MIMALLOC, a, (b) * (c))        \
    RESIZES(mi_aligned_offset_recalloc, CALL_MIMALLOC, a, (b) * (c)) \
    FREES(mi_free, a)                                                \
    FREES(mi_cfree, a)                                               \
    FREES(mi_free_size, a)                                           \
    FREES(mi_free_aligned, a)                                        \
    FREES(mi_free_size_aligned, a)

#define TBB_FUNCTIONS(ALLOCATES, RESIZES, FREES, STORES)   \
    ALLOCATES(scalable_malloc, CALL_SCALABLE, a)           \
    ALLOCATES(scalable_calloc, CALL_SCALABLE, (a) * (b))   \
    ALLOCATES(scalable_aligned_malloc, CALL_SCALABLE, a)   \
    STORES(scalable_posix_memalign, CALL_SCALABLE, a, c)   \
    RESIZES(scalable_realloc, CALL_SCALABLE, a, b)         \
    RESIZES(scalable_aligned_realloc, CALL_SCALABLE, a, b) \
    FREES(scalable_free, a)                                \
    FREES(scalable_aligned_free, a)

/* Of LLVM's and Intel's runtime, with what compilers call for an allocate clause. GCC's runtime
 * passes each request on to malloc. */
#define OPENMP_FUNCTIONS(ALLOCATES, RESIZES, FREES, STORES) \
    ALLOCATES(omp_alloc, CALL_OPENMP, a)                    \
    ALLOCATES(omp_aligned_alloc, CALL_OPENMP, b)            \
    ALLOCATES(omp_calloc, CALL_OPENMP, (a) * (b))           \
    ALLOCATES(omp_aligned_calloc, CALL_OPENMP, (b) * (c))   \
    RESIZES(omp_realloc, CALL_OPENMP, a, b)                 \
    FREES(omp_free, a)                                      \
    ALLOCATES(__kmpc_alloc, CALL_OPENMP, b)                 \
    ALLOCATES(__kmpc_aligned_alloc, CALL_OPENMP, c)         \
    ALLOCATES(__kmpc_calloc, CALL_OPENMP, (b) * (c))        \
    RESIZES(__kmpc_realloc, CALL_OPENMP, b, c)              \
    FREES(__kmpc_free, b)                                   \
    ALLOCATES(GOMP_alloc, CALL_OPENMP, b)                   \
    FREES(GOMP_free, a)                                     \
    ALLOCATES(kmp_malloc, CALL_OPENMP, a)                   \
    ALLOCATES(kmp_aligned_malloc, CALL_OPENMP, a)           \
    ALLOCATES(kmp_calloc, CALL_OPENMP, (a) * (b))           \
    RESIZES(kmp_realloc, CALL_OPENMP, a, b)                 \
    FREES(kmp_free, a)                                      \
    ALLOCATES(kmpc_malloc, CALL_OPENMP, a)                  \
    ALLOCATES(kmpc_aligned_malloc, CALL_OPENMP, a)          \
    ALLOCATES(kmpc_calloc, CALL_OPENMP, (a) * (b))          \
    RESIZES(kmpc_realloc, CALL_OPENMP, a, b)                \
    FREES(kmpc_free, a)
