/* One thread fills an array, and all sum their own parts of it.
 *
 *     serial ROUNDS [PERCENT]
 *
 * With PERCENT the first of two threads has that much of it. With 0 rounds it prints its array's
 * address, and goes on until SIGUSR1. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef COUNT
#define COUNT (2L << 20)
#endif

static volatile sig_atomic_t is_stopped;

static void stop(int signal)
{
    is_stopped = signal;
}

static long sum_parts(const volatile long *values, long percent)
{
    long sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        long thread = omp_get_thread_num(), threads = omp_get_num_threads();
        long first = COUNT * thread / threads, end = COUNT * (thread + 1) / threads;
        if (percent)
            *(thread ? &first : &end) = COUNT * percent / 100;
        for (long i = first; i < end; i++)
            sum += values[i];
    }
    return sum;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    long percent = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    long *values = malloc(COUNT * sizeof(long)); /* @values */
    if (!values)
        return 1;
    for (long i = 0; i < COUNT; i++)
        values[i] = i;
    signal(SIGUSR1, stop);
    long sum = sum_parts(values, percent);
    if (!rounds)
        fprintf(stderr, "%p\n", (void *)values);
    for (long round = 1; round != rounds && !is_stopped; round++)
        if (sum_parts(values, percent) != sum)
            abort();
    printf("%ld\n", sum);
    free(values);
    return 0;
}
