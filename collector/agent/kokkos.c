/* Gives the block of a Kokkos View the View's label.
 *
 * Kokkos puts a header before a View's data, and copies the label into it with strncpy just after
 * the allocation. That is seen here, also where Kokkos is linked statically. Its tools interface
 * would change the program: there is room for one tool only, a tool is chosen by variables that
 * make some versions warn or abort, and Kokkos takes other paths once it has one. */
#include "collector/agent/heap.h"
#include "collector/agent/real.h"

#define BLOCK_ALIGNMENT 16
#define MAX_PADDING_BYTES 256

typedef struct KokkosHeader KokkosHeader;

/* The start of Kokkos::Impl::SharedAllocationRecord. */
typedef struct {
    const void *virtual_table;
    const KokkosHeader *header;
} KokkosRecord;

/* Kokkos::Impl::SharedAllocationHeader. */
struct KokkosHeader {
    const KokkosRecord *record;
    char label[];
};

/* A header has 128 bytes, or 256 in a build for AMD GPUs. Some versions leave the last alone. */
static bool is_label_size(size_t bytes)
{
    size_t header_bytes = round_up(sizeof(KokkosHeader) + bytes, 2);
    return header_bytes == 128 || header_bytes == 256;
}

/* The logged block that this is the header of, or 0. Kokkos may align it a little way in. */
static uintptr_t block_of(const KokkosHeader *header)
{
    uintptr_t block = (uintptr_t)header;
    while (!shadow_find_large_start(block))
        if ((uintptr_t)header - (block -= BLOCK_ALIGNMENT) > MAX_PADDING_BYTES)
            return 0;
    const KokkosRecord *record = header->record;
    bool is_linked = (uintptr_t)record % sizeof(void *) == 0 &&
                     unwind_is_readable((uintptr_t)&record->header) && record->header == header;
    return is_linked ? block : 0;
}

static __attribute__((noinline)) char *note_view(char *destination, const char *text, size_t bytes)
{
    real.strncpy(destination, text, bytes);
    size_t length = strnlen(destination, bytes);
    uintptr_t block = length ? block_of((const void *)(destination - sizeof(KokkosHeader))) : 0;
    if (block)
        agent_log((AgentRecord){
            .type = LOG_LABEL, .address = block, .name = agent_name(destination, length)});
    return destination;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT char *strncpy(char *destination, const char *text, size_t bytes)
{
    if (UNLIKELY(is_label_size(bytes)))
        return note_view(destination, text, bytes);
    return real.strncpy(destination, text, bytes);
}
