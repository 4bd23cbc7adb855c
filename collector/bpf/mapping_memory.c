#include "collector/bpf/mapping_memory.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/bpf/loader.h"
#include "collector/bpf/mapping_store.h"
#include "collector/bpf/record_ring.h"

#include "collector/bpf/mapping_memory.skel.h"

#define RING_BYTES (2U << 20)
#define SWEEP_INTERVAL_NS NS_PER_S
#define CHECK_MAPPINGS 3
#define CHECK_DRAINS 100

struct MappingMemory {
    struct mapping_memory_bpf *bpf;
    RecordRing *ring;
    MappingStore *store;
    uint64_t swept_losses;
    uint64_t next_sweep_ns;
};

static void apply_record(void *store, const void *bytes, size_t size G_GNUC_UNUSED)
{
    const ProbeHeader *header = bytes;
    if (header->kind == PROBE_KEEP)
        mapping_store_keep(store, bytes);
    else if (header->kind == PROBE_FORGET)
        mapping_store_forget(store, bytes);
    else if (header->kind == PROBE_INHERIT)
        mapping_store_inherit(store, bytes);
}

/* 0 for a process of which the kernel side vouches for nothing. */
static uint64_t generation_of(void *context, uint32_t pid)
{
    const MappingMemory *memory = context;
    Holder holder;
    int holders = bpf_map__fd(memory->bpf->maps.holders);
    return bpf_map_lookup_elem(holders, &pid, &holder) == 0 ? holder.generation : 0;
}

/* Whether the store has caught up with the moment of this call. */
static bool catch_up(MappingMemory *memory)
{
    for (int attempt = 0; attempt < CHECK_DRAINS; attempt++)
        if (record_ring_drain(memory->ring, apply_record, memory->store))
            return true;
    return false;
}

void mapping_memory_drain(MappingMemory *memory)
{
    record_ring_drain(memory->ring, apply_record, memory->store);
    __atomic_store_n(&memory->bpf->bss->reader_woken, 0, __ATOMIC_RELEASE);

    /* A process whose exit did not fit in the ring would otherwise be held for good. */
    uint64_t losses = __atomic_load_n(&memory->bpf->bss->lost_records, __ATOMIC_RELAXED);
    if (losses != memory->swept_losses && clock_now_ns() >= memory->next_sweep_ns) {
        mapping_store_sweep(memory->store, generation_of, memory);
        memory->swept_losses = losses;
        memory->next_sweep_ns = clock_now_ns() + SWEEP_INTERVAL_NS;
    }
}

typedef struct {
    const MappingRecipient *recipient;
    uint32_t pid;
    uint64_t time_ns;
} Recall;

static void deliver_mapping(void *context, KeepRecord *kept)
{
    const Recall *recall = context;
    if (!recall->recipient->may_read(recall->recipient->context, &kept->credentials))
        return;
    ProbeHeader *header = &kept->call.header;
    if (header->pid != recall->pid) /* a thread of an ancestor made it */
        header->tid = recall->pid;
    header->pid = recall->pid;
    header->time_ns = recall->time_ns;
    header->kind = PROBE_REMEMBERED;
    RawRecord record = {
        .kind = RAW_EVENT,
        .pid = header->pid,
        .tid = header->tid,
        .time_ns = header->time_ns,
        .bytes = &kept->call,
        .size = sizeof kept->call,
    };
    recall->recipient->deliver(recall->recipient->context, &record);
}

static void visit_process(MappingMemory *memory, uint32_t pid, MappingVisitFn visit, void *context)
{
    if (catch_up(memory))
        mapping_store_visit(memory->store, pid, generation_of(memory, pid), visit, context);
}

void mapping_memory_recall(MappingMemory *memory, pid_t pid, uint64_t time_ns,
                           const MappingRecipient *recipient)
{
    Recall recall = {recipient, (uint32_t)pid, time_ns};
    visit_process(memory, recall.pid, deliver_mapping, &recall);
}

typedef struct {
    void *addresses[CHECK_MAPPINGS];
    unsigned exact;
} Check;

static void count_exact(void *context, KeepRecord *kept)
{
    Check *check = context;
    for (unsigned i = 0; i < CHECK_MAPPINGS; i++)
        check->exact += kept->call.allocation.address == (uintptr_t)check->addresses[i] &&
                        kept->call.allocation.bytes == REMEMBERED_MIN_BYTES;
}

/* The hook depends on how the kernel writes its tree, so see that it gets new areas right, and
 * those that merge with a neighbour. */
static bool check_on_own_mappings(MappingMemory *memory, GError **error)
{
    Check check = {0};
    for (unsigned i = 0; i < CHECK_MAPPINGS; i++)
        check.addresses[i] =
            mmap(NULL, REMEMBERED_MIN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    visit_process(memory, (uint32_t)getpid(), count_exact, &check);
    for (unsigned i = 0; i < CHECK_MAPPINGS; i++)
        if (check.addresses[i] != MAP_FAILED)
            munmap(check.addresses[i], REMEMBERED_MIN_BYTES);
    return check.exact == CHECK_MAPPINGS ||
           error_set(error, ERROR_UNSUPPORTED,
                     "cannot remember mappings: this kernel reported %u of %d trial mappings "
                     "correctly.\n  Attach before the program allocates, or use numaprof record.",
                     check.exact, CHECK_MAPPINGS);
}

static bool start(MappingMemory *memory, GError **error)
{
    memory->bpf = mapping_memory_bpf__open_opts(loader_options());
    if (!memory->bpf)
        return loader_fail(error, -errno, "open the eBPF programs that remember mappings");
    bpf_map__set_max_entries(memory->bpf->maps.ring, RING_BYTES);
    int result = mapping_memory_bpf__load(memory->bpf);
    if (result < 0)
        return loader_fail(error, result, "load the eBPF programs that remember mappings");
    if (!loader_calibrate(memory->bpf->progs.calibrate, error))
        return false;
    memory->ring = record_ring_new(mapping_memory_fd(memory), RING_BYTES, error);
    if (!memory->ring)
        return false;
    result = mapping_memory_bpf__attach(memory->bpf);
    return result == 0 ||
           loader_fail(error, result, "attach the eBPF programs that remember mappings");
}

MappingMemory *mapping_memory_open(size_t max_bytes, GError **error)
{
    g_autoptr(MappingMemory) memory = g_new0(MappingMemory, 1);
    memory->store = mapping_store_new(REMEMBERED_MIN_BYTES); /* the check must fit any limit */
    if (!loader_prepare(error) || !start(memory, error) || !check_on_own_mappings(memory, error))
        return NULL;
    mapping_store_free(memory->store);
    memory->store = mapping_store_new(max_bytes);
    return g_steal_pointer(&memory);
}

int mapping_memory_fd(const MappingMemory *memory)
{
    return bpf_map__fd(memory->bpf->maps.ring);
}

void mapping_memory_free(MappingMemory *memory)
{
    if (!memory)
        return;
    record_ring_free(memory->ring);
    mapping_memory_bpf__destroy(memory->bpf);
    mapping_store_free(memory->store);
    g_free(memory);
}
