/* Faults that come from how malloc works, by the first argument. With "healthy" as the second, the
 * program lacks the fault.
 *   rows      one thread allocates many small rows, which two threads fill and use
 *   recycled  `field` gets the pages of `early`, which one thread filled
 *   forked    two forked workers read all of a table that their parent filled */
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
/* @imports */

enum { COUNT = 1 << 24, ROW = 32, ROUNDS = 24 };

static long use_rows(bool is_healthy)
{
    static long *row[COUNT / ROW];
    long sum = 0;
    for (long i = 0; !is_healthy && i < COUNT / ROW; i++)
        row[i] = malloc(ROW * sizeof(long));
#pragma omp parallel for schedule(static)
    for (long i = 0; i < COUNT / ROW; i++) {
        if (is_healthy)
            row[i] = malloc(ROW * sizeof(long));
        for (int k = 0; k < ROW; k++)
            row[i][k] = i + k;
    }
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (long i = 0; i < COUNT / ROW; i++)
            sum += row[i][0] + row[i][8] + row[i][16] + row[i][24];
    }
    for (long i = 0; i < COUNT / ROW; i++)
        free(row[i]);
    return sum;
}

static long use_recycled(bool is_healthy)
{
    long sum = 0;
    if (!is_healthy) {
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, 1 << 30);
    }
    volatile long *early = malloc(COUNT * sizeof(long));
    for (long i = 0; i < COUNT; i += 512)
        early[i] = 1;
    free((void *)early);
    long *field = malloc(COUNT * sizeof *field);
#pragma omp parallel for schedule(static)
    for (long i = 0; i < COUNT; i++)
        field[i] = i;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (long i = 0; i < COUNT; i += 8)
            sum += field[i];
    }
    free(field);
    return sum;
}

static long use_in_workers(bool is_healthy)
{
    volatile long *table = malloc(COUNT * sizeof(long));
    for (long i = 0; !is_healthy && i < COUNT; i += 8)
        table[i] = i;
    for (int worker = 0; worker < 2; worker++) {
        if (fork() != 0)
            continue;
        long sum = 0;
        for (long i = 0; is_healthy && i < COUNT; i += 8)
            table[i] = i;
        for (long i = 0; i < (long)COUNT * ROUNDS * 2; i += 8)
            sum += table[i % COUNT];
        _exit((int)(sum % 101));
    }
    long sum = 0;
    for (int status = 0; wait(&status) > 0;)
        sum += status;
    free((void *)table);
    return sum;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    long (*use)(bool) = strcmp(argv[1], "rows") == 0       ? use_rows
                        : strcmp(argv[1], "recycled") == 0 ? use_recycled
                                                           : use_in_workers;
    printf("%ld\n", use(argc > 2));
    return 0;
}
