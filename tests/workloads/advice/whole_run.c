/* Faults that the way of starting a program can cure: two threads read halves of one array. */
#include <numa.h>

#include "tests/workloads/advice/team.h"
/* @imports */

enum { PAGES = 2048 };

/* Does what a scheduler may do to threads that are free to move: each changes sides. */
static void change_sides(void)
{
#pragma omp parallel num_threads(2)
    {
        cpu_set_t allowed;
        check(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
        int other = CPU_OF_NODE(!numa_node_of_cpu(sched_getcpu()));
        if (CPU_ISSET(other, &allowed)) {
            pin_to_cpu(other);
            check(sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
        }
    }
}

int main(int argc, char **argv)
{
    check(argc == 2);
    bool endless = strcmp(argv[1], "serial-endless") == 0;
    long *array = aligned_alloc(2 * MIB, (size_t)PAGES * PAGE); /* @array */
    with_small_pages(array, PAGES);
    if (strncmp(argv[1], "serial", 6) == 0)
        memset(array, 1, (size_t)PAGES * PAGE);
    else
        touch_halves(array, PAGES);
    puts("ready");
    fflush(stdout);

    for (int round = 0; endless || round < 2; round++) {
        read_halves(array, PAGES, 0, 0.5);
        if (strcmp(argv[1], "restless") == 0)
            change_sides();
    }
    return 0;
}
