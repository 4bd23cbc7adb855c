#include "base/work_queue.h"

enum { BUFFERS_FOR_EACH_STAGE = 4 };

typedef struct Stage {
    WorkQueue *queue;
    GFunc work;
    GThread *thread;
    GAsyncQueue *passed; /* the stage itself stands for the end */
} Stage;

struct WorkQueue {
    GDestroyNotify clear;
    void *context;
    GAsyncQueue *spare;
    size_t stage_count;
    Stage stages[];
};

/* Gives the buffer to that stage, or back to the spare ones after the last. */
static void pass_to(WorkQueue *queue, Stage *stage, void *buffer)
{
    const Stage *end = queue->stages + queue->stage_count;
    for (; stage < end && !stage->thread; stage++)
        stage->work(buffer, queue->context);
    g_async_queue_push(stage < end ? stage->passed : queue->spare, buffer);
}

static void *run(void *data)
{
    Stage *stage = data;
    for (void *buffer; (buffer = g_async_queue_pop(stage->passed)) != stage;) {
        stage->work(buffer, stage->queue->context);
        pass_to(stage->queue, stage + 1, buffer);
    }
    return NULL;
}

static size_t buffer_count(const WorkQueue *queue)
{
    return BUFFERS_FOR_EACH_STAGE * queue->stage_count;
}

WorkQueue *work_queue_new(size_t buffer_bytes, const GFunc *works, size_t stage_count,
                          GDestroyNotify clear, void *context)
{
    WorkQueue *queue = g_malloc(sizeof *queue + stage_count * sizeof(Stage));
    *queue = (WorkQueue){clear, context, g_async_queue_new(), stage_count};
    for (size_t i = 0; i < buffer_count(queue); i++)
        g_async_queue_push(queue->spare, g_malloc0(buffer_bytes));
    for (size_t i = 0; i < stage_count; i++) {
        Stage *stage = &queue->stages[i];
        *stage = (Stage){queue, works[i], NULL, g_async_queue_new()};
        stage->thread = g_thread_try_new("work queue", run, stage, NULL);
    }
    return queue;
}

void *work_queue_take(WorkQueue *queue)
{
    return g_async_queue_pop(queue->spare);
}

void work_queue_submit(WorkQueue *queue, void *buffer)
{
    pass_to(queue, queue->stages, buffer);
}

void work_queue_wait(WorkQueue *queue)
{
    g_autofree void **buffers = g_new(void *, buffer_count(queue));
    for (size_t i = 0; i < buffer_count(queue); i++)
        buffers[i] = work_queue_take(queue);
    for (size_t i = 0; i < buffer_count(queue); i++)
        g_async_queue_push(queue->spare, buffers[i]);
}

void work_queue_free(WorkQueue *queue)
{
    if (!queue)
        return;
    for (Stage *stage = queue->stages; stage < queue->stages + queue->stage_count; stage++) {
        g_async_queue_push(stage->passed, stage);
        if (stage->thread)
            g_thread_join(stage->thread);
        g_async_queue_unref(stage->passed);
    }
    for (size_t i = 0; i < buffer_count(queue); i++) {
        g_autofree void *buffer = work_queue_take(queue);
        if (queue->clear)
            queue->clear(buffer);
    }
    g_async_queue_unref(queue->spare);
    g_free(queue);
}
