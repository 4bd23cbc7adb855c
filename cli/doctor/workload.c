#include "cli/doctor/workload.h"

#include <emmintrin.h>
#include <errno.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

/* The linker marks the ends of the section, which tells the test where the accesses are made. */
#define MEASURED __attribute__((section("numaprof_workload"), noinline))
extern const char __start_numaprof_workload[], __stop_numaprof_workload[];

enum {
    CELL_BYTES = 1024, /* further apart than prefetchers reach */
    CELLS = WORKLOAD_ARRAY_BYTES / CELL_BYTES,
    NODE_BITS = 1024,
};

struct Workload {
    pid_t pid;
    int socket;
    WorkloadTruth *truth; /* shared with the child */
};

/* Visits every cell once, in a scattered order. */
static inline size_t next_cell(size_t cell)
{
    return (cell * 4101 + 6007) % CELLS;
}

MEASURED static void chase_pointers(void *array)
{
    void *volatile *cell = array;
    for (size_t i = 0; i < CELLS; i++)
        cell = *cell;
}

MEASURED static void scatter_stores(char *array)
{
    for (size_t i = 0, cell = 0; i < CELLS; i++, cell = next_cell(cell))
        ((volatile char *)array)[cell * CELL_BYTES] = 1;
}

/* Each spell starts with the array out of all caches, so that its loads go to memory. */
static void exercise(WorkloadArray *array)
{
    char *memory = (char *)array->address;
    for (uint64_t spent_ns = 0;
         array->spell_count < WORKLOAD_MOST_SPELLS && spent_ns < 300 * NS_PER_MS;) {
        for (size_t cell = 0; cell < CELLS; cell++)
            _mm_clflush(memory + cell * CELL_BYTES);
        _mm_mfence();
        Spell *spell = &array->spells[array->spell_count++];
        uint64_t start_ns = clock_thread_cpu_ns();
        spell->begin_ns = clock_now_ns();
        do {
            if (array->operation == OPERATION_LOAD)
                chase_pointers(memory);
            else
                scatter_stores(memory);
            spell->end_ns = clock_now_ns();
        } while (spell->end_ns - spell->begin_ns < NS_PER_MS);
        spent_ns += clock_thread_cpu_ns() - start_ns;
    }
}

/* False if that node has no memory for us. */
static bool add_array(WorkloadTruth *truth, uint16_t node, bool bind, Operation operation)
{
    char *memory = mmap(NULL, WORKLOAD_ARRAY_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    unsigned long nodes[NODE_BITS / 64] = {0};
    if (bind && node < NODE_BITS)
        nodes[node / 64] = 1UL << node % 64;
    if (bind &&
        syscall(SYS_mbind, memory, WORKLOAD_ARRAY_BYTES, MPOL_BIND, nodes, NODE_BITS + 1, 0)) {
        munmap(memory, WORKLOAD_ARRAY_BYTES);
        return false;
    }
    for (size_t cell = 0; cell < CELLS; cell++)
        *(void **)(memory + cell * CELL_BYTES) = memory + next_cell(cell) * CELL_BYTES;
    WorkloadArray *array = &truth->arrays[truth->array_count++];
    array->address = (uintptr_t)memory;
    array->node = node;
    array->operation = operation;
    return true;
}

static void add_arrays(WorkloadTruth *truth, const Np__Topology *topology)
{
    size_t node_count = topology ? topology->n_nodes : 0;
    for (size_t i = 0; i < node_count && truth->array_count < WORKLOAD_MOST_NODES; i++)
        add_array(truth, topology->nodes[i]->id, true, OPERATION_LOAD);
    bool bound = truth->array_count > 0;
    if (!bound)
        add_array(truth, node_count == 1 ? topology->nodes[0]->id : NODE_UNKNOWN, false,
                  OPERATION_LOAD);
    add_array(truth, truth->arrays[0].node, bound, OPERATION_STORE);
}

static uint16_t pin_here(void)
{
    int cpu = sched_getcpu();
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return CPU_UNKNOWN;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(cpu, &here);
    return sched_setaffinity(0, sizeof here, &here) == 0 ? cpu : CPU_UNKNOWN;
}

G_NORETURN static void run_child(WorkloadTruth *truth, const Np__Topology *topology, int socket)
{
    char word;
    if (read(socket, &word, 1) != 1)
        _exit(0);
    truth->cpu = pin_here();
    truth->code_begin = (uintptr_t)__start_numaprof_workload;
    truth->code_end = (uintptr_t)__stop_numaprof_workload;
    add_arrays(truth, topology);
    for (size_t i = 0; i < truth->array_count; i++)
        exercise(&truth->arrays[i]);
    _exit(truth->array_count < 2 || write(socket, "", 1) != 1 || read(socket, &word, 1) < 0);
}

Workload *workload_new(const Np__Topology *topology, GError **error)
{
    g_autoptr(Workload) workload = g_new(Workload, 1);
    *workload = (Workload){
        .socket = -1,
        .truth = mmap(NULL, sizeof(WorkloadTruth), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    int sockets[2];
    if (workload->truth == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set_errno(error, errno, "cannot prepare the workload");
        return NULL;
    }
    workload->socket = sockets[0];
    workload->pid = fork();
    if (workload->pid == 0) {
        close(sockets[0]);
        run_child(workload->truth, topology, sockets[1]);
    }
    if (workload->pid < 0)
        error_set_errno(error, errno, "cannot start the workload");
    close(sockets[1]);
    return workload->pid > 0 ? g_steal_pointer(&workload) : NULL;
}

pid_t workload_pid(const Workload *workload)
{
    return workload->pid;
}

int workload_start(Workload *workload)
{
    send(workload->socket, "", 1, MSG_NOSIGNAL);
    return workload->socket;
}

const WorkloadTruth *workload_truth(Workload *workload)
{
    char word;
    return recv(workload->socket, &word, 1, MSG_PEEK | MSG_DONTWAIT) == 1 ? workload->truth : NULL;
}

void workload_free(Workload *workload)
{
    if (!workload)
        return;
    if (workload->pid > 0) {
        kill(workload->pid, SIGKILL);
        waitpid(workload->pid, NULL, 0);
    }
    if (workload->socket >= 0)
        close(workload->socket);
    if (workload->truth != MAP_FAILED)
        munmap(workload->truth, sizeof(WorkloadTruth));
    g_free(workload);
}
