/* Any bytes from a client, through the framing, the protocol's rules and the check of its target.
 * Nothing is recorded: the pids in the input are those of other people's processes. */
#include <stdlib.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/access/targets.h"
#include "daemon/service/conversation.h"
#include "proto/stream.h"

#define PIECE_BYTES 61

typedef struct {
    bool admitted;
    bool started;
} Seen;

static void insist(bool condition)
{
    if (!condition)
        abort();
}

static bool admit(void *context, GError **error G_GNUC_UNUSED)
{
    Seen *seen = context;
    insist(!seen->admitted);
    seen->admitted = true;
    return true;
}

static Np__Inspection *inspect(void *context, const Np__Inspect *request, GError **error)
{
    const Seen *seen = context;
    insist(seen->admitted && !seen->started);
    if (request->topology_xml.len == 0)
        return message_copy(&(Np__Inspection)NP__INSPECTION__INIT.base);
    error_set(error, ERROR_UNSUPPORTED, "no files");
    return NULL;
}

static bool start(void *context, const Np__Start *request, int fd G_GNUC_UNUSED, GError **error)
{
    Seen *seen = context;
    insist(seen->admitted && !seen->started);
    Targets targets;
    seen->started = targets_init(&targets, request, error);
    if (seen->started && targets.cgroup)
        targets_cgroup_matches(request->event, targets.cgroup);
    targets_clear(&targets);
    return seen->started;
}

static void stop(void *context)
{
    insist(((const Seen *)context)->started);
}

/* Whatever came in, only whole replies go out. */
static void check_replies(StreamReader *replies)
{
    void *reply;
    StreamStatus status;
    while ((status = stream_reader_next(replies, &reply, NULL)) == STREAM_MESSAGE)
        insist(((const Np__Reply *)reply)->what_case != NP__REPLY__WHAT__NOT_SET);
    insist(status == STREAM_WAIT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int pair[2];
    insist(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    g_auto(OwnedFd) client = pair[0];
    g_auto(OwnedFd) daemon = pair[1];
    Seen seen = {0};
    ConversationHost host = {admit, inspect, start, stop, &seen, true, .max_request_bytes = 4096};
    g_autoptr(Conversation) conversation = conversation_new(daemon, &host);
    g_autoptr(StreamReader) replies =
        stream_reader_new(client, &np__reply__descriptor, MESSAGE_MAX_BYTES);

    bool open = true;
    for (size_t at = 0; open && at < size; at += PIECE_BYTES) {
        insist(write(client, data + at, MIN(PIECE_BYTES, size - at)) > 0);
        while (open && recv(daemon, &(char){0}, 1, MSG_PEEK) > 0) {
            open = conversation_step(conversation, NULL);
            check_replies(replies);
        }
    }
    return 0;
}
