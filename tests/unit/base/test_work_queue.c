/* Each stage sees each buffer once, in order, and has finished after a wait. */
#include "base/work_queue.h"
#include "tests/support/unit.h"

enum { BUFFERS_SENT = 1000 };

typedef struct {
    int done;
    int out_of_order;
} Progress;

static void negate_buffer(void *buffer, void *context G_GNUC_UNUSED)
{
    *(int *)buffer = -*(int *)buffer;
}

static void count_buffer(void *buffer, void *context)
{
    Progress *progress = context;
    progress->out_of_order += *(int *)buffer != -progress->done;
    progress->done++;
}

static void send_numbers(WorkQueue *queue, int first, int end)
{
    for (int number = first; number < end; number++) {
        int *buffer = work_queue_take(queue);
        *buffer = number;
        work_queue_submit(queue, buffer);
    }
}

TEST(waiting_and_freeing_finish_the_work_in_order)
{
    Progress progress = {0};
    WorkQueue *queue =
        work_queue_new(sizeof(int), (GFunc[]){negate_buffer, count_buffer}, 2, NULL, &progress);
    send_numbers(queue, 0, BUFFERS_SENT);
    work_queue_wait(queue);
    assert_int_equal(progress.done, BUFFERS_SENT);
    send_numbers(queue, BUFFERS_SENT, 2 * BUFFERS_SENT);
    work_queue_free(queue);
    assert_int_equal(progress.done, 2 * BUFFERS_SENT);
    assert_int_equal(progress.out_of_order, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_and_freeing_finish_the_work_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
