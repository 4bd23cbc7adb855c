/* An array of structs is cleared by memset. Then two threads write fields of one cache line. */
#include <pthread.h>
#include <string.h>

#include "tests/workloads/agent/work.h"

static struct {
    _Alignas(64) long capacity;
    long head;
    long tail;
} queue;

typedef struct {
    double key, values[7];
} Record;

static void *advance(void *counter)
{
    for (double until = cpu_ms() + 100; cpu_ms() < until;) {
        for (int step = 0; step < 10000; step++)
            __atomic_fetch_add((long *)counter, 1, __ATOMIC_SEQ_CST);
        sched_yield();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    size_t count = (size_t)argc << 12;
    Record *records = calloc(count, sizeof *records); /* @records */
    for (double until = cpu_ms() + 20; cpu_ms() < until;) {
        for (size_t at = 0; at < count; at += 8)
            memset(keep(&records[at]), 1, (size_t)argc * 8 * sizeof *records);
        for (size_t at = 0; at < count; at += 8)
            __atomic_fetch_add((long *)&records[at].values[2], 1, __ATOMIC_SEQ_CST);
    }
    pthread_t other;
    CHECK(pthread_create(&other, NULL, advance, &queue.tail) == 0);
    advance(&queue.head);
    pthread_join(other, NULL);
    free(records);
}
