#include "cli/doctor/link_meter.h"

#include <math.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/format.h"
#include "cli/recording/node_links.h"

enum {
    LINE_BYTES = 64,
    CELL_BYTES = 4 * LINE_BYTES, /* further apart than the adjacent-line prefetchers reach */
    CHASE_STEPS = 4096,          /* between two looks at the clock */
    STREAM_BYTES = 1 << 20,      /* likewise */
    CHECKED_PAGES = 256,
};

#define LEAST_BYTES ((size_t)128 << 20)
#define TIMING_NS (200 * NS_PER_MS)

/* Memory on one node, with a ring of pointers through all of its cells in a random order. */
typedef struct {
    char *memory;
    size_t bytes;
    void *cursor; /* each chase goes on where the last one stopped, on lines that are not cached */
} Ring;

static void ring_clear(Ring *ring)
{
    if (ring->memory)
        munmap(ring->memory, ring->bytes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ring, ring_clear)

/* Four times all the last-level caches that one node's CPUs can use. */
static size_t wanted_bytes(const Np__Machine *machine)
{
    size_t node_cpus = 1;
    for (size_t i = 0; i < machine->topology->n_nodes; i++)
        node_cpus = MAX(node_cpus, machine->topology->nodes[i]->n_local_cpus);
    size_t cached = 0;
    for (size_t i = 0; i < machine->n_caches; i++) {
        size_t cpus = MAX(machine->caches[i]->cpus, 1);
        cached = MAX(cached, machine->caches[i]->bytes * ((node_cpus + cpus - 1) / cpus));
    }
    return MAX(LEAST_BYTES, 4 * cached);
}

/* Sattolo's shuffle gives one cycle through all cells. */
static void link_cells(Ring *ring)
{
    size_t cells = ring->bytes / CELL_BYTES;
    for (size_t i = 0; i < cells; i++)
        *(void **)(ring->memory + i * CELL_BYTES) = ring->memory + i * CELL_BYTES;
    g_autoptr(GRand) random = g_rand_new();
    for (size_t i = cells - 1; i > 0; i--) {
        void **a = (void **)(ring->memory + i * CELL_BYTES);
        void **b =
            (void **)(ring->memory + (size_t)g_rand_int_range(random, 0, (int)i) * CELL_BYTES);
        void *next = *a;
        *a = *b;
        *b = next;
    }
    ring->cursor = ring->memory;
}

static bool lies_on(const Ring *ring, int node)
{
    void *pages[CHECKED_PAGES];
    int nodes[CHECKED_PAGES];
    for (size_t i = 0; i < CHECKED_PAGES; i++)
        pages[i] = ring->memory + ring->bytes / CHECKED_PAGES * i;
    if (move_pages(0, CHECKED_PAGES, pages, NULL, nodes, 0) != 0)
        return false;
    size_t elsewhere = 0;
    for (size_t i = 0; i < CHECKED_PAGES; i++)
        elsewhere += nodes[i] != node;
    return elsewhere <= CHECKED_PAGES / 50;
}

/* Returns NULL, or why the node gives us no memory. The node is preferred and not bound to, since
 * the kernel kills processes to make room for memory that is bound. */
static const char *ring_init(Ring *ring, int node, size_t bytes)
{
    long long free_bytes = 0;
    if (numa_node_size64(node, &free_bytes) < 0 || (size_t)free_bytes / 2 < bytes)
        return "it has too little free memory";
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return "this process may not map that much memory";
    *ring = (Ring){memory, bytes};
    madvise(memory, bytes, MADV_HUGEPAGE); /* so that page walks add little to the latency */
    struct bitmask *nodes = numa_bitmask_setbit(numa_allocate_nodemask(), (unsigned)node);
    long failed = mbind(memory, bytes, MPOL_PREFERRED, nodes->maskp, nodes->size + 1, 0);
    numa_free_nodemask(nodes);
    if (failed)
        return "this process may not place memory there";
    link_cells(ring);
    return lies_on(ring, node) ? NULL : "the kernel put the pages elsewhere, or does not say where";
}

/* One thread's part in a measurement. */
typedef struct {
    Ring *ring;
    unsigned cpu;
    size_t begin; /* the stretch of the ring that it streams through */
    size_t end;
    double result; /* NAN where it could not move to its CPU */
} MeterThread;

static bool move_to(unsigned cpu)
{
    struct bitmask *cpus = numa_bitmask_setbit(numa_allocate_cpumask(), cpu);
    bool has_moved = numa_sched_setaffinity(0, cpus) == 0;
    numa_free_cpumask(cpus);
    return has_moved;
}

/* Its result is in ns for each load. */
static void *chase(void *context)
{
    MeterThread *thread = context;
    if (!move_to(thread->cpu))
        return NULL;
    void *volatile *cell = thread->ring->cursor;
    uint64_t start_ns = clock_thread_cpu_ns();
    uint64_t spent_ns = 0;
    size_t steps = 0;
    for (; spent_ns < TIMING_NS; spent_ns = clock_thread_cpu_ns() - start_ns) {
        for (size_t i = 0; i < CHASE_STEPS; i++)
            cell = *cell;
        steps += CHASE_STEPS;
    }
    thread->ring->cursor = (void *)cell;
    thread->result = (double)spent_ns / (double)steps;
    return NULL;
}

/* Its result is in bytes for each second. One load brings in a whole line. */
static void *stream(void *context)
{
    MeterThread *thread = context;
    if (!move_to(thread->cpu))
        return NULL;
    const volatile char *memory = thread->ring->memory;
    uint64_t start_ns = clock_now_ns();
    uint64_t spent_ns = 0;
    size_t bytes = 0;
    for (size_t at = thread->begin; spent_ns < TIMING_NS; spent_ns = clock_now_ns() - start_ns) {
        size_t stop = MIN(at + STREAM_BYTES, thread->end);
        bytes += stop - at;
        for (; at < stop; at += LINE_BYTES)
            (void)memory[at];
        at = at < thread->end ? at : thread->begin;
    }
    thread->result = (double)bytes * NS_PER_S / (double)spent_ns;
    return NULL;
}

/* Runs one thread on each of the first `count` CPUs, and sums their results. */
static double run_on(const GArray *cpus, guint count, GThreadFunc work, Ring *ring)
{
    g_autofree MeterThread *threads = g_new(MeterThread, count);
    g_autofree GThread **handles = g_new(GThread *, count);
    size_t share = ring->bytes / count / LINE_BYTES * LINE_BYTES;
    for (guint i = 0; i < count; i++) {
        threads[i] =
            (MeterThread){ring, g_array_index(cpus, uint32_t, i), i * share, (i + 1) * share, NAN};
        handles[i] = g_thread_try_new("meter", work, &threads[i], NULL);
    }
    double sum = 0;
    for (guint i = 0; i < count; i++) {
        if (handles[i])
            g_thread_join(handles[i]);
        sum += threads[i].result;
    }
    return sum;
}

static GArray *usable_cpus(const Np__Topology *topology, uint32_t node)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < topology->n_cpus; i++) {
        const Np__Cpu *cpu = topology->cpus[i];
        if (cpu->node == node && numa_bitmask_isbitset(numa_all_cpus_ptr, cpu->id))
            g_array_append_val(cpus, cpu->id);
    }
    return cpus;
}

static void measure_memory(const Np__Topology *topology, uint32_t node, Ring *ring,
                           GPtrArray *links)
{
    for (size_t i = 0; i < topology->n_nodes; i++) {
        g_autoptr(GArray) cpus = usable_cpus(topology, topology->nodes[i]->id);
        if (cpus->len == 0)
            continue;
        double latency_ns = run_on(cpus, 1, chase, ring);
        double bytes_per_s = run_on(cpus, cpus->len, stream, ring);
        if (isnan(latency_ns) || isnan(bytes_per_s))
            continue;
        Np__NodeLink link = NP__NODE_LINK__INIT;
        link.cpu_node = topology->nodes[i]->id;
        link.memory_node = node;
        link.latency_ns = latency_ns;
        link.bandwidth_mib_s = (uint64_t)(bytes_per_s / (1 << 20));
        g_ptr_array_add(links, g_memdup2(&link, sizeof link));
    }
}

static int by_cpu_node(const void *a, const void *b)
{
    uint32_t left = (*(Np__NodeLink *const *)a)->cpu_node;
    uint32_t right = (*(Np__NodeLink *const *)b)->cpu_node;
    return (left > right) - (left < right);
}

GPtrArray *link_meter_run(const Np__Machine *machine, GPtrArray *checks)
{
    const Np__Topology *topology = machine->topology;
    GPtrArray *links = node_links_new();
    if (numa_available() < 0) {
        checks_add(checks, "measure", CHECK_PROBLEM, "the kernel refuses NUMA calls here");
        return links;
    }
    size_t bytes = wanted_bytes(machine);
    for (size_t i = 0; i < topology->n_nodes; i++) {
        uint32_t node = topology->nodes[i]->id;
        g_auto(Ring) ring = {0};
        const char *obstacle = ring_init(&ring, (int)node, bytes);
        if (obstacle)
            checks_add(checks, "measure", CHECK_NOTE, "node %u needs %s and is left out: %s", node,
                       format_bytes((double)bytes).text, obstacle);
        else
            measure_memory(topology, node, &ring, links);
    }
    size_t allowed = numa_bitmask_weight(numa_all_cpus_ptr);
    if (allowed < topology->n_cpus)
        checks_add(checks, "measure", CHECK_NOTE,
                   "this process may use only %zu of the %zu CPUs, which may not fill the links",
                   allowed, topology->n_cpus);
    g_ptr_array_sort(links, by_cpu_node);
    return links;
}
