/* Two threads map, touch and unmap arrays, so that page faults come as fast as they can.
 *
 *     flood ROUNDS [CPU CPU]
 *
 * Each round touches 4 MiB at each marked line in each thread. */
#include <linux/mempolicy.h>

#include "tests/workloads/probes/facts.h"

enum { BYTES = 4 << 20, PAGES = BYTES / 4096 };

static long rounds;

static char *small_pages(int flags)
{
    char *start = mmap(NULL, BYTES, READ_WRITE, flags, -1, 0);
    CHECK(start != MAP_FAILED && madvise(start, BYTES, MADV_NOHUGEPAGE) == 0);
    return start;
}

__attribute__((noinline)) static void touch_in_every_order(volatile char *const arrays[5])
{
    for (size_t page = 0; page < PAGES; page++) {
        arrays[0][page * PAGE] = 1; /* @first-of-two */
        arrays[1][page * PAGE] = 1; /* @second-of-two */
    }
    for (size_t page = 0; page < PAGES; page++)
        arrays[2][page * 7919 % PAGES * PAGE] = 1; /* @scattered */
    for (size_t page = 0; page < PAGES; page++)
        arrays[3][page * PAGE] = 1; /* @shared */
    for (size_t page = 0; page < PAGES; page++)
        arrays[4][page * PAGE] = 1; /* @interleaved */
}

static void *work(void *cpu)
{
    if (cpu)
        pin_to((int)strtol(cpu, NULL, 10));
    unsigned long nodes = cpu ? 3 : 1;
    for (long round = 0; round < rounds; round++) {
        char *arrays[] = {small_pages(PRIVATE), small_pages(PRIVATE), small_pages(PRIVATE),
                          small_pages(SHARED),  small_pages(PRIVATE), small_pages(PRIVATE)};
        CHECK(syscall(SYS_mbind, arrays[4], BYTES, MPOL_INTERLEAVE, &nodes, 3, 0) == 0);
        touch_in_every_order((volatile char *const *)arrays);
        for (size_t page = 0; page < PAGES; page++)
            (void)((volatile char *)arrays[5])[page * PAGE]; /* @only-read */
        for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
            munmap(arrays[i], BYTES);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 || argc == 4);
    rounds = strtol(argv[1], NULL, 10);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, work, argc == 4 ? argv[3] : NULL) == 0);
    work(argc == 4 ? argv[2] : NULL);
    return pthread_join(other, NULL);
}
