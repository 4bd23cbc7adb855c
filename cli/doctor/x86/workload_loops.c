#include "cli/doctor/workload_loops.h"

#include <emmintrin.h>

/* The linker marks the ends of the section, which tells the test where the accesses are made. */
#define MEASURED __attribute__((section("numaprof_workload"), noinline))
extern const char __start_numaprof_workload[], __stop_numaprof_workload[];

enum { CELLS = WORKLOAD_ACCESSES_PER_PASS };

static inline size_t next_cell(size_t cell)
{
    return (cell * 4101 + 6007) % CELLS;
}

void loop_link_cells(char *array)
{
    for (size_t cell = 0; cell < CELLS; cell++)
        *(void **)(array + cell * WORKLOAD_CELL_BYTES) =
            array + next_cell(cell) * WORKLOAD_CELL_BYTES;
}

void loop_flush_cells(char *array)
{
    for (size_t cell = 0; cell < CELLS; cell++)
        _mm_clflush(array + cell * WORKLOAD_CELL_BYTES);
    _mm_mfence();
}

MEASURED void loop_chase_pointers(char *array)
{
    void *volatile *cell = (void *volatile *)array;
    for (size_t i = 0; i < CELLS; i++)
        cell = *cell;
}

MEASURED void loop_scatter_stores(char *array)
{
    for (size_t i = 0, cell = 0; i < CELLS; i++, cell = next_cell(cell))
        ((volatile char *)array)[cell * WORKLOAD_CELL_BYTES] = 1;
}

MEASURED void loop_add_atomically(char *line)
{
    volatile _Atomic uint64_t *counter = (volatile _Atomic uint64_t *)line;
    for (size_t i = 0; i < WORKLOAD_ACCESSES_PER_PASS; i++)
        ++*counter;
}

uint64_t loop_code_begin(void)
{
    return (uintptr_t)__start_numaprof_workload;
}

uint64_t loop_code_end(void)
{
    return (uintptr_t)__stop_numaprof_workload;
}
