#include "analysis/tally/tally_thread.h"

#include <stdatomic.h>
#include <string.h>

#include "base/work_queue.h"

/* A small profile is done before a thread would pay for itself. */
enum { BUFFER_ACCESSES = 1024, BUFFER_EVENTS = 1024, BUFFERS_BEFORE_THREAD = 32 };

typedef struct {
    size_t accesses_before; /* in its buffer */
    ReplayEvent event;
} QueuedEvent;

typedef struct {
    size_t access_count;
    size_t event_count;
    Access accesses[BUFFER_ACCESSES];
    QueuedEvent events[BUFFER_EVENTS];
} TallyBuffer;

struct TallyThread {
    Tally *tally;
    AnalysisObserver observer;
    _Atomic size_t usage;
    _Atomic size_t usage_of_uses;
    WorkQueue *queue; /* NULL while the caller's thread does the work */
    size_t buffers_filled;
    TallyBuffer *filling; /* or NULL */
    TallyBuffer own;      /* used until there is a queue */
};

TallyThread *tally_thread_new(const AnalysisOptions *options)
{
    TallyThread *thread = g_new0(TallyThread, 1);
    thread->tally = tally_new(options->details);
    thread->observer = options->observer;
    return thread;
}

static void add_accesses(Tally *tally, const TallyBuffer *buffer, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i += ACCESS_BATCH)
        tally_add_accesses(tally, buffer->accesses + i, MIN(end - i, ACCESS_BATCH));
}

static void add_to_tally(Tally *tally, const TallyBuffer *buffer)
{
    size_t done = 0;
    for (size_t i = 0; i < buffer->event_count; i++) {
        const QueuedEvent *queued = &buffer->events[i];
        add_accesses(tally, buffer, done, queued->accesses_before);
        done = queued->accesses_before;
        tally_add_event(tally, &queued->event);
    }
    add_accesses(tally, buffer, done, buffer->access_count);
}

static void show_to_observer(const AnalysisObserver *observer, const TallyBuffer *buffer)
{
    for (size_t i = 0; observer->on_touch && i < buffer->event_count; i++) {
        if (buffer->events[i].event.kind == EVENT_FIRST_TOUCH)
            observer->on_touch(observer->context, &buffer->events[i].event.touch);
    }
    for (size_t next = 0; observer->on_samples && next < buffer->access_count;) {
        const Access *batch[ACCESS_BATCH];
        size_t count = 0;
        for (; next < buffer->access_count && count < ACCESS_BATCH; next++) {
            batch[count] = &buffer->accesses[next];
            count += !(batch[count]->flags & ACCESS_CLOCK_ONLY);
        }
        observer->on_samples(observer->context, batch, count);
    }
}

static void add_uses(void *data, void *context)
{
    TallyThread *thread = context;
    const TallyBuffer *buffer = data;
    for (size_t i = 0; !thread->observer.runs_alone && i < buffer->access_count; i += ACCESS_BATCH)
        tally_add_uses(thread->tally, buffer->accesses + i,
                       MIN(buffer->access_count - i, ACCESS_BATCH));
    thread->usage_of_uses = thread->tally->usage_of_uses;
}

static void add_the_rest(void *data, void *context)
{
    TallyThread *thread = context;
    TallyBuffer *buffer = data;
    if (!thread->observer.runs_alone)
        add_to_tally(thread->tally, buffer);
    show_to_observer(&thread->observer, buffer);
    buffer->access_count = buffer->event_count = 0;
    thread->usage = thread->tally->usage;
}

static void submit(TallyThread *thread)
{
    TallyBuffer *buffer = g_steal_pointer(&thread->filling);
    if (buffer && thread->queue) {
        work_queue_submit(thread->queue, buffer);
    } else if (buffer) {
        add_uses(buffer, thread);
        add_the_rest(buffer, thread);
    }
}

static TallyBuffer *buffer_with_room(TallyThread *thread, size_t accesses, size_t events)
{
    const TallyBuffer *buffer = thread->filling;
    if (buffer && (buffer->access_count + accesses > BUFFER_ACCESSES ||
                   buffer->event_count + events > BUFFER_EVENTS)) {
        submit(thread);
        if (++thread->buffers_filled == BUFFERS_BEFORE_THREAD)
            thread->queue = work_queue_new(sizeof(TallyBuffer), (GFunc[]){add_uses, add_the_rest},
                                           2, NULL, thread);
    }
    if (!thread->filling)
        thread->filling = thread->queue ? work_queue_take(thread->queue) : &thread->own;
    return thread->filling;
}

void tally_thread_add_accesses(TallyThread *thread, const Access *accesses, size_t count)
{
    TallyBuffer *buffer = buffer_with_room(thread, count, 0);
    memcpy(buffer->accesses + buffer->access_count, accesses, count * sizeof *accesses);
    buffer->access_count += count;
}

void tally_thread_add_event(TallyThread *thread, const ReplayEvent *event)
{
    TallyBuffer *buffer = buffer_with_room(thread, 0, 1);
    buffer->events[buffer->event_count++] = (QueuedEvent){buffer->access_count, *event};
}

Tally *tally_thread_wait(TallyThread *thread)
{
    submit(thread);
    if (thread->queue)
        work_queue_wait(thread->queue);
    return thread->tally;
}

size_t tally_thread_usage(const TallyThread *thread)
{
    return thread->usage + thread->usage_of_uses;
}

void tally_thread_free(TallyThread *thread)
{
    if (!thread)
        return;
    work_queue_free(thread->queue);
    tally_free(thread->tally);
    g_free(thread);
}
