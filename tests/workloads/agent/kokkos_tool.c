/* A user's own Kokkos tool, which lists the allocations. */
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    char name[64];
} Space;

void kokkosp_allocate_data(Space space, const char *label, const void *data, uint64_t bytes);

void kokkosp_allocate_data(Space space, const char *label, const void *data, uint64_t bytes)
{
    if (data)
        printf("%s: %s has %" PRIu64 " bytes\n", space.name, label, bytes);
}
