/* HotSpot describes its own structures in a table that it exports for debuggers. That leads to the
 * range that it reserves for the heap, in which it then maps what it needs. */
#include "collector/agent/java.h"

#include <string.h>
#include <sys/mman.h>

#include "collector/agent/agent.h"
#include "collector/agent/dynamic.h"
#include "collector/agent/module.h"

#define HEAP_NAME "Java heap"

/* HotSpot's MemRegion. */
typedef struct {
    uintptr_t start;
    size_t words;
} JavaRegion;

static LoadedModule jvm;
static Dynamic jvm_dynamic;
static _Atomic bool is_examined;
static const char *const *heap_object; /* where HotSpot keeps the pointer to it, or NULL */
static uint64_t region_offset;         /* in that object */

void java_visit(const struct dl_phdr_info *info)
{
    if (jvm.end != jvm.start || !dynamic_find(dynamic_of(info), "gHotSpotVMStructs"))
        return;
    jvm_dynamic = dynamic_of(info);
    is_examined = false;
    jvm = module_of(info);
}

void java_forget_gone(void)
{
    module_forget_if_gone(&jvm);
}

static uint64_t read_export(const char *name)
{
    const uint64_t *value = dynamic_find(jvm_dynamic, name);
    return value ? *value : 0;
}

/* One column of the table's row for a field, or 0. */
static uint64_t describe_field(const char *type, const char *field, const char *column)
{
    uint64_t type_at = read_export("gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_at = read_export("gHotSpotVMStructEntryFieldNameOffset");
    uint64_t row_bytes = read_export("gHotSpotVMStructEntryArrayStride");
    for (uintptr_t row = read_export("gHotSpotVMStructs"); row && row_bytes; row += row_bytes) {
        const char *its_type = *(const char **)(row + type_at);
        if (!its_type)
            break;
        if (strcmp(its_type, type) == 0 && strcmp(*(const char **)(row + field_at), field) == 0)
            return *(const uint64_t *)(row + read_export(column));
    }
    return 0;
}

static bool is_in_reserved_heap(uintptr_t address)
{
    if (!is_examined) {
        heap_object = (const char *const *)describe_field("Universe", "_collectedHeap",
                                                          "gHotSpotVMStructEntryAddressOffset");
        region_offset =
            describe_field("CollectedHeap", "_reserved", "gHotSpotVMStructEntryOffsetOffset");
        is_examined = true;
    }
    if (!heap_object || !*heap_object || !region_offset)
        return false;
    const JavaRegion *region = (const JavaRegion *)(*heap_object + region_offset);
    return (address - region->start) / sizeof(uintptr_t) < region->words;
}

bool java_maps_heap(uintptr_t return_address, const void *address, int protection, int flags)
{
    if (!module_holds(&jvm, return_address) || !(protection & PROT_WRITE) || !(flags & MAP_FIXED))
        return false;
    /* The Z collector states no range. It alone maps shared memory at addresses of its choice. */
    return (flags & MAP_TYPE) == MAP_SHARED || is_in_reserved_heap((uintptr_t)address);
}

/* Without a site, so that all parts are one row. */
void java_log_heap(const void *address, size_t bytes)
{
    uint32_t name = agent_name(HEAP_NAME, strlen(HEAP_NAME));
    agent_log((AgentRecord){.type = LOG_MAPPING,
                            .time_ns = system_now_ns(),
                            .address = (uintptr_t)address,
                            .bytes = bytes,
                            .name = name});
}
