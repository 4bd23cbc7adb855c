#include "collector/bpf/remembered_mappings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/bpf/kernel_types.h"
#include "collector/bpf/loader.h"
#include "collector/bpf/mapping_store.h"
#include "collector/bpf/record_ring.h"

#include "collector/bpf/remembered_mappings.skel.h"

#define RING_BYTES (2U << 20)
#define SWEEP_INTERVAL_NS NS_PER_S
#define CHECK_MAPPINGS 3
#define CHECK_DRAINS 100

struct RememberedMappings {
    struct remembered_mappings_bpf *bpf;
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

/* 0 for a process that the eBPF programs do not track, so that what we hold of it is stale. */
static uint64_t generation_of(void *context, uint32_t pid)
{
    const RememberedMappings *mappings = context;
    RememberedProcess process;
    int processes = bpf_map__fd(mappings->bpf->maps.processes);
    return bpf_map_lookup_elem(processes, &pid, &process) == 0 ? process.generation : 0;
}

/* Whether the store has caught up with the moment of this call. */
static bool catch_up(RememberedMappings *mappings)
{
    for (int attempt = 0; attempt < CHECK_DRAINS; attempt++)
        if (record_ring_drain(mappings->ring, apply_record, mappings->store))
            return true;
    return false;
}

void remembered_mappings_drain(RememberedMappings *mappings)
{
    record_ring_drain(mappings->ring, apply_record, mappings->store);
    __atomic_store_n(&mappings->bpf->bss->reader_woken, 0, __ATOMIC_RELEASE);

    /* A process whose exit did not fit in the ring would otherwise be held for good. */
    uint64_t losses = __atomic_load_n(&mappings->bpf->bss->lost_records, __ATOMIC_RELAXED);
    if (losses != mappings->swept_losses && clock_now_ns() >= mappings->next_sweep_ns) {
        mapping_store_sweep(mappings->store, generation_of, mappings);
        mappings->swept_losses = losses;
        mappings->next_sweep_ns = clock_now_ns() + SWEEP_INTERVAL_NS;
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

static void visit_process(RememberedMappings *mappings, uint32_t pid, MappingVisitFn visit,
                          void *context)
{
    if (catch_up(mappings))
        mapping_store_visit(mappings->store, pid, generation_of(mappings, pid), visit, context);
}

void remembered_mappings_recall(RememberedMappings *mappings, pid_t pid, uint64_t time_ns,
                                const MappingRecipient *recipient)
{
    Recall recall = {recipient, (uint32_t)pid, time_ns};
    visit_process(mappings, recall.pid, deliver_mapping, &recall);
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
static bool check_on_own_mappings(RememberedMappings *mappings, GError **error)
{
    Check check = {0};
    for (unsigned i = 0; i < CHECK_MAPPINGS; i++)
        check.addresses[i] =
            mmap(NULL, REMEMBERED_MIN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    visit_process(mappings, (uint32_t)getpid(), count_exact, &check);
    for (unsigned i = 0; i < CHECK_MAPPINGS; i++)
        if (check.addresses[i] != MAP_FAILED)
            munmap(check.addresses[i], REMEMBERED_MIN_BYTES);
    return check.exact == CHECK_MAPPINGS ||
           error_set(error, ERROR_UNSUPPORTED,
                     "cannot remember mappings: this kernel reported %u of %d trial mappings "
                     "correctly.\n  Attach before the program allocates, or use numaprof record.",
                     check.exact, CHECK_MAPPINGS);
}

static bool start(RememberedMappings *mappings, GError **error)
{
    g_autoptr(KernelTypes) types = kernel_types_new();
    mappings->bpf = remembered_mappings_bpf__open_opts(kernel_types_options(types));
    if (!mappings->bpf)
        return loader_fail(error, -errno, "open the eBPF programs that remember mappings");
    bpf_map__set_max_entries(mappings->bpf->maps.ring, RING_BYTES);
    int result = kernel_types_read(types, mappings->bpf->obj);
    if (result == 0)
        result = kernel_types_load(types, mappings->bpf->skeleton);
    if (result < 0)
        return loader_fail(error, result, "load the eBPF programs that remember mappings");
    if (!loader_calibrate(mappings->bpf->progs.calibrate, error))
        return false;
    mappings->ring = record_ring_new(remembered_mappings_fd(mappings), RING_BYTES, error);
    if (!mappings->ring)
        return false;
    result = remembered_mappings_bpf__attach(mappings->bpf);
    return result == 0 ||
           loader_fail(error, result, "attach the eBPF programs that remember mappings");
}

RememberedMappings *remembered_mappings_open(size_t max_bytes, GError **error)
{
    g_autoptr(RememberedMappings) mappings = g_new0(RememberedMappings, 1);
    mappings->store = mapping_store_new(REMEMBERED_MIN_BYTES); /* the check must fit any limit */
    if (!loader_prepare(error) || !start(mappings, error) ||
        !check_on_own_mappings(mappings, error))
        return NULL;
    mapping_store_free(mappings->store);
    mappings->store = mapping_store_new(max_bytes);
    return g_steal_pointer(&mappings);
}

int remembered_mappings_fd(const RememberedMappings *mappings)
{
    return bpf_map__fd(mappings->bpf->maps.ring);
}

void remembered_mappings_free(RememberedMappings *mappings)
{
    if (!mappings)
        return;
    record_ring_free(mappings->ring);
    remembered_mappings_bpf__destroy(mappings->bpf);
    mapping_store_free(mappings->store);
    g_free(mappings);
}
