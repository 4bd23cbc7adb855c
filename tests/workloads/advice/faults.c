/* Each array has one NUMA fault, for the advice to cure. Two OpenMP threads run on nodes 0 and 1.
 * The output is a checksum of all arrays. */
#include <numa.h>

#include "tests/workloads/advice/team.h"
/* @imports */

enum { PAGES = 512, BYTES = PAGES * PAGE, THREADS = 2 };
#define SECONDS 0.5

static long *serial_first_touch(void)
{
    long *p = aligned_alloc(2 * MIB, PAGES * (size_t)PAGE); /* @serial */
    with_small_pages(p, PAGES);
    for (size_t page = 0, number = 0; page < PAGES; page++)
        p[page * PAGE_LONGS] = (long)(number += page); /* @serial-touch */
    return p;
}

static long *make_table(size_t bytes)
{
    long *p = aligned_alloc(2 * MIB, bytes); /* @table */
    return memset(with_small_pages(p, PAGES), 1, bytes);
}

static void read_everywhere(const long *table)
{
#pragma omp parallel
    FOR_SECONDS (SECONDS)
        read_pages(table, 0, PAGES);
}

static long *make_histogram(size_t bytes)
{
    long *p = aligned_alloc(2 * MIB, bytes); /* @histogram */
    return memset(with_small_pages(p, PAGES), 2, bytes);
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

static long *make_huge_page(size_t bytes)
{
    long *p = aligned_alloc(2 * MIB, bytes); /* @huge */
    touch_halves(p, PAGES);
    return p;
}

/* Only the second thread uses these two. */
static long *make_bound(size_t bytes)
{
    long *p = numa_alloc_onnode(bytes, 0); /* @bound */
    return memset(p, 3, bytes);
}

static long *make_handed_over(size_t bytes)
{
    long *p = aligned_alloc(2 * MIB, bytes); /* @handed-over */
    return memset(p, 4, bytes);
}

typedef struct {
    long value; /* @last-member */
} Slot;

static _Alignas(64) Slot slots[THREADS]; /* @slots */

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
    long *serial = serial_first_touch();
    long *table = make_table(BYTES);
    long *histogram = make_histogram(BYTES);
    long *huge = make_huge_page(BYTES);
    long *second_only[] = {make_bound(BYTES), make_handed_over(BYTES)};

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
