// Every way to ask for a heap block, once small and once large, each with a size of its own.
#include <malloc.h>
#include <new>

#include "tests/workloads/agent/work.h"

extern "C" {
void *mallocx(size_t bytes, int flags) __attribute__((weak));
void *rallocx(void *block, size_t bytes, int flags) __attribute__((weak));
void sdallocx(void *block, size_t bytes, int flags) __attribute__((weak));
void *tc_malloc(size_t bytes) __attribute__((weak));
void tc_free(void *block) __attribute__((weak));
void *mi_malloc(size_t bytes) __attribute__((weak));
}

static void *show(const char *marker, size_t bytes, void *block)
{
    CHECK(block);
    printf("%s %zu %zu\n", marker, bytes, reinterpret_cast<size_t>(block));
    return keep(block);
}

static OPAQUE void allocate_each(size_t n)
{
    const std::align_val_t line{64};
    free(show("malloc", n, malloc(n)));                  // @malloc
    free(show("calloc", 2 * n, calloc(2, n)));           // @calloc
    void *block = show("resized", n + 1, malloc(n + 1)); // @resized
    CHECK(!keep(realloc(keep(block), SIZE_MAX / 4)));    // fails, and ends nothing
    free(show("realloc", 3 * n, realloc(block, 3 * n))); // @realloc
    CHECK(posix_memalign(&block, 64, n + 2) == 0);       // @posix
    free(show("posix", n + 2, block));
    free(show("aligned", n + 64, aligned_alloc(64, n + 64))); // @aligned
    free(show("memalign", n + 3, memalign(128, n + 3)));      // @memalign
    free(show("valloc", n + 4, valloc(n + 4)));               // @valloc
    // The analyzer loses each block in show(), and so misses its deletion.
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
    operator delete(show("new", n + 5, operator new(n + 5)), n + 5);           // @new
    operator delete[](show("array", n + 6, operator new[](n + 6)));            // @array
    operator delete(show("quiet", n + 7, operator new(n + 7, std::nothrow)));  // @quiet
    operator delete(show("wide", n + 128, operator new(n + 128, line)), line); // @wide
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
    if (mallocx) {
        block = show("mallocx", n + 8, mallocx(n + 8, 0));                    // @mallocx
        sdallocx(show("rallocx", 4 * n, rallocx(block, 4 * n, 0)), 4 * n, 0); // @rallocx
    }
    if (tc_malloc)
        tc_free(show("tc", n + 9, tc_malloc(n + 9))); // @tc
}

static bool throws()
{
    try {
        operator delete(keep(operator new(SIZE_MAX / 4)));
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

int main()
{
    puts("marker bytes address"); // which also allocates the buffer
    CHECK(mi_malloc || throws()); // mimalloc, built as C, aborts instead
    allocate_each(192);
    allocate_each(64000);
}
