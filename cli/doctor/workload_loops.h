/* The loops of the self-test's program. Each makes one pass over an array, or over a cache line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    WORKLOAD_ARRAY_BYTES = 16 << 20,
    WORKLOAD_CELL_BYTES = 1024, /* further apart than prefetchers reach */
    WORKLOAD_ACCESSES_PER_PASS = WORKLOAD_ARRAY_BYTES / WORKLOAD_CELL_BYTES,
};

typedef void WorkloadLoop(char *memory);

/* Makes each cell point at the next, in a scattered order that visits them all. */
void loop_link_cells(char *array);

/* Takes the cells out of all caches. */
void loop_flush_cells(char *array);

void loop_chase_pointers(char *array);

void loop_scatter_stores(char *array);
void loop_add_atomically(char *line);

/* The bounds of the code that makes those accesses. */
uint64_t loop_code_begin(void);
uint64_t loop_code_end(void);
