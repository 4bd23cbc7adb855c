/* patterns NAME SWEEPS: OpenMP loops whose remote shares on two nodes differ widely.
 *
 *   serial    the first thread fills the array, and each thread then sweeps its part
 *   parallel  each thread fills and sweeps its part
 *   mixed     one array of each kind, swept in turn */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 4 << 20, STEP = 8 }; /* one access for each cache line keeps the guest quick */

static long *filled(int in_parallel)
{
    long *values = malloc(COUNT * sizeof *values);
#pragma omp parallel for schedule(static) if (in_parallel)
    for (long i = 0; i < COUNT; i += STEP)
        values[i] = i;
    return values;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long *first = filled(strcmp(argv[1], "parallel") == 0);
    long *second = filled(strcmp(argv[1], "serial") != 0);
    long sum = 0;
    for (long sweep = strtol(argv[2], NULL, 10); sweep > 0; sweep--) {
        const long *values = sweep % 2 ? first : second;
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (long i = 0; i < COUNT; i += STEP)
            sum += values[i];
    }
    printf("%ld\n", sum);
    free(first);
    free(second);
    return 0;
}
