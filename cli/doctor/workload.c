#include "cli/doctor/workload.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/id_list.h"
#include "base/system_calls.h"

enum { NODE_BITS = 1024, PAIR_TURNS = 8 };

#define EXERCISE_NS (300 * NS_PER_MS)

struct Workload {
    pid_t pid;
    int socket;
    WorkloadTruth *truth; /* shared with the child */
};

bool workload_array_is_in_use(const WorkloadArray *array, uint64_t time_ns)
{
    for (size_t i = 0; i < array->spell_count; i++) {
        if (time_ns >= array->spells[i].begin_ns && time_ns <= array->spells[i].end_ns)
            return true;
    }
    return false;
}

/* Goes on until the array has had that much CPU time in all. Each spell starts with the array out
 * of all caches, so that its loads go to memory. */
static void exercise(WorkloadArray *array, WorkloadLoop *loop, uint64_t until_ns)
{
    char *memory = (char *)array->address;
    while (array->spell_count < WORKLOAD_MOST_SPELLS && array->cpu_ns < until_ns) {
        loop_flush_cells(memory);
        Spell *spell = &array->spells[array->spell_count++];
        uint64_t start_ns = clock_thread_cpu_ns();
        spell->begin_ns = clock_now_ns();
        do {
            loop(memory);
            array->accesses += WORKLOAD_ACCESSES_PER_PASS;
            spell->end_ns = clock_now_ns();
        } while (spell->end_ns - spell->begin_ns < NS_PER_MS);
        array->cpu_ns += clock_thread_cpu_ns() - start_ns;
    }
}

/* False if that node has no memory for us. */
static bool make_array(WorkloadArray *array, uint16_t node, bool bind, Operation operation)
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
    loop_link_cells(memory);
    array->address = (uintptr_t)memory;
    array->node = node;
    array->operation = operation;
    return true;
}

static void add_array(WorkloadTruth *truth, uint16_t node, bool bind, Operation operation)
{
    truth->array_count += make_array(&truth->arrays[truth->array_count], node, bind, operation);
}

static bool exercise_pair(WorkloadTruth *truth)
{
    if (!make_array(&truth->heavy, NODE_UNKNOWN, false, OPERATION_LOAD) ||
        !make_array(&truth->light, NODE_UNKNOWN, false, OPERATION_LOAD))
        return false;
    for (uint64_t turn = 1; turn <= PAIR_TURNS; turn++) {
        exercise(&truth->heavy, loop_chase_pointers, EXERCISE_NS * turn / PAIR_TURNS);
        exercise(&truth->light, loop_chase_pointers, EXERCISE_NS * turn / PAIR_TURNS / 4);
    }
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

static bool pin_to(int cpu)
{
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return false;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

/* An allowed CPU on another core than `cpu`, or -1. */
static int other_core(const Np__Topology *topology, const IdSet *allowed, uint32_t cpu)
{
    int32_t core = -1;
    for (size_t i = 0; topology && i < topology->n_cpus; i++)
        core = topology->cpus[i]->id == cpu ? topology->cpus[i]->core : core;
    for (size_t i = 0; core >= 0 && i < topology->n_cpus; i++) {
        if (topology->cpus[i]->core != core && id_set_has(allowed, topology->cpus[i]->id))
            return (int)topology->cpus[i]->id;
    }
    return -1;
}

typedef struct {
    WorkloadLine *line;
    int cpu; /* or -1 to stay where the first thread is */
} SecondWriter;

static void write_line(WorkloadLine *line, size_t writer)
{
    line->tids[writer] = (uint32_t)own_thread_id();
    for (uint64_t until_ns = clock_thread_cpu_ns() + EXERCISE_NS / 2;
         clock_thread_cpu_ns() < until_ns;)
        loop_add_atomically((char *)line->address + writer * sizeof(uint64_t));
}

static void *run_second_writer(void *data)
{
    const SecondWriter *writer = data;
    writer->line->spans_cores = pin_to(writer->cpu);
    write_line(writer->line, 1);
    return NULL;
}

static bool contend(WorkloadLine *line, int other_cpu)
{
    _Alignas(WORKLOAD_LINE_BYTES) char memory[WORKLOAD_LINE_BYTES] = {0};
    line->address = (uintptr_t)memory;
    pthread_t second;
    SecondWriter writer = {line, other_cpu};
    if (pthread_create(&second, NULL, run_second_writer, &writer) != 0)
        return false;
    write_line(line, 0);
    return pthread_join(second, NULL) == 0;
}

G_NORETURN static void run_child(WorkloadTruth *truth, const Np__Topology *topology, int socket)
{
    char word;
    if (read(socket, &word, 1) != 1)
        _exit(0);
    IdSet allowed = {0};
    id_set_of_affinity(0, &allowed);
    int cpu = sched_getcpu();
    truth->cpu = pin_to(cpu) ? cpu : CPU_UNKNOWN;
    truth->code_begin = loop_code_begin();
    truth->code_end = loop_code_end();
    add_arrays(truth, topology);
    for (WorkloadArray *array = truth->arrays; array < truth->arrays + truth->array_count; array++)
        exercise(array,
                 array->operation == OPERATION_LOAD ? loop_chase_pointers : loop_scatter_stores,
                 EXERCISE_NS);
    bool is_through = truth->array_count >= 2 && exercise_pair(truth) &&
                      contend(&truth->line, other_core(topology, &allowed, truth->cpu));
    _exit(!is_through || write(socket, "", 1) != 1 || read(socket, &word, 1) < 0);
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
