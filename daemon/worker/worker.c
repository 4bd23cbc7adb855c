#include "daemon/worker/worker.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/worker/pipeline.h"

#define READ_BYTES ((size_t)256 << 10)
#define BUFFER_BYTES (READ_BYTES + FEED_MAX_PAYLOAD_BYTES + 2 * sizeof(FeedEntry))
#define SCAN_INTERVAL_MS 2
#define MAX_WAITING_BYTES ((size_t)8 << 20) /* past this, the supervisor's queue takes over */

typedef struct {
    uint8_t *bytes;
    size_t filled;
} Inbox;

/* Hands on the whole entries, and keeps what there is of the next. */
static void take_entries(Inbox *inbox, Pipeline *pipeline)
{
    size_t taken = 0;
    while (inbox->filled - taken >= sizeof(FeedEntry) && !pipeline_has_ended(pipeline)) {
        const FeedEntry *entry = (const FeedEntry *)(inbox->bytes + taken);
        if (feed_entry_bytes(entry->size) > inbox->filled - taken)
            break;
        pipeline_take(pipeline, entry, entry + 1);
        taken += feed_entry_bytes(entry->size);
    }
    inbox->filled -= taken;
    memmove(inbox->bytes, inbox->bytes + taken, inbox->filled);
}

static void read_feed(Inbox *inbox, Pipeline *pipeline)
{
    size_t room = MIN(READ_BYTES, BUFFER_BYTES - inbox->filled);
    ssize_t got = recv(WORKER_FEED_FD, inbox->bytes + inbox->filled, room, MSG_DONTWAIT);
    if (got > 0) {
        inbox->filled += (size_t)got;
        take_entries(inbox, pipeline);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        pipeline_fail(pipeline, "numaprofd died");
    }
}

static void pump(Pipeline *pipeline, Outbox *outbox)
{
    g_autofree uint8_t *buffer = g_malloc(BUFFER_BYTES);
    Inbox inbox = {.bytes = buffer};
    while (!pipeline_has_ended(pipeline) && outbox_send(outbox, MAX_WAITING_BYTES)) {
        struct pollfd fds[] = {
            {.fd = WORKER_FEED_FD, .events = POLLIN},
            {.fd = outbox_waiting_bytes(outbox) ? WORKER_CLIENT_FD : -1, .events = POLLOUT},
        };
        int timeout_ms = pipeline_is_scanning(pipeline) ? SCAN_INTERVAL_MS : -1;
        if (poll(fds, G_N_ELEMENTS(fds), timeout_ms) == 0)
            pipeline_tick(pipeline);
        else if (fds[0].revents)
            read_feed(&inbox, pipeline);
    }
    outbox_send(outbox, 0);
}

bool worker_run(GError **error)
{
    prctl(PR_SET_NAME, "numaprofd-work");
    struct {
        FeedEntry entry;
        _Alignas(8) FeedSetup setup;
    } first;
    ssize_t got = TEMP_FAILURE_RETRY(recv(WORKER_FEED_FD, &first, sizeof first, MSG_WAITALL));
    if (got == 0)
        return true; /* the recording was refused */
    if (got != sizeof first || first.entry.kind != FEED_SETUP)
        return error_set(error, ERROR_USAGE, "only numaprofd itself starts workers");

    Opener *opener = opener_new(&first.setup.peer, error);
    if (!opener)
        return false;
    Outbox *outbox = outbox_new(WORKER_CLIENT_FD);
    Pipeline *pipeline = pipeline_new(&first.setup, opener, outbox);
    pump(pipeline, outbox);
    pipeline_free(pipeline);
    outbox_free(outbox);
    opener_free(opener);
    return true;
}
