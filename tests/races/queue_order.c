/* Tells ThreadSanitizer that an item is pushed on a GAsyncQueue before it is popped. It cannot see
 * that by itself, because GLib locks with bare futexes. The linker's --wrap puts these in place. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

void real_push(GAsyncQueue *queue, void *item) __asm__("__real_g_async_queue_push");
void *real_pop(GAsyncQueue *queue) __asm__("__real_g_async_queue_pop");
void ordered_push(GAsyncQueue *queue, void *item) __asm__("__wrap_g_async_queue_push");
void *ordered_pop(GAsyncQueue *queue) __asm__("__wrap_g_async_queue_pop");

void ordered_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    real_push(queue, item);
}

void *ordered_pop(GAsyncQueue *queue)
{
    void *item = real_pop(queue);
    __tsan_acquire(item);
    return item;
}
