/* Every kind of call of an allocator that does not replace malloc, once small and once large. It is
 * built with MIMALLOC, TBB or neither, which is OpenMP, and as a program or as a plugin. */
#include "tests/workloads/agent/work.h"

static void *show(const char *marker, size_t bytes, void *block)
{
    CHECK(block);
    printf("%s %zu %zu\n", marker, bytes, (size_t)block);
    return keep(block);
}

#if defined MIMALLOC
#include <mimalloc.h>

static OPAQUE void allocate_each(size_t n)
{
    void *block = show("mi-malloc", n, mi_malloc(n));                 /* @mi-malloc */
    mi_free(show("mi-realloc", 3 * n, mi_realloc(block, 3 * n)));     /* @mi-realloc */
    mi_free(show("mi-calloc", 2 * n, mi_calloc(2, n)));               /* @mi-calloc */
    block = show("mi-aligned", n + 1, mi_zalloc_aligned(n + 1, 256)); /* @mi-aligned */
    mi_free_aligned(block, 256);
    CHECK(mi_posix_memalign(&block, 64, n + 2) == 0); /* @mi-posix */
    mi_free_size(show("mi-posix", n + 2, block), n + 2);
    mi_heap_t *heap = mi_heap_new();
    block = show("mi-heap", 4 * n, mi_heap_calloc_aligned(heap, 4, n, 64)); /* @mi-heap */
    block = mi_heap_recalloc_aligned_at(heap, block, 9, n, 64, 0);          /* @mi-grown */
    mi_free(show("mi-grown", 9 * n, block));
    mi_heap_delete(heap);
}

#elif defined TBB
#include <tbb/scalable_allocator.h>

static OPAQUE void allocate_each(size_t n)
{
    void *block = show("tbb-malloc", n, scalable_malloc(n));                   /* @tbb-malloc */
    scalable_free(show("tbb-realloc", 3 * n, scalable_realloc(block, 3 * n))); /* @tbb-realloc */
    scalable_free(show("tbb-calloc", 2 * n, scalable_calloc(2, n)));           /* @tbb-calloc */
    block = show("tbb-aligned", n + 1, scalable_aligned_malloc(n + 1, 256));   /* @tbb-aligned */
    scalable_aligned_free(block);
    CHECK(scalable_posix_memalign(&block, 64, n + 2) == 0); /* @tbb-posix */
    scalable_free(show("tbb-posix", n + 2, block));
}

#else
#include <omp.h>

void *kmp_malloc(size_t bytes); /* NOLINT(readability-redundant-declaration): not in GCC's header */
void kmp_free(void *block);     /* NOLINT(readability-redundant-declaration) */

static OPAQUE void allocate_each(size_t n)
{
    omp_allocator_handle_t any = omp_default_mem_alloc;
    void *block = show("omp-alloc", n, omp_alloc(n, any));                       /* @omp-alloc */
    omp_free(show("omp-more", 3 * n, omp_realloc(block, 3 * n, any, any)), any); /* @omp-more */
    omp_free(show("omp-calloc", 2 * n, omp_calloc(2, n, any)), any);             /* @omp-calloc */
    block = omp_aligned_alloc(64, n + 64, any);                                  /* @omp-aligned */
    omp_free(show("omp-aligned", n + 64, block), any);
    kmp_free(show("omp-kmp", n + 1, kmp_malloc(n + 1))); /* @omp-kmp */
}
#endif

int plugin_run(void);

int plugin_run(void)
{
    puts("marker bytes address"); /* which also allocates the buffer */
    allocate_each(192);
    allocate_each(64000);
    return 0;
}

int main(void)
{
    return plugin_run();
}
