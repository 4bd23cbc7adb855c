/* One thread fills the grid that all of them then use: the classic fault. Each thread fills its
 * own part of the weights. Each loop has a single access, which even an emulator samples right. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CELLS = 4 << 20, WEIGHTS = CELLS / 4, CPU_SECONDS = 4 };

__attribute__((noinline)) static void fill(long *grid)
{
    for (long i = 0; grid && i < CELLS; i++)
        grid[i] = i; /* @fill */
}

__attribute__((noinline)) static long *make_weights(void)
{
    long *weights = malloc(WEIGHTS * sizeof *weights);
    if (!weights)
        return NULL;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < WEIGHTS; i++)
        weights[i] = i;
    return weights;
}

__attribute__((noinline)) static long sweep(const long *grid, const long *weights)
{
    long sum = 0;
#pragma omp parallel reduction(+ : sum)
    for (int round = 0; round < 8; round++) {
#pragma omp for schedule(static) nowait
        for (long i = 0; i < CELLS; i++)
            sum += grid[i]; /* @use */
#pragma omp for schedule(static) nowait
        for (long i = 0; i < WEIGHTS; i++)
            sum -= weights[i];
    }
    return sum;
}

int main(void)
{
    long *grid = malloc(CELLS * sizeof *grid); /* @grid */
    fill(grid);
    long *weights = make_weights();
    long sum = 0;
    clock_t end = clock() + CPU_SECONDS * CLOCKS_PER_SEC;
    while (grid && weights && clock() < end)
        sum = sweep(grid, weights);
    printf("%ld\n", sum);
    free(weights);
    free(grid);
    return sum > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
