#include "tests/support/unit.h"

#include "collector/placement/frame_map.h"
#include "proto/records.h"
#include "tests/unit/collector/placement/fake_tree.h"

#define MIB (UINT64_C(1) << 20)
#define ZONE(node, frames) "Node " #node ", zone   Normal\n        spanned  " #frames "\n"
#define START(frame) "  start_pfn:           " #frame "\n"

TEST(goes_by_zones)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    fake_tree_add(tree, "proc/zoneinfo", ZONE(0, 256) START(0) ZONE(0, 0) ZONE(8, 512) START(512));
    g_autoptr(FrameMap) map = frame_map_new_at(fake_tree_root(tree));
    assert_int_equal(frame_map_node(map, MIB - 1), 0);
    assert_int_equal(frame_map_node(map, MIB), NODE_UNKNOWN);
    assert_int_equal(frame_map_node(map, 2 * MIB), 8);
    assert_int_equal(frame_map_node(map, 4 * MIB), NODE_UNKNOWN);
}

TEST(settles_overlapping_zones_by_blocks)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    fake_tree_add(tree, "proc/zoneinfo", ZONE(0, 1024) START(0) ZONE(1, 1024) START(256));
    fake_tree_add(tree, "sys/devices/system/memory/block_size_bytes", "100000\n");
    fake_tree_add(tree, "sys/devices/system/node/node1/memory1", "");
    fake_tree_add(tree, "sys/devices/system/node/node0/memory2", "");
    fake_tree_add(tree, "sys/devices/system/node/node0/memory3", "");
    fake_tree_add(tree, "sys/devices/system/node/node1/memory3", "");
    g_autoptr(FrameMap) map = frame_map_new_at(fake_tree_root(tree));
    const uint16_t expected[] = {0, 1, 0, NODE_UNKNOWN, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(frame_map_node(map, i * MIB + 5), expected[i]);
}

TEST(knows_nothing_without_the_files)
{
    g_autoptr(FakeTree) tree = fake_tree_new();
    g_autoptr(FrameMap) map = frame_map_new_at(fake_tree_root(tree));
    assert_int_equal(frame_map_node(map, MIB), NODE_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goes_by_zones),
        cmocka_unit_test(settles_overlapping_zones_by_blocks),
        cmocka_unit_test(knows_nothing_without_the_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
