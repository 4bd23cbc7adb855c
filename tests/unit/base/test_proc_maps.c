#include "tests/support/unit.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/proc_maps.h"

TEST(parses_every_field_and_passes_over_a_cut_line)
{
    char text[] = "7f00-9f00 r-xs 00002000 fd:1a 4242       /a b/lib.so (deleted)\n"
                  "7f00-9f00 r-\n"
                  "a000-b000 -w-p 00000000 00:00 0 \n";
    char *cursor = text;
    MapsEntry entry;
    assert_true(proc_maps_next(&cursor, &entry));
    assert_int_equal(entry.start, 0x7f00);
    assert_int_equal(entry.end, 0x9f00);
    assert_int_equal(entry.offset, 0x2000);
    assert_int_equal(entry.device, makedev(0xfd, 0x1a));
    assert_int_equal(entry.inode, 4242);
    assert_true(entry.readable && !entry.writable && entry.executable && entry.shared);
    assert_string_equal(entry.path, "/a b/lib.so (deleted)");

    assert_true(proc_maps_next(&cursor, &entry));
    assert_int_equal(entry.start, 0xa000);
    assert_true(!entry.readable && entry.writable && !entry.executable && !entry.shared);
    assert_string_equal(entry.path, "");
    assert_false(proc_maps_next(&cursor, &entry));
}

TEST(finds_a_mapping_of_this_process)
{
    size_t bytes = 1 << 20;
    void *memory = mmap(NULL, bytes, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_autofree char *maps = proc_maps_read(getpid());
    MapsEntry entry = {0};
    for (char *cursor = maps; entry.start != (uintptr_t)memory;)
        require(proc_maps_next(&cursor, &entry));
    assert_int_equal(entry.end - entry.start, bytes);
    assert_true(entry.shared && !entry.writable);
    munmap(memory, bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_every_field_and_passes_over_a_cut_line),
        cmocka_unit_test(finds_a_mapping_of_this_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
