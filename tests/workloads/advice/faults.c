/* Each array has one NUMA fault, for the advice to cure. Two OpenMP threads run on nodes 0 and 1.
 * The output is a checksum of all arrays. */
#include <numa.h>

#include "tests/workloads/advice/team.h"
/* @imports */

enum { PAGES = 512, BYTES = PAGES * PAGE, THREADS = 2 };
#define SECONDS 0.5

static void touch_serially(long *array)
{
    for (size_t page = 0, number = 0; page < PAGES; page++)
        array[page * PAGE_LONGS] = (long)(number += page); /* @serial-touch */
}

static void read_everywhere(const long *table)
{
#pragma omp parallel
    FOR_SECONDS (SECONDS)
        read_pages(table, 0, PAGES);
}

/* Each thread has its own cache lines, on every page. */
static void write_everywhere(long *histogram)
{
#pragma omp parallel
    FOR_SECONDS (SECONDS) {
        for (size_t page = 0, own = 256L * omp_get_thread_num(); page < PAGES; page++)
            write_bytes(histogram + page * PAGE_LONGS + own, 64);
    }
}

typedef struct {
    long value; /* @last-member */
} Slot;

static _Alignas(PAGE) Slot slots[THREADS]; /* @slots */

static void count(void)
{
#pragma omp parallel
    FOR_SECONDS (SECONDS) {
        for (long done = 0, own = omp_get_thread_num(); done < 1000; done++)
            write_bytes(&slots[own].value, 7);
    }
}

int main(void)
{
    size_t bytes = BYTES;
    long *serial = aligned_alloc(2 * MIB, bytes); /* @serial */
    touch_serially(with_small_pages(serial, PAGES));
    long *table = aligned_alloc(2 * MIB, bytes); /* @table */
    memset(with_small_pages(table, PAGES), 1, bytes);
    long *histogram = aligned_alloc(2 * MIB, bytes); /* @histogram */
    memset(with_small_pages(histogram, PAGES), 2, bytes);
    long *huge = aligned_alloc(2 * MIB, bytes); /* @huge */
    touch_halves(huge, PAGES);
    long *bound = numa_alloc_onnode(bytes, 0); /* @bound */
    memset(bound, 3, bytes);
    long *handed = aligned_alloc(2 * MIB, bytes); /* @handed-over */
    memset(handed, 4, bytes);
    long *second_only[] = {bound, handed}; /* only the second thread uses these */

    read_halves(serial, PAGES, 0, SECONDS);
    read_everywhere(table);
    write_everywhere(histogram);
    read_halves(huge, PAGES, 0, SECONDS);
#pragma omp parallel
    for (size_t i = 0; i < 2 && omp_get_thread_num() == 1; i++)
        FOR_SECONDS (SECONDS)
            read_pages(second_only[i], 0, PAGES);
    count();

    unsigned long checksum = slots[0].value + slots[1].value;
    long *arrays[] = {serial, table, histogram, huge, second_only[0], second_only[1]};
    for (size_t i = 0; i < 6; i++) {
        for (size_t page = 0; page < PAGES; page++)
            checksum = checksum * 31 + arrays[i][page * PAGE_LONGS];
        if (arrays[i] == second_only[0])
            numa_free(arrays[i], BYTES);
        else
            free(arrays[i]);
    }
    printf("%lu\n", checksum);
    return 0;
}
