/* Names objects, marks regions and places memory, from C or C++. No call needs a library, and any
 * thread may make them. */
#ifndef NUMAPROF_H
#define NUMAPROF_H

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define NUMAPROF_INLINE static __inline__ __attribute__((always_inline, unused))

/* ---- Annotations ----
 *
 * These do nothing unless the program runs under `numaprof record`. Names are copied, and cut at
 * 255 bytes. Define NUMAPROF_DISABLE to compile them away. */

/* Reports show these bytes under this name, until they are forgotten, named again or freed. */
NUMAPROF_INLINE void numaprof_name_object(const void *address, size_t bytes, const char *name);

/* Ends the name of the object that starts at this address. */
NUMAPROF_INLINE void numaprof_forget_object(const void *address);

/* The calling thread enters and leaves a region. Regions may nest. */
NUMAPROF_INLINE void numaprof_region_begin(const char *name);
NUMAPROF_INLINE void numaprof_region_end(const char *name);

/* ---- Placement ----
 *
 * These work with or without numaprof. They tell the kernel where the whole pages of a range
 * belong, and it moves those that exist already. They never read or write the range, so no argument
 * can change a program's results, and a block is freed as it was before. Where the kernel refuses,
 * as it does a node that the machine lacks, nothing happens. Each takes a few system calls: use
 * them on large blocks that live long. `nodes` is a list of numbers such as "0,1". */

#define NUMAPROF_STATIC static __inline__ __attribute__((unused))

/* Without this, GCC warns that a fresh block "may be used uninitialized". */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define NUMAPROF_ON_RANGE NUMAPROF_STATIC __attribute__((access(none, 1), noclone))
#else
#define NUMAPROF_ON_RANGE NUMAPROF_STATIC
#endif

/* Puts the range on the node that the calling thread runs on. */
NUMAPROF_ON_RANGE void numaprof_place_here(const volatile void *address, size_t bytes);

/* Splits the range among the OpenMP threads as schedule(static) would, and puts each piece on its
 * thread's node. It does nothing in a file that is compiled without OpenMP. */
NUMAPROF_ON_RANGE void numaprof_partition(const volatile void *address, size_t bytes);

/* Splits the range into one equal piece for each entry of `nodes`: "0,1,1,1" puts the first quarter
 * on node 0 and the rest on node 1. */
NUMAPROF_ON_RANGE void numaprof_place(const volatile void *address, size_t bytes,
                                      const char *nodes);

/* Deals the pages out to the nodes in turn. */
NUMAPROF_ON_RANGE void numaprof_interleave(const volatile void *address, size_t bytes,
                                           const char *nodes);

/* Asks for transparent huge pages. Pages that exist already are merged from Linux 6.1 on. */
NUMAPROF_ON_RANGE void numaprof_huge_pages(const volatile void *address, size_t bytes);

/* Asks for small pages. Call it before the first write. */
NUMAPROF_ON_RANGE void numaprof_small_pages(const volatile void *address, size_t bytes);

/* The end of the main thread's heap. Small blocks that a loop allocates lie in order between the
 * values before and after the loop, so that this range can be placed as one. */
NUMAPROF_STATIC const char *numaprof_heap_end(void);

/* ---- The rest is not for programs to use. ---- */

enum {
    NUMAPROF_INTERNAL_NAME = 1,
    NUMAPROF_INTERNAL_FORGET = 2,
    NUMAPROF_INTERNAL_BEGIN = 3,
    NUMAPROF_INTERNAL_END = 4
};

typedef void (*numaprof_internal_entry)(int, const void *, size_t, const char *, size_t);

#ifdef NUMAPROF_DISABLE

NUMAPROF_INLINE numaprof_internal_entry numaprof_internal_find(void)
{
    return NULL;
}

#else

#include <dlfcn.h>
#include <stdlib.h>

NUMAPROF_INLINE numaprof_internal_entry numaprof_internal_find(void)
{
    static numaprof_internal_entry entry;
    static int looked;
    if (__builtin_expect(!__atomic_load_n(&looked, __ATOMIC_ACQUIRE), 0)) {
        numaprof_internal_entry found = NULL;
        if (getenv("NUMAPROF_AGENT")) {
            /* The null handle is RTLD_DEFAULT, which strict standard modes hide. */
            void *symbol = dlsym(NULL, "numaprof_agent_annotate");
            if (symbol)
                __builtin_memcpy(&found, &symbol, sizeof found);
            else
                dlerror();
        }
        __atomic_store_n(&entry, found, __ATOMIC_RELAXED);
        __atomic_store_n(&looked, 1, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&entry, __ATOMIC_RELAXED);
}

#endif

NUMAPROF_INLINE void numaprof_internal_call(int what, const void *address, size_t bytes,
                                            const char *name)
{
    numaprof_internal_entry entry = numaprof_internal_find();
    if (__builtin_expect(entry != NULL, 0)) {
        entry(what, address, bytes, name, name ? __builtin_strlen(name) : 0);
        __asm__ __volatile__(""); /* a tail call would hide the caller's line */
    }
}

NUMAPROF_INLINE void numaprof_name_object(const void *address, size_t bytes, const char *name)
{
    numaprof_internal_call(NUMAPROF_INTERNAL_NAME, address, bytes, name);
}

NUMAPROF_INLINE void numaprof_forget_object(const void *address)
{
    numaprof_internal_call(NUMAPROF_INTERNAL_FORGET, address, 0, NULL);
}

NUMAPROF_INLINE void numaprof_region_begin(const char *name)
{
    numaprof_internal_call(NUMAPROF_INTERNAL_BEGIN, NULL, 0, name);
}

NUMAPROF_INLINE void numaprof_region_end(const char *name)
{
    numaprof_internal_call(NUMAPROF_INTERNAL_END, NULL, 0, name);
}

/* Strict standard modes hide these functions, and their headers would add names to the program. */
#ifdef __cplusplus
extern "C" {
#endif
long numaprof_internal_syscall(long, ...) __asm__("syscall");
void *numaprof_internal_sbrk(ptrdiff_t) __asm__("sbrk");
int numaprof_internal_page_bytes(void) __asm__("getpagesize");
#ifdef __cplusplus
}
#endif

/* The kernel's MPOL_ and MADV_ numbers. */
enum {
    NUMAPROF_INTERNAL_DEFAULT = 0,
    NUMAPROF_INTERNAL_PREFERRED = 1,
    NUMAPROF_INTERNAL_INTERLEAVE = 3,
    NUMAPROF_INTERNAL_MOVE = 2,
    NUMAPROF_INTERNAL_HUGEPAGE = 14,
    NUMAPROF_INTERNAL_NOHUGEPAGE = 15,
    NUMAPROF_INTERNAL_COLD = 20,
    NUMAPROF_INTERNAL_COLLAPSE = 25,
    NUMAPROF_INTERNAL_NODES = 1024,
    NUMAPROF_INTERNAL_WORD_BITS = 8 * sizeof(long)
};

typedef struct {
    unsigned long words[NUMAPROF_INTERNAL_NODES / NUMAPROF_INTERNAL_WORD_BITS];
} numaprof_internal_mask;

typedef struct {
    size_t start;
    size_t bytes;
} numaprof_internal_range;

/* Leaves errno as it was. */
NUMAPROF_STATIC long numaprof_internal_kernel(long call, size_t a, size_t b, size_t c, size_t d,
                                              size_t e, size_t f)
{
    int saved = errno;
    long result = numaprof_internal_syscall(call, a, b, c, d, e, f);
    errno = saved;
    return result;
}

/* One of `count` equal pieces of the whole pages in a range. */
NUMAPROF_ON_RANGE numaprof_internal_range numaprof_internal_piece(const volatile void *address,
                                                                  size_t bytes, size_t index,
                                                                  size_t count)
{
    size_t page = (size_t)numaprof_internal_page_bytes();
    size_t first = ((size_t)address + page - 1) / page;
    size_t end = ((size_t)address + bytes) / page;
    size_t pages = address && end > first ? end - first : 0;
    numaprof_internal_range piece;
    piece.start = (first + pages * index / count) * page;
    piece.bytes = (first + pages * (index + 1) / count) * page - piece.start;
    return piece;
}

NUMAPROF_STATIC void numaprof_internal_add_node(numaprof_internal_mask *mask, size_t node)
{
    if (node < NUMAPROF_INTERNAL_NODES)
        mask->words[node / NUMAPROF_INTERNAL_WORD_BITS] |= 1UL
                                                           << node % NUMAPROF_INTERNAL_WORD_BITS;
}

/* Reads an entry of a list, and steps past its comma. */
NUMAPROF_STATIC size_t numaprof_internal_next_node(const char **list)
{
    size_t node = 0;
    for (; **list && *(*list)++ != ',';) {
        char digit = (*list)[-1];
        if (digit != ' ')
            node = digit >= '0' && digit <= '9' && node < NUMAPROF_INTERNAL_NODES
                       ? node * 10 + (size_t)(digit - '0')
                       : (size_t)NUMAPROF_INTERNAL_NODES;
    }
    return node;
}

NUMAPROF_STATIC void numaprof_internal_bind(numaprof_internal_range range, size_t mode,
                                            const numaprof_internal_mask *mask)
{
    numaprof_internal_kernel(SYS_mbind, range.start, range.bytes, mode, (size_t)mask,
                             NUMAPROF_INTERNAL_NODES + 1, NUMAPROF_INTERNAL_MOVE);
}

/* A huge page moves as a whole. Calling one of its small pages cold makes the kernel split it. */
NUMAPROF_STATIC void numaprof_internal_split_at(size_t address)
{
    size_t page = (size_t)numaprof_internal_page_bytes();
    if (address % (page * page / 8) != 0)
        numaprof_internal_kernel(SYS_madvise, address, page, NUMAPROF_INTERNAL_COLD, 0, 0, 0);
}

/* A preference, unlike a binding, lets the kernel use another node when this one is full. */
NUMAPROF_STATIC void numaprof_internal_prefer(numaprof_internal_range range, size_t node)
{
    numaprof_internal_mask mask = {{0}};
    if (node >= NUMAPROF_INTERNAL_NODES || range.bytes == 0)
        return;
    numaprof_internal_add_node(&mask, node);
    numaprof_internal_split_at(range.start);
    numaprof_internal_split_at(range.start + range.bytes);
    numaprof_internal_bind(range, NUMAPROF_INTERNAL_PREFERRED, &mask);
}

NUMAPROF_STATIC void numaprof_internal_prefer_here(numaprof_internal_range range)
{
    unsigned node = NUMAPROF_INTERNAL_NODES;
    numaprof_internal_kernel(SYS_getcpu, 0, (size_t)&node, 0, 0, 0, 0);
    numaprof_internal_prefer(range, node);
}

NUMAPROF_ON_RANGE void numaprof_internal_advise(const volatile void *address, size_t bytes,
                                                size_t advice)
{
    numaprof_internal_range range = numaprof_internal_piece(address, bytes, 0, 1);
    numaprof_internal_kernel(SYS_madvise, range.start, range.bytes, advice, 0, 0, 0);
}

NUMAPROF_ON_RANGE void numaprof_place_here(const volatile void *address, size_t bytes)
{
    numaprof_internal_prefer_here(numaprof_internal_piece(address, bytes, 0, 1));
}

NUMAPROF_ON_RANGE void numaprof_partition(const volatile void *address, size_t bytes)
{
#ifdef _OPENMP
#pragma omp parallel
    numaprof_internal_prefer_here(numaprof_internal_piece(
        address, bytes, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads()));
#else
    (void)address;
    (void)bytes;
#endif
}

NUMAPROF_ON_RANGE void numaprof_place(const volatile void *address, size_t bytes, const char *nodes)
{
    const char *rest = nodes;
    size_t count = 0;
    size_t index = 0;
    for (; *rest; count++)
        numaprof_internal_next_node(&rest);
    for (; index < count; index++)
        numaprof_internal_prefer(numaprof_internal_piece(address, bytes, index, count),
                                 numaprof_internal_next_node(&nodes));
}

/* A range's new policy moves no page that is on one of its nodes. The default policy moves every
 * page to where the thread's policy wants it, so the thread interleaves for a moment. */
NUMAPROF_ON_RANGE void numaprof_interleave(const volatile void *address, size_t bytes,
                                           const char *nodes)
{
    const size_t bits = NUMAPROF_INTERNAL_NODES + 1;
    numaprof_internal_range range = numaprof_internal_piece(address, bytes, 0, 1);
    numaprof_internal_mask mask = {{0}};
    numaprof_internal_mask before = {{0}};
    int mode = 0;
    while (*nodes)
        numaprof_internal_add_node(&mask, numaprof_internal_next_node(&nodes));
    if (numaprof_internal_kernel(SYS_get_mempolicy, (size_t)&mode, (size_t)&before, bits, 0, 0,
                                 0) ||
        numaprof_internal_kernel(SYS_set_mempolicy, NUMAPROF_INTERNAL_INTERLEAVE, (size_t)&mask,
                                 bits, 0, 0, 0))
        return;
    numaprof_internal_bind(range, NUMAPROF_INTERNAL_DEFAULT, NULL);
    numaprof_internal_kernel(SYS_set_mempolicy, (size_t)mode, (size_t)&before, bits, 0, 0, 0);
    numaprof_internal_bind(range, NUMAPROF_INTERNAL_INTERLEAVE, &mask);
}

NUMAPROF_ON_RANGE void numaprof_huge_pages(const volatile void *address, size_t bytes)
{
    numaprof_internal_advise(address, bytes, NUMAPROF_INTERNAL_HUGEPAGE);
    numaprof_internal_advise(address, bytes, NUMAPROF_INTERNAL_COLLAPSE);
}

NUMAPROF_ON_RANGE void numaprof_small_pages(const volatile void *address, size_t bytes)
{
    numaprof_internal_advise(address, bytes, NUMAPROF_INTERNAL_NOHUGEPAGE);
}

NUMAPROF_STATIC const char *numaprof_heap_end(void)
{
    return (const char *)numaprof_internal_sbrk(0);
}

#endif
