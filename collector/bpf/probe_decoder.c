#include "collector/bpf/probe_decoder.h"

#include <linux/mman.h>

#include "collector/bpf/anonymous_areas.h"
#include "collector/bpf/heap_blocks.h"
#include "collector/bpf/probe_records.h"

struct ProbeDecoder {
    Sequencer *out;
    HeapBlocks *heap;
    GArray *touches;
    GArray *areas; /* of areas_pid, while its remembered mappings arrive */
    uint32_t areas_pid;
    bool has_noted_estimates;
};

ProbeDecoder *probe_decoder_new(Sequencer *out)
{
    ProbeDecoder *decoder = g_new0(ProbeDecoder, 1);
    decoder->out = out;
    decoder->heap = heap_blocks_new(out);
    decoder->touches = g_array_new(false, false, sizeof(Touch));
    return decoder;
}

const GArray *probe_decoder_touches(const ProbeDecoder *decoder)
{
    return decoder->touches;
}

/* Every body is a pointer in the event's one union. */
static void add_event(ProbeDecoder *decoder, const ProbeHeader *header, Np__Event__WhatCase what,
                      void *body)
{
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = header->time_ns;
    event.pid = header->pid;
    event.tid = header->tid;
    event.what_case = what;
    event.task_start = body;
    sequencer_add_event(decoder->out, &event);
}

static size_t list_bits(const __u64 *words, size_t bit_count, uint32_t *numbers)
{
    size_t count = 0;
    for (uint32_t bit = 0; bit < bit_count; bit++)
        if (words[bit / 64] >> (bit % 64) & 1)
            numbers[count++] = bit;
    return count;
}

static void decode_touches(ProbeDecoder *decoder, const void *bytes)
{
    const RunRecord *run = bytes;
    uint64_t page_bytes = UINT64_C(1) << (run->page_shift & 63);
    Touch touch = {
        .time_ns = run->header.time_ns,
        .ip = run->ip,
        .stack_top = run->stack_top,
        .address = run->address,
        .bytes = (run->state & RUN_PAGES) * page_bytes,
        .pid = run->header.pid,
        .tid = run->header.tid,
        .cpu = (uint16_t)run->header.cpu,
        .node = run->node == PROBE_NODE_UNKNOWN ? NODE_UNKNOWN : run->node,
        .page_shift = run->page_shift,
        .flags = (run->flags & RUN_IN_KERNEL ? TOUCH_IN_KERNEL : 0) |
                 (run->flags & RUN_ESTIMATED ? TOUCH_ESTIMATED : 0) |
                 (run->flags & RUN_INTERLEAVED ? TOUCH_INTERLEAVED : 0),
    };
    if ((touch.flags & TOUCH_ESTIMATED) && !decoder->has_noted_estimates) {
        decoder->has_noted_estimates = true;
        sequencer_add_note(decoder->out, NOTE_ESTIMATED_TOUCHES,
                           "Page faults came fast, so some first touches are estimated: threads "
                           "that raced for a page may each count, and interleaved pages are taken "
                           "to be where their policy says. --exact-first-touches confirms each.",
                           0);
    }
    if (run->state & RUN_DESCENDING)
        touch.address -= touch.bytes - page_bytes;
    sequencer_add_touch(decoder->out, &touch);
    g_array_append_val(decoder->touches, touch);
}

static void decode_migrations(ProbeDecoder *decoder, const void *bytes)
{
    const RunRecord *run = bytes;
    Np__Migration migration = NP__MIGRATION__INIT;
    migration.pages = run->state & RUN_PAGES;
    migration.by_balancer = (run->flags & RUN_BY_BALANCER) != 0;
    add_event(decoder, &run->header, NP__EVENT__WHAT_MIGRATION, &migration);
}

static void decode_task_start(ProbeDecoder *decoder, const void *bytes)
{
    const TaskRecord *task = bytes;
    g_autofree char *name = g_strndup(task->name, sizeof task->name);
    Np__TaskStart start = NP__TASK_START__INIT;
    start.parent_pid = task->parent_pid;
    start.parent_tid = task->parent_tid;
    start.name = name;
    start.stack_pointer = task->stack_pointer;
    add_event(decoder, &task->header, NP__EVENT__WHAT_TASK_START, &start);
    if (task->header.pid != task->parent_pid)
        heap_blocks_fork(decoder->heap, &task->header, task->parent_pid);
}

static void decode_task_exit(ProbeDecoder *decoder, const void *bytes)
{
    const TaskRecord *task = bytes;
    Np__TaskExit task_exit = NP__TASK_EXIT__INIT;
    add_event(decoder, &task->header, NP__EVENT__WHAT_TASK_EXIT, &task_exit);
    if (task->ends_process)
        heap_blocks_drop(decoder->heap, task->header.pid);
}

static void decode_exec(ProbeDecoder *decoder, const void *bytes)
{
    const TaskRecord *task = bytes;
    g_autofree char *name = g_strndup(task->name, sizeof task->name);
    Np__Exec exec = NP__EXEC__INIT;
    exec.name = name;
    add_event(decoder, &task->header, NP__EVENT__WHAT_EXEC, &exec);
    heap_blocks_drop(decoder->heap, task->header.pid);
}

static void decode_rename(ProbeDecoder *decoder, const void *bytes)
{
    const TaskRecord *task = bytes;
    g_autofree char *name = g_strndup(task->name, sizeof task->name);
    Np__Rename renaming = NP__RENAME__INIT;
    renaming.name = name;
    add_event(decoder, &task->header, NP__EVENT__WHAT_RENAME, &renaming);
}

static void decode_affinity(ProbeDecoder *decoder, const void *bytes)
{
    const AffinityRecord *record = bytes;
    uint32_t cpus[PROBE_CPU_WORDS * 64];
    Np__Affinity affinity = NP__AFFINITY__INIT;
    affinity.cpus = cpus;
    affinity.n_cpus = list_bits(record->cpus, MIN(record->cpu_count, G_N_ELEMENTS(cpus)), cpus);
    affinity.caller_tid = record->caller_tid;
    affinity.from_outside = record->from_outside;
    affinity.origin = record->is_polled ? NP__ORIGIN__POLL : NP__ORIGIN__CALL;
    add_event(decoder, &record->header, NP__EVENT__WHAT_AFFINITY, &affinity);
}

static void decode_policy(ProbeDecoder *decoder, const void *bytes)
{
    const PolicyRecord *record = bytes;
    uint32_t nodes[PROBE_NODE_WORDS * 64];
    Np__Policy policy = NP__POLICY__INIT;
    policy.mode = (Np__Policy__Mode)record->mode;
    policy.nodes = nodes;
    policy.n_nodes = list_bits(record->nodes, G_N_ELEMENTS(nodes), nodes);
    policy.address = record->address;
    policy.bytes = record->bytes;
    policy.moves_pages = (record->flags & POLICY_MOVES_PAGES) != 0;
    policy.origin = record->flags & POLICY_IS_POLLED ? NP__ORIGIN__POLL : NP__ORIGIN__CALL;
    add_event(decoder, &record->header, NP__EVENT__WHAT_POLICY, &policy);
}

static void decode_unmapping(ProbeDecoder *decoder, const void *bytes)
{
    const RangeRecord *range = bytes;
    Np__Unmapping unmapping = NP__UNMAPPING__INIT;
    unmapping.address = range->address;
    unmapping.bytes = range->bytes;
    add_event(decoder, &range->header, NP__EVENT__WHAT_UNMAPPING, &unmapping);
}

static void decode_remapping(ProbeDecoder *decoder, const void *bytes)
{
    const RangeRecord *range = bytes;
    Np__Remapping remapping = NP__REMAPPING__INIT;
    remapping.old_address = range->old_address;
    remapping.old_bytes = range->old_bytes;
    remapping.address = range->address;
    remapping.bytes = range->bytes;
    add_event(decoder, &range->header, NP__EVENT__WHAT_REMAPPING, &remapping);
}

static void add_saved_stack(ProbeDecoder *decoder, const StackRecord *record, uint64_t address,
                            uint64_t bytes)
{
    Np__SavedStack saved = NP__SAVED_STACK__INIT;
    saved.call = (Np__SavedStack__Call)record->allocation.call;
    saved.address = address;
    saved.bytes = bytes;
    saved.protection = record->allocation.protection;
    saved.map_flags = record->allocation.map_flags;
    saved.registers = (uint64_t *)record->registers;
    saved.n_registers = PROBE_REGISTERS;
    saved.stack.data = (uint8_t *)record->stack;
    saved.stack.len = MIN(record->stack_bytes, sizeof record->stack);
    saved.remembered = record->header.kind == PROBE_REMEMBERED;
    add_event(decoder, &record->header, NP__EVENT__WHAT_SAVED_STACK, &saved);
}

static void decode_stack(ProbeDecoder *decoder, const void *bytes)
{
    const StackRecord *record = bytes;
    const Allocation *made = &record->allocation;
    if (made->call != CALL_MALLOC || heap_blocks_add(decoder->heap, &record->header, made->address))
        add_saved_stack(decoder, record, made->address, made->bytes);
}

/* Only the parts that are still mapped, and as the same kind of memory. */
static void decode_remembered(ProbeDecoder *decoder, const void *bytes)
{
    const StackRecord *record = bytes;
    if (!decoder->areas || decoder->areas_pid != record->header.pid) {
        g_clear_pointer(&decoder->areas, g_array_unref);
        decoder->areas_pid = record->header.pid;
        decoder->areas = anonymous_areas_read((pid_t)record->header.pid);
    }
    const Allocation *made = &record->allocation;
    bool shared = made->map_flags & MAP_SHARED;
    for (size_t i = 0; i < decoder->areas->len; i++) {
        const AnonymousArea *area = &g_array_index(decoder->areas, AnonymousArea, i);
        uint64_t begin = MAX(area->begin, made->address);
        uint64_t end = MIN(area->end, made->address + made->bytes);
        if (begin < end && area->shared == shared)
            add_saved_stack(decoder, record, begin, end - begin);
    }
}

static void decode_heap_free(ProbeDecoder *decoder, const void *bytes)
{
    const RangeRecord *range = bytes;
    heap_blocks_end(decoder->heap, &range->header, range->address);
}

static void decode_heap_end(ProbeDecoder *decoder, const void *bytes)
{
    heap_blocks_stop(decoder->heap, bytes);
}

static void decode_loss(ProbeDecoder *decoder, const void *bytes)
{
    const CountRecord *loss = bytes;
    sequencer_add_loss(decoder->out, loss->header.time_ns, NP__LOSS__WHAT__KERNEL_EVENTS,
                       loss->count);
}

static const struct {
    size_t size;
    void (*decode)(ProbeDecoder *decoder, const void *bytes);
} kinds[PROBE_KIND_COUNT] = {
    [PROBE_TOUCHES] = {sizeof(RunRecord), decode_touches},
    [PROBE_MIGRATIONS] = {sizeof(RunRecord), decode_migrations},
    [PROBE_TASK_START] = {sizeof(TaskRecord), decode_task_start},
    [PROBE_TASK_EXIT] = {sizeof(TaskRecord), decode_task_exit},
    [PROBE_EXEC] = {sizeof(TaskRecord), decode_exec},
    [PROBE_RENAME] = {sizeof(TaskRecord), decode_rename},
    [PROBE_AFFINITY] = {sizeof(AffinityRecord), decode_affinity},
    [PROBE_POLICY] = {sizeof(PolicyRecord), decode_policy},
    [PROBE_UNMAPPING] = {sizeof(RangeRecord), decode_unmapping},
    [PROBE_REMAPPING] = {sizeof(RangeRecord), decode_remapping},
    [PROBE_STACK] = {sizeof(StackRecord), decode_stack},
    [PROBE_REMEMBERED] = {sizeof(StackRecord), decode_remembered},
    [PROBE_HEAP_FREE] = {sizeof(RangeRecord), decode_heap_free},
    [PROBE_HEAP_END] = {sizeof(HeapEndRecord), decode_heap_end},
    [PROBE_LOSS] = {sizeof(CountRecord), decode_loss},
};

void probe_decoder_feed(ProbeDecoder *decoder, const void *bytes, size_t size)
{
    const ProbeHeader *header = bytes;
    if (size >= sizeof *header && header->kind < PROBE_KIND_COUNT && kinds[header->kind].decode &&
        size >= kinds[header->kind].size)
        kinds[header->kind].decode(decoder, bytes);
}

void probe_decoder_flush(ProbeDecoder *decoder)
{
    g_clear_pointer(&decoder->areas, g_array_unref);
    g_array_set_size(decoder->touches, 0);
}

void probe_decoder_free(ProbeDecoder *decoder)
{
    if (!decoder)
        return;
    probe_decoder_flush(decoder);
    heap_blocks_free(decoder->heap);
    g_array_unref(decoder->touches);
    g_free(decoder);
}
