/* Waits for the file that it is given. Then it pins itself and computes, and touches an array under
 * a policy that lasts only as long as that takes. */
#include <linux/mempolicy.h>

#include "tests/workloads/probes/facts.h"

static void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    fact("main", NULL, 0);
    await_file(argv[1]);
    int cpu = sched_getcpu();
    fact("cpu", NULL, cpu);
    pin_to(cpu);
    compute();

    volatile char *array = mmap(NULL, PAGE, READ_WRITE, PRIVATE, -1, 0);
    const long first_node = 1;
    fact("array", array, PAGE);
    CHECK(syscall(SYS_set_mempolicy, MPOL_BIND, &first_node, 64) == 0);
    array[0] = 1;
    CHECK(syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0) == 0);
    compute();
    return 0;
}
