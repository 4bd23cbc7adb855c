/* Maps, touches and unmaps 32 MiB of small pages for some seconds, and prints the nanoseconds of
 * one page fault: the median of the later rounds. */
#include "tests/workloads/probes/facts.h"

enum { BYTES = 32 << 20, MOST_ROUNDS = 1 << 16 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int rising(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    static double times[MOST_ROUNDS];
    CHECK(argc == 2);
    size_t rounds = 0;
    for (double end = now_ns() + 1e9 * strtod(argv[1], NULL);
         now_ns() < end && rounds < MOST_ROUNDS;) {
        volatile char *start = mmap(NULL, BYTES, READ_WRITE, PRIVATE, -1, 0);
        CHECK(start != MAP_FAILED && madvise((void *)start, BYTES, MADV_NOHUGEPAGE) == 0);
        double begin = now_ns();
        for (size_t offset = 0; offset < BYTES; offset += PAGE)
            start[offset] = 1;
        times[rounds++] = (now_ns() - begin) * PAGE / BYTES;
        munmap((void *)start, BYTES);
    }
    size_t first = rounds / 4;
    qsort(times + first, rounds - first, sizeof *times, rising);
    printf("%f\n", times[(first + rounds) / 2]);
    return 0;
}
