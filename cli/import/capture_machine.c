#include "cli/import/capture_machine.h"

#include "base/id_list.h"
#include "cli/import/x86/captures.h"
#include "collector/topology/caches.h"
#include "proto/records.h"

enum { NODE_LIMIT = 1024, MOST_MEMORY_BLOCKS = 1 << 22 };

struct CaptureMachine {
    Np__Machine description;
    Np__Topology topology;
    Np__Node *node_by_id[NODE_LIMIT];
    Np__Node *node_list[NODE_LIMIT];
    Np__Cpu cpu_by_id[ID_SET_LIMIT];
    Np__Cpu *cpu_list[ID_SET_LIMIT];
    GPtrArray *caches;
    uint64_t block_bytes;
    GArray *node_of_block; /* of uint16_t: 0 for no node, else 1 + the node, or NODE_UNKNOWN */
};

static bool read_cpu_list(ByteReader *section, IdSet *cpus)
{
    g_autofree char *text = byte_reader_string(section);
    return !section->overrun && id_set_parse(text, cpus);
}

/* Reads lists of CPUs that share something, and numbers the groups in one field of each CPU. */
static void read_siblings(CaptureMachine *machine, ByteReader *section, bool sockets)
{
    uint32_t count = byte_reader_number(section, 4);
    IdSet cpus;
    for (int group = 0; group < ID_SET_LIMIT && count-- && read_cpu_list(section, &cpus); group++) {
        for (size_t i = 0; i < machine->topology.n_cpus; i++) {
            Np__Cpu *cpu = machine->cpu_list[i];
            if (id_set_has(&cpus, cpu->id))
                *(sockets ? &cpu->socket : &cpu->core) = group;
        }
    }
}

static void add_node(CaptureMachine *machine, uint32_t id, uint64_t bytes, const IdSet *cpus)
{
    Np__Node *node = machine->node_by_id[id] = g_new(Np__Node, 1);
    np__node__init(node);
    node->id = id;
    node->bytes = bytes;
    GArray *local = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t cpu = 0; cpu < ID_SET_LIMIT; cpu++) {
        if (!id_set_has(cpus, cpu) || machine->cpu_by_id[cpu].base.descriptor)
            continue;
        machine->cpu_by_id[cpu] = (Np__Cpu){PROTOBUF_C_MESSAGE_INIT(&np__cpu__descriptor),
                                            .id = cpu, .node = id, .socket = -1, .core = -1};
        g_array_append_val(local, cpu);
    }
    /* perf notes nothing that would tell HBM from other memory without CPUs. */
    node->kind = local->len ? NP__NODE__KIND__DRAM : NP__NODE__KIND__EXPANDER;
    node->n_local_cpus = local->len;
    node->local_cpus = (uint32_t *)g_array_free(local, false);
}

static bool read_nodes(CaptureMachine *machine, ByteReader section)
{
    for (uint32_t count = byte_reader_number(&section, 4); count; count--) {
        uint32_t id = byte_reader_number(&section, 4);
        uint64_t kilobytes = byte_reader_number(&section, 8);
        byte_reader_take(&section, 8); /* how many were free */
        IdSet cpus;
        if (!read_cpu_list(&section, &cpus) || id >= NODE_LIMIT || machine->node_by_id[id])
            return false;
        add_node(machine, id, kilobytes * 1024, &cpus);
    }
    return true;
}

static int socket_of(const CaptureMachine *machine, const Np__Node *node)
{
    int socket = node->n_local_cpus ? machine->cpu_by_id[node->local_cpus[0]].socket : -1;
    for (size_t i = 1; i < node->n_local_cpus; i++) {
        if (machine->cpu_by_id[node->local_cpus[i]].socket != socket)
            return -1;
    }
    return socket;
}

static void read_topology(CaptureMachine *machine, const PerfFile *file)
{
    Np__Topology *topology = &machine->topology;
    np__topology__init(topology);
    if (!read_nodes(machine, perf_file_feature(file, FEATURE_NODES)))
        return;
    topology->nodes = machine->node_list;
    topology->cpus = machine->cpu_list;
    for (size_t id = 0; id < ID_SET_LIMIT; id++) {
        if (machine->cpu_by_id[id].base.descriptor)
            topology->cpus[topology->n_cpus++] = &machine->cpu_by_id[id];
    }
    ByteReader siblings = perf_file_feature(file, FEATURE_CPU_TOPOLOGY);
    read_siblings(machine, &siblings, true);
    read_siblings(machine, &siblings, false);
    for (size_t id = 0; id < NODE_LIMIT; id++) {
        Np__Node *node = machine->node_by_id[id];
        if (node) {
            node->socket = socket_of(machine, node);
            topology->nodes[topology->n_nodes++] = node;
        }
    }
    if (topology->n_nodes)
        machine->description.topology = topology;
}

static void mark_blocks(CaptureMachine *machine, uint16_t node, ByteReader bits, size_t count)
{
    if (machine->node_of_block->len < count)
        g_array_set_size(machine->node_of_block, count);
    for (size_t block = 0; block < count; block++) {
        uint16_t *owner = &g_array_index(machine->node_of_block, uint16_t, block);
        if (bits.next[block / 8] >> (block % 8) & 1) /* a block may straddle two nodes */
            *owner = *owner ? NODE_UNKNOWN : node + 1;
    }
}

static void read_memory_blocks(CaptureMachine *machine, ByteReader section)
{
    if (byte_reader_number(&section, 8) != 1)
        return;
    uint64_t block_bytes = byte_reader_number(&section, 8);
    for (uint64_t nodes = byte_reader_number(&section, 8); nodes; nodes--) {
        uint64_t node = byte_reader_number(&section, 8);
        byte_reader_take(&section, 8); /* the count, a first time */
        uint64_t count = byte_reader_number(&section, 8);
        ByteReader bits = byte_reader_take(&section, (count + 63) / 64 * 8);
        if (section.overrun || count > MOST_MEMORY_BLOCKS || node >= NODE_LIMIT)
            return;
        if (machine->node_by_id[node])
            mark_blocks(machine, node, bits, count);
    }
    machine->block_bytes = block_bytes;
}

/* perf copies each cache's files from sysfs, where a size is always written as in "32K". */
static void read_caches(CaptureMachine *machine, ByteReader section)
{
    if (byte_reader_number(&section, 4) != 1)
        return;
    for (uint32_t count = byte_reader_number(&section, 4); count; count--) {
        uint32_t level = byte_reader_number(&section, 4);
        uint32_t line_bytes = byte_reader_number(&section, 4);
        byte_reader_take(&section, 8); /* sets and ways */
        g_autofree char *type = byte_reader_string(&section);
        g_autofree char *kibibytes = byte_reader_string(&section);
        IdSet cpus;
        if (!read_cpu_list(&section, &cpus))
            break;
        if (!g_str_equal(type, "Instruction"))
            cache_list_add(machine->caches, level, g_ascii_strtoull(kibibytes, NULL, 10) * 1024,
                           line_bytes, id_set_count(&cpus));
    }
    machine->description.n_caches = machine->caches->len;
    machine->description.caches = (Np__Cache **)machine->caches->pdata;
}

CaptureMachine *capture_machine_new(const PerfFile *file)
{
    CaptureMachine *machine = g_new0(CaptureMachine, 1);
    np__machine__init(&machine->description);
    machine->description.kernel = perf_file_feature_text(file, FEATURE_KERNEL);
    machine->description.cpu_model = perf_file_feature_text(file, FEATURE_CPU_MODEL);
    machine->description.architecture = perf_file_feature_text(file, FEATURE_ARCHITECTURE);
    machine->description.page_bytes = CAPTURE_PAGE_BYTES;
    machine->caches = cache_list_new();
    read_caches(machine, perf_file_feature(file, FEATURE_CACHES));
    machine->node_of_block = g_array_new(false, true, sizeof(uint16_t));
    read_topology(machine, file);
    if (machine->description.topology)
        read_memory_blocks(machine, perf_file_feature(file, FEATURE_MEMORY_BLOCKS));
    return machine;
}

const Np__Machine *capture_machine_describe(const CaptureMachine *machine)
{
    return &machine->description;
}

uint16_t capture_machine_node(const CaptureMachine *machine, uint64_t physical_address)
{
    if (machine->topology.n_nodes == 1)
        return machine->node_list[0]->id;
    if (!physical_address || !machine->block_bytes ||
        physical_address / machine->block_bytes >= machine->node_of_block->len)
        return NODE_UNKNOWN;
    uint16_t owner =
        g_array_index(machine->node_of_block, uint16_t, physical_address / machine->block_bytes);
    return owner == 0 || owner == NODE_UNKNOWN ? NODE_UNKNOWN : owner - 1;
}

void capture_machine_free(CaptureMachine *machine)
{
    if (!machine)
        return;
    for (size_t id = 0; id < NODE_LIMIT; id++) {
        if (machine->node_by_id[id])
            g_free(machine->node_by_id[id]->local_cpus);
        g_free(machine->node_by_id[id]);
    }
    g_array_unref(machine->node_of_block);
    g_ptr_array_unref(machine->caches);
    g_free(machine->description.architecture);
    g_free(machine->description.kernel);
    g_free(machine->description.cpu_model);
    g_free(machine);
}
