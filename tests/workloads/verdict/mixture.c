/* Runs kernels of known nature in turns, and prints the CPU seconds that each took.
 *
 *     mixture SECONDS KERNEL...
 */
#include <fcntl.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/placement/steady.h"

#define LARGE (64 * MIB / sizeof(long))
#define TURN_SECONDS 0.05
#define MOST_KERNELS 8

static long *first, *second;
static volatile long sink;

static void prepare_arrays(void)
{
    if (first)
        return;
    first = malloc(LARGE * sizeof *first);   /* @first */
    second = malloc(LARGE * sizeof *second); /* @second */
    check(first && second);
    for (size_t i = 0; i < LARGE; i++)
        first[i] = second[i] = (long)(i * 2654435761U % LARGE);
}

/* One word of each line, so that the loop waits for memory however fast that is. */
static void stream(void)
{
    for (size_t i = 0; i < LARGE; i += 8)
        first[i] += second[i];
}

static void triad(void)
{
    long *a = first;
    const long *b = a + LARGE / 2;
    for (size_t i = 0; i < LARGE / 2; i++)
        a[i] = b[i] + 3 * second[i];
}

static void gather(void)
{
    static size_t next;
    long sum = 0;
    for (size_t i = next; i < next + LARGE / 16; i++)
        sum += first[second[i]];
    next = (next + LARGE / 16) % LARGE;
    sink = sum;
}

/* The corner is 4 KiB of a large array. */
static void corner(void)
{
    long sum = 0;
    for (int round = 0; round < 10000; round++) {
        for (size_t i = 0; i < 512; i++)
            sum += ((volatile long *)second)[i];
    }
    sink = sum;
}

/* Each tile is used again and again, and then the next, so that over the run the use is even. */
static void tiles(void)
{
    static size_t tile;
    const size_t length = 4096;
    long sum = 0;
    for (int round = 0; round < 80000; round++) {
        for (size_t i = 0; i < length; i++)
            sum += ((volatile long *)first)[tile * length + i];
    }
    tile = (tile + 97) % (LARGE / length);
    sink = sum;
}

static void arithmetic(void)
{
    unsigned long value = (unsigned long)sink | 1;
    for (int i = 0; i < 2000000; i++)
        value = value * value + 12345;
    sink = (long)value;
}

static void refault(void)
{
    const size_t bytes = 8 * MIB;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED && madvise(pages, bytes, MADV_NOHUGEPAGE) == 0);
    for (size_t at = 0; at < bytes; at += 4096)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, bytes);
}

static void system_calls(void)
{
    static char buffer[MIB];
    int fd = open("/dev/urandom", O_RDONLY);
    check(fd >= 0 && read(fd, buffer, sizeof buffer) > 0);
    close(fd);
}

/* The second thread has nothing to do. Run it with OMP_WAIT_POLICY=active. */
static double seconds_of_work;
static void imbalance(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        double begin = seconds_of(CLOCK_THREAD_CPUTIME_ID);
        arithmetic();
        seconds_of_work += seconds_of(CLOCK_THREAD_CPUTIME_ID) - begin;
    }
}

/* A lock of the program's own, which nobody releases. */
static void spin(void)
{
    static atomic_int is_held = 1;
    for (int i = 0; i < 100000 && is_held; i++)
        __builtin_ia32_pause();
}

static const struct {
    const char *name;
    void (*run)(void);
    bool needs_arrays;
} kernels[] = {
    {"stream", stream, true}, {"triad", triad, true},         {"gather", gather, true},
    {"corner", corner, true}, {"tiles", tiles, true},         {"arithmetic", arithmetic},
    {"refault", refault},     {"system-calls", system_calls}, {"imbalance", imbalance},
    {"spin", spin},
};

static size_t kernel_named(const char *name)
{
    size_t index = 0;
    while (strcmp(kernels[index].name, name) != 0)
        check(++index < sizeof kernels / sizeof *kernels);
    return index;
}

static double cpu_seconds(void)
{
    return seconds_of(CLOCK_PROCESS_CPUTIME_ID);
}

int main(int argc, char **argv)
{
    check(argc > 2 && argc <= 2 + MOST_KERNELS);
    double start = seconds_of(CLOCK_MONOTONIC);
    for (int i = 2; i < argc; i++) {
        if (kernels[kernel_named(argv[i])].needs_arrays)
            prepare_arrays();
    }
    printf("prepared %f\n", seconds_of(CLOCK_MONOTONIC) - start);
    double spent[MOST_KERNELS] = {0};
    for (double end = cpu_seconds() + strtod(argv[1], NULL); cpu_seconds() < end;) {
        for (int i = 2; i < argc; i++) {
            double begin = cpu_seconds();
            while (cpu_seconds() < begin + TURN_SECONDS)
                kernels[kernel_named(argv[i])].run();
            spent[i - 2] += cpu_seconds() - begin;
        }
    }
    for (int i = 2; i < argc; i++)
        printf("%s %f\n", argv[i], spent[i - 2]);
    printf("imbalance-work %f\n", seconds_of_work);
}
