/* Allocates in many ways, and prints what the kernel says of each block:
 * NAME POLICY NODES FLAG, with the policy of its middle and the node of each eighth of it. */
#include <malloc.h>
#include <numaif.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BYTES = 8 << 20, PIECES = 8, PAGE = 4096 };

static char table[BYTES];

/* smaps has "hg" for MADV_HUGEPAGE, and "nh" for its opposite. */
static const char *huge_page_flag(const char *address)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    const char *flag = "-";
    int is_inside = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-')
            is_inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, 0, 16);
        if (is_inside && strncmp(line, "VmFlags", 7) == 0)
            flag = strstr(line, " hg") ? "huge" : strstr(line, " nh") ? "small" : "-";
    }
    if (maps)
        fclose(maps);
    return flag;
}

static void show(const char *name, char *block, size_t bytes)
{
    static const char *const modes[] = {"default", "preferred", "bind", "interleave"};
    memset(block, 1, bytes);
    int mode = 0;
    get_mempolicy(&mode, NULL, 0, block + bytes / 2, MPOL_F_ADDR);
    printf("%s %s ", name, modes[mode]);
    for (int piece = 0; piece < PIECES; piece++) {
        int node = -1;
        get_mempolicy(&node, NULL, 0, block + bytes / PIECES * piece + bytes / PIECES / 2,
                      MPOL_F_ADDR | MPOL_F_NODE);
        printf("%d", node);
    }
    printf(" %s\n", huge_page_flag(block + bytes / 2));
}

static __attribute__((noinline)) char *checked(char *block)
{
    if (!block || block == MAP_FAILED)
        exit(9);
    return block;
}

static __attribute__((noinline)) char *wrapper(size_t bytes)
{
    return checked(malloc(bytes));
}

static inline __attribute__((always_inline)) char *inlined(size_t bytes)
{
    return checked(calloc(bytes, 1));
}

static void use_mapping(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *mapped = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, flags, -1, 0); /* @mapped */
    show("mapped", checked(mapped), BYTES);
    char *grown = checked(mremap(mapped, BYTES, (size_t)2 * BYTES, MREMAP_MAYMOVE));
    munmap(grown, (size_t)2 * BYTES);
}

/* Three blocks side by side in the heap, on pages that exist already. */
static void use_heap_again(void)
{
    enum { SMALL = 3 << 20 };
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    char *old = wrapper((size_t)4 * SMALL);
    show("old", old, (size_t)4 * SMALL);
    free(old);
    char *before = wrapper(SMALL);
    char *recycled = wrapper(SMALL); /* @recycled */
    char *after = wrapper(SMALL);
    show("recycled", recycled, SMALL);
    show("end-of-before", before + SMALL - PAGE, PAGE);
    show("start-of-after", after, PAGE);
    free(recycled);
    char *heir = wrapper(SMALL);
    show(heir == recycled ? "heir" : "stranger", heir, SMALL);
    free(before);
    free(heir);
    free(after);
}

int main(int argc, char **argv)
{
    char *plain = malloc(BYTES);     /* @plain */
    char *other = malloc(BYTES + 1); /* @other */
    char *wrapped = wrapper(BYTES);  /* @wrapped */
    char *sibling = wrapper(BYTES);
    char *zeroed = inlined(BYTES); /* @zeroed */
    char *tiny = malloc(PAGE);     /* @tiny */
    show("plain", checked(plain), BYTES);
    show("other", checked(other), BYTES);
    show("wrapped", wrapped, BYTES);
    show("sibling", sibling, BYTES);
    show("zeroed", zeroed, BYTES);
    show("tiny", checked(tiny), PAGE);
    show("table", table, BYTES);
    use_mapping();
    use_heap_again();
    char *blocks[] = {plain, other, wrapped, sibling, zeroed, tiny};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
