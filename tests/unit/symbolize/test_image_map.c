#include "symbolize/image_map.h"
#include "tests/support/unit.h"

enum { PIDS = 3, SLOTS = 12, STEPS = 400, SLOT_BYTES = 0x1000 };

static Module modules[STEPS];

/* The naive model: which module each slot of each process held after each step. */
typedef const Module *Slots[PIDS][SLOTS];

static void remove_module(const Module **slots, const Module *module)
{
    for (int i = 0; module && i < SLOTS; i++)
        slots[i] = slots[i] == module ? NULL : slots[i];
}

static void take_random_step(GRand *random, ImageMap *map, Slots slots, uint64_t time_ns)
{
    int pid = g_rand_int_range(random, 0, PIDS), action = g_rand_int_range(random, 0, 12);
    int first = g_rand_int_range(random, 0, SLOTS - 2),
        end = first + g_rand_int_range(random, 1, 4);
    uint64_t start = (uint64_t)first * SLOT_BYTES, bytes = (uint64_t)(end - first) * SLOT_BYTES;
    if (action == 0) {
        image_map_exec(map, pid, time_ns);
        memset(slots[pid], 0, sizeof slots[pid]);
    } else if (action == 1) {
        image_map_fork(map, pid, time_ns, (pid + 1) % PIDS);
        memcpy(slots[pid], slots[(pid + 1) % PIDS], sizeof slots[pid]);
    } else if (action < 5) {
        image_map_unmap(map, pid, time_ns, start, bytes);
        const Module *below = first > 0 ? slots[pid][first - 1] : NULL;
        const Module *above = end < SLOTS ? slots[pid][end] : NULL;
        for (int i = first; i < end; i++) {
            if (slots[pid][i] != below && slots[pid][i] != above)
                slots[pid][i] = NULL;
        }
    } else {
        Image image = {start, start + bytes, 0, &modules[time_ns], time_ns};
        assert_true(image_map_load(map, pid, &image));
        assert_false(image_map_load(map, pid, &image));
        for (int i = first; i < end; i++) {
            remove_module(slots[pid], slots[pid][i]);
            slots[pid][i] = image.module;
        }
    }
}

TEST(every_past_moment_matches_a_naive_model)
{
    static Slots history[STEPS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(ImageMap) map = image_map_new();
    for (uint64_t time_ns = 1; time_ns < STEPS; time_ns++) {
        memcpy(history[time_ns], history[time_ns - 1], sizeof(Slots));
        take_random_step(random, map, history[time_ns], time_ns);
    }
    image_map_forget(map, STEPS / 4);
    for (uint64_t time_ns = STEPS / 4; time_ns < STEPS; time_ns++) {
        for (int i = 0; i < PIDS * SLOTS; i++) {
            const Image *image =
                image_map_find(map, i / SLOTS, time_ns, i % SLOTS * SLOT_BYTES + 5);
            assert_ptr_equal(image ? image->module : NULL, history[time_ns][i / SLOTS][i % SLOTS]);
        }
    }
}

TEST(a_process_is_forgotten_only_after_its_last_thread)
{
    g_autoptr(ImageMap) map = image_map_new();
    image_map_load(map, 7, &(Image){.start = 100, .end = 200, .module = modules});
    image_map_start_thread(map, 7, 8);
    image_map_exit_thread(map, 7, 7, 10);
    image_map_forget(map, 20);
    assert_non_null(image_map_find(map, 7, 25, 150));
    image_map_exit_thread(map, 7, 8, 30);
    image_map_forget(map, 30);
    assert_non_null(image_map_find(map, 7, 29, 150));
    image_map_forget(map, 31);
    assert_null(image_map_find(map, 7, 29, 150));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_past_moment_matches_a_naive_model),
        cmocka_unit_test(a_process_is_forgotten_only_after_its_last_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
