/* Four faults for the advice to cure, as in the files of this name in other languages:
 * one thread fills `grid`, whose halves two threads use; it fills `table`, which both read at
 * random, on small pages; and `scratch` is freed and allocated again at each step.
 * The argument is the number of elements. Filling `grid` in parallel would change the output. */
#include <stdio.h>
#include <stdlib.h>
/* @imports */

int main(int argc, char **argv)
{
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    unsigned long kept = 0, sum = 0;
    unsigned long *grid = malloc(n * sizeof *grid); /* A call that went right after this line
                                                       would land within this comment. */
    unsigned long *table = calloc(n, sizeof(unsigned long));
    for (long i = 0; i < n; i++)
        table[i] = grid[i] = i % 3 ? kept++ : 0;
    for (int step = 0; step < 8; step++) {
        volatile long *scratch = malloc(n * sizeof(long) / 2);
        for (long i = 0; i < n / 2; i += 512)
            scratch[i] = step;
        sum += n > 1 ? scratch[0] : 0;
        free((void *)scratch);
    }
    for (int round = 0; round < 24; round++) {
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (long i = 0; i < n; i += 8)
            sum += grid[i];
    }
#pragma omp parallel for schedule(static) reduction(+ : sum)
    for (unsigned long seed = 1; seed <= 2; seed++) {
        for (unsigned long state = seed, left = n; left > 0; left--) {
            state = state * 6364136223846793005 + 1;
            sum += table[(state >> 33) & (n - 1)];
        }
    }
    printf("%lu %lu\n", kept, sum);
    free(grid);
    free(table);
    return 0;
}
