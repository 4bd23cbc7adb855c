/* A fixed amount of work, for timing: loops gather|compute MILLIONS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 256 << 20 };

static uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

static uint64_t gather(long steps)
{
    uint64_t *table = malloc(COUNT * sizeof *table); /* @table */
    if (!table)
        exit(1);
    for (uint64_t i = 0; i < COUNT; i++)
        table[i] = i;
    uint64_t sum = 0;
    for (uint64_t state = 1; steps-- > 0; state = next_random(state))
        sum += table[(state >> 32) % COUNT];
    free(table);
    return sum;
}

static uint64_t compute(long steps)
{
    uint64_t state = 1;
    while (steps-- > 0)
        state = next_random(state) ^ state >> 29;
    return state;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long steps = strtol(argv[2], NULL, 10) * 1000000;
    printf("%lu\n", strcmp(argv[1], "gather") == 0 ? gather(steps) : compute(steps));
    return 0;
}
