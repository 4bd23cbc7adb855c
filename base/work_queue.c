#include "base/work_queue.h"

enum { BUFFERS = 4 };

struct WorkQueue {
    GFunc work;
    GDestroyNotify clear;
    void *context;
    GThread *thread;
    GAsyncQueue *passed; /* the queue itself stands for the end */
    GAsyncQueue *spare;
};

static void work_on(WorkQueue *queue, void *buffer)
{
    queue->work(buffer, queue->context);
    g_async_queue_push(queue->spare, buffer);
}

static void *run(void *queue)
{
    GAsyncQueue *passed = ((WorkQueue *)queue)->passed;
    for (void *buffer; (buffer = g_async_queue_pop(passed)) != queue;)
        work_on(queue, buffer);
    return NULL;
}

WorkQueue *work_queue_new(size_t buffer_bytes, GFunc work, GDestroyNotify clear, void *context)
{
    WorkQueue *queue = g_new(WorkQueue, 1);
    *queue = (WorkQueue){work, clear, context, NULL, g_async_queue_new(), g_async_queue_new()};
    for (size_t i = 0; i < BUFFERS; i++)
        g_async_queue_push(queue->spare, g_malloc0(buffer_bytes));
    queue->thread = g_thread_try_new("work queue", run, queue, NULL);
    return queue;
}

void *work_queue_take(WorkQueue *queue)
{
    return g_async_queue_pop(queue->spare);
}

void work_queue_submit(WorkQueue *queue, void *buffer)
{
    if (queue->thread)
        g_async_queue_push(queue->passed, buffer);
    else
        work_on(queue, buffer);
}

void work_queue_wait(WorkQueue *queue)
{
    void *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = work_queue_take(queue);
    for (size_t i = 0; i < BUFFERS; i++)
        g_async_queue_push(queue->spare, buffers[i]);
}

void work_queue_free(WorkQueue *queue)
{
    if (!queue)
        return;
    g_async_queue_push(queue->passed, queue);
    if (queue->thread)
        g_thread_join(queue->thread);
    for (size_t i = 0; i < BUFFERS; i++) {
        g_autofree void *buffer = work_queue_take(queue);
        if (queue->clear)
            queue->clear(buffer);
    }
    g_async_queue_unref(queue->passed);
    g_async_queue_unref(queue->spare);
    g_free(queue);
}
