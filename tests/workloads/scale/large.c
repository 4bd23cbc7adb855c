/* Has GIB gibibytes resident in small pages, at the price of 128 MiB: it maps two files many times.
 * A quarter is on node NODE, and the rest on node 0. Until its input ends it then maps and unmaps a
 * page again and again, and at last prints the longest that this took, in milliseconds.
 * Usage: large GIB NODE */
#include <numaif.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FILE_BYTES ((size_t)64 << 20)

static void map_copies(long count, long node)
{
    unsigned long nodes = 1UL << node;
    int file = memfd_create("large", 0);
    if (set_mempolicy(MPOL_BIND, &nodes, 64) != 0 || ftruncate(file, FILE_BYTES) != 0)
        exit(1);
    for (long i = 0; i < count; i++) {
        if (mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) == MAP_FAILED)
            exit(1);
    }
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long quarter = strtol(argv[1], NULL, 10) * 4;
    map_copies(quarter, strtol(argv[2], NULL, 10));
    map_copies(3 * quarter, 0);
    puts("ready");
    fflush(stdout);
    double longest_ms = 0;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1) == 0) {
        double began_ms = now_ms();
        munmap(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
        double took_ms = now_ms() - began_ms;
        longest_ms = took_ms > longest_ms ? took_ms : longest_ms;
    }
    printf("%.3f\n", longest_ms);
    return 0;
}
