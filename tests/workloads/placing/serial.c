/* One thread fills an array, and all sum their own parts of it.
 *
 *     serial ROUNDS [PERCENT]
 *
 * With PERCENT the first of two threads has that much of it. With 0 rounds it prints its array's
 * address, and goes on until there is a file named "stop". */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef COUNT
#define COUNT (2L << 20)
#endif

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
    long sum = sum_parts(values, percent);
    if (!rounds)
        fprintf(stderr, "%p\n", (void *)values);
    for (long round = 1; rounds ? round < rounds : access("stop", F_OK) != 0; round++)
        if (sum_parts(values, percent) != sum)
            abort();
    printf("%ld\n", sum);
    free(values);
    return 0;
}
