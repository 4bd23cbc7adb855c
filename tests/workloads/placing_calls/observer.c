/* A library that prints where the kernel has the pages of a range, for programs in any language. */
#include <numaif.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/placement/steady.h"

static size_t huge_kib_at(uintptr_t address)
{
    FILE *areas = fopen("/proc/self/smaps", "r");
    check(areas);
    char line[512];
    size_t kib = 0;
    for (int inside = 0; fgets(line, sizeof line, areas);) {
        char *rest = NULL;
        uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-')
            inside = start <= address && address < strtoul(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "AnonHugePages:", 14) == 0)
            kib = strtoul(line + 14, NULL, 10);
    }
    fclose(areas);
    return kib;
}

/* One line: the node of each whole page, the KiB on huge pages, and the thread's policy. */
void observe(char *address, size_t bytes)
{
    size_t page = getpagesize();
    for (char *at = address + -(uintptr_t)address % page; at + page <= address + bytes;
         at += page) {
        int node = 0;
        check(get_mempolicy(&node, NULL, 0, at, MPOL_F_NODE | MPOL_F_ADDR) == 0);
        printf("%d", node);
    }
    int mode = 0;
    check(get_mempolicy(&mode, NULL, 0, NULL, 0) == 0);
    printf(" %zu %d\n", huge_kib_at((uintptr_t)address + bytes / 2), mode);
    fflush(stdout);
}
