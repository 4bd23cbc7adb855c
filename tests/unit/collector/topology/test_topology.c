#include "tests/support/unit.h"

#include <sched.h>
#include <unistd.h>

#include "collector/topology/caches.h"
#include "collector/topology/layout.h"
#include "collector/topology/topology.h"
#include "proto/message.h"
#include "tests/unit/collector/placement/fake_tree.h"

/* Each node as id, kind, socket, the count of its local CPUs and the count of its own. */
static void assert_nodes(const Np__Machine *machine, const char *expected)
{
    const Np__Topology *topology = machine->topology;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < topology->n_nodes; i++) {
        const Np__Node *node = topology->nodes[i];
        size_t own = 0;
        for (size_t j = 0; j < topology->n_cpus; j++)
            own += topology->cpus[j]->node == node->id;
        g_string_append_printf(text, "%s%u%c:s%d,%zu,%zu", i ? " " : "", node->id,
                               "DHX"[node->kind], node -> socket, node -> n_local_cpus, own);
    }
    assert_string_equal(text->str, expected);
}

static Np__Machine *load_reference(const char *name)
{
    char *path = g_strdup_printf("../shared/data/topologies/%s.xml", name), *xml;
    size_t size;
    bool found = g_file_get_contents(path, &xml, &size, NULL);
    g_free(path);
    if (!found) {
        print_message("# ../shared/data/topologies lacks %s.xml\n", name);
        skip();
    }
    Np__Machine *machine = topology_from_xml(xml, size, NULL);
    g_free(xml);
    require(machine);
    return machine;
}

TEST(reads_knights_landing)
{
    Np__Machine *machine = load_reference("knl7250-snc4-flat");
    assert_nodes(machine, "0D:s0,72,72 1D:s0,72,72 2D:s0,64,64 3D:s0,64,64 "
                          "4H:s0,72,0 5H:s0,72,0 6H:s0,64,0 7H:s0,64,0");
    assert_int_equal(machine->topology->nodes[0]->n_distances, 0);
    assert_int_equal(machine->topology->nodes[4]->bytes, UINT64_C(4) << 30);
    message_free(machine);
}

TEST(pairs_mcdram_by_its_cpus_and_not_by_its_number)
{
    Np__Machine *machine = load_reference("fake-knl-snc4-hybrid");
    assert_nodes(machine, "0D:s0,16,16 1D:s0,16,16 2D:s0,16,16 3D:s0,16,16 "
                          "4H:s0,16,0 5H:s0,16,0 6H:s0,16,0 7H:s0,16,0");
    assert_int_equal(machine->topology->nodes[7]->local_cpus[0], 0);
    assert_int_equal(machine->topology->nodes[4]->local_cpus[0], 4);
    message_free(machine);
}

TEST(reads_epyc_with_several_nodes_a_socket)
{
    Np__Machine *machine = load_reference("epyc7401-2s-8n");
    assert_nodes(machine, "0D:s0,12,12 1D:s0,12,12 2D:s0,12,12 3D:s0,12,12 "
                          "4D:s1,12,12 5D:s1,12,12 6D:s1,12,12 7D:s1,12,12");
    Np__Cpu **cpus = machine->topology->cpus;
    assert_int_equal(cpus[0]->core, cpus[48]->core);
    assert_int_not_equal(cpus[0]->core, cpus[24]->core);
    message_free(machine);

    machine = load_reference("epyc9555-2s-nps4");
    assert_nodes(machine, "0D:s0,32,32 1D:s0,32,32 2D:s0,32,32 3D:s0,32,32 "
                          "4D:s1,32,32 5D:s1,32,32 6D:s1,32,32 7D:s1,32,32");
    assert_int_equal(machine->topology->nodes[0]->bandwidth_mib_s, 115200);
    assert_int_equal(machine->topology->nodes[0]->latency_ns, 110);
    assert_non_null(strstr(machine->cpu_model, "9555"));
    message_free(machine);
}

/* Each row as its level, count, KiB, line size and the CPUs that share one. */
static void assert_caches(const Np__Machine *machine, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < machine->n_caches; i++) {
        const Np__Cache *cache = machine->caches[i];
        g_string_append_printf(text, "%sL%u:%ux%uK/%u,%u", i ? " " : "", cache->level, cache->count,
                               (unsigned)(cache->bytes >> 10), cache->line_bytes, cache->cpus);
    }
    assert_string_equal(text->str, expected);
}

TEST(lists_the_data_caches_of_each_level)
{
    /* Two EPYC 7401: 24 cores each, in groups of three around 8 MiB. */
    Np__Machine *machine = load_reference("epyc7401-2s-8n");
    assert_caches(machine, "L1:48x32K/64,2 L2:48x512K/64,2 L3:16x8192K/64,6");
    message_free(machine);
}

TEST(keeps_unlike_caches_of_one_level_apart)
{
    g_autoptr(GPtrArray) list = cache_list_new();
    cache_list_add(list, 3, 30 << 20, 64, 24);
    cache_list_add(list, 2, 2 << 20, 64, 2);
    cache_list_add(list, 2, 4 << 20, 64, 4);
    cache_list_add(list, 2, 2 << 20, 64, 2);
    cache_list_add(list, 1, 0, 64, 1);
    assert_caches(&(Np__Machine){.n_caches = list->len, .caches = (Np__Cache **)list->pdata},
                  "L2:2x2048K/64,2 L2:1x4096K/64,4 L3:1x30720K/64,24");
}

TEST(keeps_sparse_numbers_and_gpu_memory)
{
    Np__Machine *machine = load_reference("power9-sparse-gpumem");
    assert_nodes(machine, "0D:s0,80,80 8D:s8,80,80 "
                          "252X:s-1,0,0 253X:s-1,0,0 254X:s-1,0,0 255X:s-1,0,0");
    const uint32_t from_8[] = {40, 10, 80, 80, 80, 80};
    assert_int_equal(machine->topology->nodes[1]->n_distances, 6);
    assert_memory_equal(machine->topology->nodes[1]->distances, from_8, sizeof from_8);
    message_free(machine);
}

TEST(tells_hbm_from_persistent_memory)
{
    Np__Machine *machine = load_reference("qemu-dram-hbm-nvm");
    assert_nodes(machine, "0D:s0,2,2 1D:s0,2,2 2H:s0,2,2 4H:s0,2,0 6X:s0,2,0 8X:s0,2,0 9X:s0,2,0");
    for (size_t i = 0; i < machine->topology->n_nodes; i++)
        assert_int_equal(machine->topology->nodes[i]->distances[i], 10);
    message_free(machine);
}

TEST(reads_24_sockets)
{
    Np__Machine *machine = load_reference("snb-24n");
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < 24; i++)
        g_string_append_printf(expected, "%s%dD:s%d,16,16", i ? " " : "", i, i);
    assert_nodes(machine, expected->str);
    message_free(machine);
}

/* Two sockets of two CPUs. Nodes 0 and 1 have the CPUs, and 2 and 3 lie beside them. */
static hwloc_topology_t made_up(const uint64_t bandwidths[4])
{
    hwloc_topology_t hwloc;
    hwloc_topology_init(&hwloc);
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    require(!hwloc_topology_set_synthetic(hwloc, "pack:2 [numa(indexes=2,0,3,1)] [numa] pu:2"));
    require(!hwloc_topology_load(hwloc));
    for (unsigned id = 0; bandwidths && id < 4; id++) {
        hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(hwloc, id);
        struct hwloc_location from = {HWLOC_LOCATION_TYPE_CPUSET, {.cpuset = node->cpuset}};
        hwloc_memattr_set_value(hwloc, HWLOC_MEMATTR_ID_BANDWIDTH, node, &from, 0, bandwidths[id]);
    }
    return hwloc;
}

static void assert_exported_nodes(hwloc_topology_t hwloc, const char *expected)
{
    char *xml;
    int size;
    require(!hwloc_topology_export_xmlbuffer(hwloc, &xml, &size, 0));
    Np__Machine *machine = topology_from_xml(xml, size - 1, NULL);
    require(machine);
    assert_nodes(machine, expected);
    message_free(machine);
    hwloc_free_xmlbuffer(hwloc, xml);
    hwloc_topology_destroy(hwloc);
}

TEST(calls_a_node_hbm_from_twice_the_bandwidth)
{
    assert_exported_nodes(made_up((uint64_t[]){1000, 1000, 2000, 1999}),
                          "0D:s0,2,2 1D:s1,2,2 2H:s0,2,0 3X:s1,2,0");
    assert_exported_nodes(made_up(NULL), "0D:s0,2,2 1D:s1,2,2 2X:s0,2,0 3X:s1,2,0");
}

TEST(keeps_what_a_cpuset_disallows)
{
    hwloc_topology_t hwloc = made_up(NULL);
    hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(hwloc, 1);
    require(!hwloc_topology_allow(hwloc, node->cpuset, node->nodeset, HWLOC_ALLOW_FLAG_CUSTOM));
    assert_exported_nodes(hwloc, "0D:s0,2,2 1D:s1,2,2 2X:s0,2,0 3X:s1,2,0");
}

TEST(takes_hidden_nodes_and_offline_cpus_from_sysfs)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    const char *const links[] = {"node2/cpu0", "node2/cpu1",    "node1/cpu2",  "node1/cpu3",
                                 "node1/cpu4", "node0/cpulist", "node3/cpumap"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        fake_tree_add(tree, links[i], "");
    fake_tree_add(tree, "node250/meminfo", "Node 250 MemTotal:       16 kB\n");
    fake_tree_add(tree, "node250/distance", "80 81 82 83 10\n");

    hwloc_topology_t hwloc = made_up(NULL);
    g_autoptr(MachineLayout) layout = layout_from_hwloc(hwloc, NULL);
    hwloc_topology_destroy(hwloc);
    layout_apply_sysfs(layout, fake_tree_root(tree));
    Np__Machine *machine = layout_describe(layout, (Np__Machine)NP__MACHINE__INIT);
    assert_nodes(machine, "0X:s0,2,0 1D:s1,3,3 2D:s0,2,2 3X:s1,2,0 250X:s-1,0,0");
    assert_int_equal(machine->topology->nodes[4]->bytes, 16384);
    assert_int_equal(machine->topology->nodes[4]->distances[3], 83);
    assert_int_equal(machine->topology->cpus[4]->core, -1);
    message_free(machine);
}

TEST(discovers_this_machine)
{
    Np__Machine *machine = topology_discover(NULL);
    require(machine);
    assert_true(machine->topology->n_cpus >= (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    unsigned cpu, node, matches = 0;
    require(getcpu(&cpu, &node) == 0);
    for (size_t i = 0; i < machine->topology->n_cpus; i++)
        matches +=
            machine->topology->cpus[i]->id == cpu && machine->topology->cpus[i]->node == node;
    assert_int_equal(matches, 1);
    assert_null(g_getenv("HWLOC_PLUGINS_PATH"));
    message_free(machine);
}

TEST(refuses_what_is_no_topology)
{
    const char *const texts[] = {"", "hello", "<topology version=\"3.0\"></topology>",
                                 "<topology version=\"2.0\"><object type=\"Machine\""};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(topology_from_xml(texts[i], strlen(texts[i]), &error));
        assert_error_says(error, "lstopo");
    }
}

TEST(refuses_a_file_with_any_one_set_missing)
{
    hwloc_topology_t hwloc = made_up(NULL);
    char *xml;
    int size;
    require(!hwloc_topology_export_xmlbuffer(hwloc, &xml, &size, 0));
    unsigned tried = 0;
    for (const char *at = xml; (at = strstr(at + 1, " complete_")); tried++) {
        g_autoptr(GString) text = g_string_new(xml);
        g_string_erase(text, at - xml, strchr(strchr(at, '"') + 1, '"') + 1 - at);
        assert_null(topology_from_xml(text->str, text->len, NULL));
    }
    assert_true(tried >= 20);
    hwloc_free_xmlbuffer(hwloc, xml);
    hwloc_topology_destroy(hwloc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_knights_landing),
        cmocka_unit_test(pairs_mcdram_by_its_cpus_and_not_by_its_number),
        cmocka_unit_test(reads_epyc_with_several_nodes_a_socket),
        cmocka_unit_test(lists_the_data_caches_of_each_level),
        cmocka_unit_test(keeps_unlike_caches_of_one_level_apart),
        cmocka_unit_test(keeps_sparse_numbers_and_gpu_memory),
        cmocka_unit_test(tells_hbm_from_persistent_memory),
        cmocka_unit_test(reads_24_sockets),
        cmocka_unit_test(calls_a_node_hbm_from_twice_the_bandwidth),
        cmocka_unit_test(keeps_what_a_cpuset_disallows),
        cmocka_unit_test(takes_hidden_nodes_and_offline_cpus_from_sysfs),
        cmocka_unit_test(discovers_this_machine),
        cmocka_unit_test(refuses_what_is_no_topology),
        cmocka_unit_test(refuses_a_file_with_any_one_set_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
