/* Run in the guest before and after a program whose misses plugin.c is to count. */
#include "mark.h"

#include <sys/mman.h>

int main(void)
{
    volatile char *mark = mmap((void *)TRAFFIC_MARK_ADDRESS, 4096, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (mark == MAP_FAILED)
        return 1;
    *mark = 1;
    return 0;
}
