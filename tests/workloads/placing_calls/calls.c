/* Fills arrays, makes one placing call on each, and has them observed. So do the files beside it.
 */
#include <numaprof.h>
#include <string.h>

#include "tests/workloads/placement/steady.h"

#define BYTES (6 * MIB)

void observe(char *address, size_t bytes);

int main(void)
{
    static char *arrays[6];
    for (int i = 0; i < 6; i++) {
        check((arrays[i] = malloc(BYTES)));
        memset(arrays[i], 7, BYTES);
    }
    errno = 0;
    numaprof_place(arrays[0], BYTES, "1,0,0,1");
    numaprof_interleave(arrays[1], BYTES, "0,1");
    numaprof_place(arrays[2], BYTES, "9");
    numaprof_huge_pages(arrays[3], BYTES);
    numaprof_partition(arrays[5], BYTES);
    pin_to_cpu(CPU_OF_NODE(1));
    numaprof_place_here(arrays[4], BYTES);
    numaprof_place(NULL, SIZE_MAX, "1,,x,99999999999999999999999");
    check(errno == 0);
    for (int i = 0; i < 6; i++) {
        observe(arrays[i], BYTES);
        check(arrays[i][0] == 7 && memcmp(arrays[i], arrays[i] + 1, BYTES - 1) == 0);
        free(arrays[i]);
    }
    return 0;
}
