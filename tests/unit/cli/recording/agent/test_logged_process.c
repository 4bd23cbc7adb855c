/* The agent's reader, fed by hand with what a sound and what a corrupted process could write. */
#include <sys/mman.h>

#include "base/clock.h"
#include "cli/recording/agent/shadow_lookup.h"
#include "tests/support/unit.h"

enum {
    PROCESS_OFFSET = 1 << 20,
    CHILD_OFFSET = 2 << 20,
    LANE_OFFSET = 4 << 20,
    SHADOW_OFFSET = 16 << 20,
    PROCESS_BYTES = AGENT_PAGE_BYTES + AGENT_JOURNAL_BYTES,
    RING_RECORDS = AGENT_PAGE_BYTES / sizeof(AgentRecord),
};

#define CHUNK (UINT64_C(7) << AGENT_CHUNK_SHIFT)

typedef struct {
    PoolFile *file;
    AgentProcess *header;
    AgentRing *ring;
    AgentShadow *shadow;
} Target;

static void write_entry(AgentProcess *header, AgentEntry entry, const void *tail)
{
    char *next = (char *)header + AGENT_PAGE_BYTES + header->journal_bytes;
    entry.time_ns = 1;
    memcpy(next, &entry, sizeof entry);
    if (tail)
        memcpy(next + sizeof entry, tail, entry.tail_bytes);
    header->journal_bytes += sizeof entry + entry.tail_bytes;
}

static int set_up(void **state)
{
    Target *target = *state = g_new(Target, 1);
    target->file = pool_file_new(NULL);
    target->header = pool_file_map(target->file, PROCESS_OFFSET, PROCESS_BYTES);
    target->ring = pool_file_map(target->file, LANE_OFFSET, 2 * AGENT_PAGE_BYTES);
    target->shadow = pool_file_map(target->file, SHADOW_OFFSET, sizeof(AgentShadow));
    AgentProcess *header = target->header;
    header->pid = 100;
    write_entry(header,
                (AgentEntry){.type = ENTRY_LANE, .offset = LANE_OFFSET, .bytes = AGENT_PAGE_BYTES},
                NULL);
    write_entry(header,
                (AgentEntry){.type = ENTRY_SHADOW, .offset = SHADOW_OFFSET, .address = CHUNK},
                NULL);
    /* Enough of them that one straddles two of the reader's reads. */
    for (uint32_t id = 1; id <= 100; id++) {
        uint64_t stack[AGENT_MAX_DEPTH] = {[AGENT_MAX_DEPTH - 1] = id};
        write_entry(header, (AgentEntry){.type = ENTRY_SITE, .id = id, .tail_bytes = sizeof stack},
                    stack);
    }
    return 0;
}

static int tear_down(void **state)
{
    Target *target = *state;
    munmap(target->header, PROCESS_BYTES);
    munmap(target->ring, 2 * AGENT_PAGE_BYTES);
    munmap(target->shadow, sizeof(AgentShadow));
    pool_file_free(target->file);
    g_free(target);
    return 0;
}

static LoggedProcess *read_process(const Target *target, uint64_t offset)
{
    uint64_t older;
    LoggedProcess *process = logged_process_open(target->file, offset, &older);
    require(process);
    logged_process_read_rings(process);
    return process;
}

static void end_epoch(PoolFile *file)
{
    g_usleep(3000);
    pool_file_advance_epoch(file);
}

TEST(journal_goes_on_in_another_window)
{
    Target *target = *state;
    write_entry(target->header,
                (AgentEntry){.type = ENTRY_CONTINUE, .offset = CHILD_OFFSET + AGENT_PAGE_BYTES},
                NULL);
    AgentProcess *other = pool_file_map(target->file, CHILD_OFFSET, PROCESS_BYTES);
    write_entry(other, (AgentEntry){.type = ENTRY_NAME, .id = 1, .tail_bytes = 8}, "12345678");
    target->header->journal_bytes += other->journal_bytes;
    munmap(other, PROCESS_BYTES);

    g_autoptr(LoggedProcess) process = read_process(target, PROCESS_OFFSET);
    assert_false(process->damaged);
    assert_string_equal(logged_process_name(process, 1), "12345678");
    for (uint32_t id = 1; id <= 100; id++)
        assert_int_equal(logged_process_site(process, id)->return_addresses[AGENT_MAX_DEPTH - 1],
                         id);
    assert_null(logged_process_site(process, 0));
    assert_null(logged_process_site(process, 101));
    assert_null(logged_process_name(process, 0));
}

TEST(ring_wraps_around)
{
    Target *target = *state;
    g_autoptr(LoggedProcess) process = read_process(target, PROCESS_OFFSET);
    for (uint64_t round = 0; round < 5; round++) {
        for (uint64_t i = round * 100; i < round * 100 + 100; i++)
            target->ring->records[target->ring->written++ % RING_RECORDS].address = i;
        logged_process_read_rings(process);
        GArray *records = g_queue_peek_tail(&process->records);
        assert_int_equal(records->len, 100);
        for (uint64_t i = 0; i < 100; i++)
            assert_int_equal(g_array_index(records, AgentRecord, i).address, round * 100 + i);
        assert_int_equal(target->ring->read, target->ring->written);
    }
    target->ring->written += RING_RECORDS + 1;
    logged_process_read_rings(process);
    assert_true(process->damaged);
    assert_int_equal(process->record_count, 500);
}

TEST(a_change_spoils_only_older_samples_nearby)
{
    Target *target = *state;
    g_autoptr(LoggedProcess) process = read_process(target, PROCESS_OFFSET);
    target->shadow->cells[0] = 5;
    target->shadow->cells[8] = 6;
    uint64_t before_ns = clock_now_ns();
    target->shadow->stamps[0] = 1;
    assert_true(shadow_lookup(process, CHUNK, clock_now_ns()).is_stale);
    end_epoch(target->file);

    assert_true(shadow_lookup(process, CHUNK, before_ns).is_stale);
    assert_null(shadow_lookup(process, CHUNK, before_ns).site);
    assert_ptr_equal(shadow_lookup(process, CHUNK + 15, clock_now_ns() + 1).site,
                     logged_process_site(process, 5));
    assert_ptr_equal(shadow_lookup(process, CHUNK + 128, before_ns).site,
                     logged_process_site(process, 6));
    assert_null(shadow_lookup(process, CHUNK + 256, before_ns).site);
    assert_null(shadow_lookup(process, 128, before_ns).site);
}

TEST(a_parent_speaks_for_its_child_as_of_the_fork)
{
    Target *target = *state;
    AgentProcess *header = pool_file_map(target->file, CHILD_OFFSET, PROCESS_BYTES);
    header->pid = 101;
    header->fork_ns = clock_now_ns();
    munmap(header, PROCESS_BYTES);
    g_autoptr(LoggedProcess) parent = read_process(target, PROCESS_OFFSET);
    g_autoptr(LoggedProcess) child = read_process(target, CHILD_OFFSET);
    child->parent = parent;
    target->shadow->cells[0] = target->shadow->cells[8] = 5;
    target->shadow->stamps[1] = 1;
    end_epoch(target->file);

    uint64_t now_ns = clock_now_ns() + 1;
    assert_ptr_equal(shadow_lookup(child, CHUNK, now_ns).owner, parent);
    assert_true(shadow_lookup(child, CHUNK + 128, now_ns).is_stale);
    assert_false(shadow_lookup(parent, CHUNK + 128, now_ns).is_stale);
}

TEST(stray_writes_are_survived)
{
    Target *target = *state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    unsigned char *journal = (unsigned char *)target->header + AGENT_PAGE_BYTES;
    g_autofree void *sound = g_memdup2(journal, 1024);
    target->shadow->cells[0] = 3;
    int damaged = 0;
    for (int round = 0; round < 1000; round++) {
        memcpy(journal, sound, 1024);
        for (int i = 0; i < 8; i++)
            journal[g_rand_int_range(chance, 0, 1024)] = g_rand_int(chance);
        g_autoptr(LoggedProcess) process = read_process(target, PROCESS_OFFSET);
        g_free(logged_process_totals(process));
        shadow_lookup(process, CHUNK, clock_now_ns());
        damaged += process->damaged;
    }
    assert_in_range(damaged, 100, 999);

    memcpy(journal, sound, 1024);
    target->header->journal_bytes = UINT64_MAX;
    g_autoptr(LoggedProcess) process = read_process(target, PROCESS_OFFSET);
    assert_true(process->damaged);
    uint64_t older;
    assert_null(logged_process_open(target->file, UINT64_MAX - 7, &older));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(journal_goes_on_in_another_window, set_up, tear_down),
        cmocka_unit_test_setup_teardown(ring_wraps_around, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_change_spoils_only_older_samples_nearby, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_parent_speaks_for_its_child_as_of_the_fork, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(stray_writes_are_survived, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
