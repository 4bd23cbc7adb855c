/* Fills twelve arrays in one loop, while the word at the top of the stack keeps changing, as a
 * spilled pointer does. */
#include <alloca.h>

#include "tests/workloads/probes/facts.h"

enum { ARRAYS = 12, PAGES = 1024 };

#define TOUCH(array) start[((size_t)(array)*PAGES + page) * PAGE] = 1
#define TOUCH_FOUR(first) TOUCH(first), TOUCH((first) + 1), TOUCH((first) + 2), TOUCH((first) + 3)

int main(void)
{
    size_t bytes = (size_t)ARRAYS * PAGES * PAGE;
    volatile char *start = mmap(NULL, bytes, READ_WRITE, PRIVATE, -1, 0);
    CHECK(start != MAP_FAILED && madvise((void *)start, bytes, MADV_NOHUGEPAGE) == 0);
    fact("arrays", start, bytes);
    volatile uintptr_t *top = alloca(sizeof *top);
    for (size_t page = 0; page < PAGES; page++) {
        *top = (uintptr_t)(start + page);
        TOUCH_FOUR(0), TOUCH_FOUR(4), TOUCH_FOUR(8);
    }
    fact("filled", NULL, 0);
    return 0;
}
