/* Hands buffers through stages. Each stage has a thread, which works on them in order. */
#pragma once

#include <glib.h>

typedef struct WorkQueue WorkQueue;

/* A stage runs on the thread of the one before it, or the caller's, where the system has no other
 * to spare. `clear`, which may be NULL, releases what a buffer holds when the queue is freed. */
WorkQueue *work_queue_new(size_t buffer_bytes, const GFunc *works, size_t stage_count,
                          GDestroyNotify clear, void *context);

/* Waits for a buffer, which is zeros or as its last work left it. Pass it before taking another. */
void *work_queue_take(WorkQueue *queue);
void work_queue_submit(WorkQueue *queue, void *buffer);

/* Returns once all that was passed has been worked on. work_queue_free() does that too. */
void work_queue_wait(WorkQueue *queue);

void work_queue_free(WorkQueue *queue);
