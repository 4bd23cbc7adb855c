#include "daemon/service/conversation.h"

#include "base/error.h"
#include "base/owned_fd.h"
#include "config.h"
#include "daemon/service/interrupt_timer.h"
#include "proto/stream.h"

#define MAX_REQUESTS 64

typedef enum { AWAITING_HELLO, GREETED, RECORDING } ConversationPhase;

struct Conversation {
    int socket;
    ConversationHost host;
    StreamReader *reader;
    ConversationPhase phase;
    unsigned request_count;
};

Conversation *conversation_new(int socket, const ConversationHost *host)
{
    Conversation *conversation = g_new0(Conversation, 1);
    conversation->socket = socket;
    conversation->host = *host;
    conversation->reader =
        stream_reader_new(socket, &np__request__descriptor, host->max_request_bytes);
    if (!host->takes_fds)
        stream_reader_refuse_fds(conversation->reader);
    return conversation;
}

bool conversation_refuse(int socket, const GError *reason, GError **error)
{
    Np__Refusal refusal = NP__REFUSAL__INIT;
    refusal.code = reason->domain == NUMAPROF_ERROR ? (uint32_t)reason->code : ERROR_FAILED;
    refusal.message = reason->message;
    Np__Reply reply = NP__REPLY__INIT;
    reply.what_case = NP__REPLY__WHAT_REFUSAL;
    reply.refusal = &refusal;
    return stream_send(socket, &reply.base, NULL, 0, error);
}

static bool greet(Conversation *conversation, const Np__Hello *hello, GError **error)
{
    uint32_t protocol = MIN(hello->newest_protocol, PROTOCOL_NEWEST);
    if (protocol < MAX(hello->oldest_protocol, PROTOCOL_OLDEST))
        return error_set(error, ERROR_PROTOCOL,
                         "the client speaks protocols %u to %u, and numaprofd " NUMAPROF_VERSION
                         " speaks %d to %d.\n  Install matching versions, and restart the service.",
                         hello->oldest_protocol, hello->newest_protocol, PROTOCOL_OLDEST,
                         PROTOCOL_NEWEST);
    if (!conversation->host.admit(conversation->host.context, error))
        return false;

    Np__Welcome welcome = NP__WELCOME__INIT;
    welcome.protocol = protocol;
    welcome.version = NUMAPROF_VERSION;
    welcome.is_service = conversation->host.is_service;
    Np__Reply reply = NP__REPLY__INIT;
    reply.what_case = NP__REPLY__WHAT_WELCOME;
    reply.welcome = &welcome;
    conversation->phase = GREETED;
    return stream_send(conversation->socket, &reply.base, NULL, 0, error);
}

static bool inspect(Conversation *conversation, const Np__Inspect *request, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    Np__Reply reply = NP__REPLY__INIT;
    reply.what_case = NP__REPLY__WHAT_INSPECTION;
    reply.inspection = conversation->host.inspect(conversation->host.context, request, &refusal);
    if (!reply.inspection)
        return conversation_refuse(conversation->socket, refusal, error);
    bool sent = stream_send(conversation->socket, &reply.base, NULL, 0, error);
    message_free(reply.inspection);
    return sent;
}

static bool start(Conversation *conversation, const Np__Start *request, GError **error)
{
    g_auto(OwnedFd) fd = stream_reader_take_fd(conversation->reader);
    g_autoptr(GError) refusal = NULL;
    if (!conversation->host.start(conversation->host.context, request, fd, &refusal))
        return conversation_refuse(conversation->socket, refusal, error);
    conversation->phase = RECORDING;
    return true;
}

/* For a request from a newer client, which can carry on without it. */
static bool refuse_unknown(Conversation *conversation, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    error_set(&refusal, ERROR_UNSUPPORTED, "numaprofd " NUMAPROF_VERSION " knows no such request");
    return conversation_refuse(conversation->socket, refusal, error);
}

static bool handle(Conversation *conversation, const Np__Request *request, GError **error)
{
    ConversationPhase phase = conversation->phase;
    if (++conversation->request_count > MAX_REQUESTS)
        return error_set(error, ERROR_LIMIT, "a connection may carry at most %d requests",
                         MAX_REQUESTS);
    if (phase == AWAITING_HELLO && request->what_case == NP__REQUEST__WHAT_HELLO)
        return greet(conversation, request->hello, error);
    if (phase == GREETED && request->what_case == NP__REQUEST__WHAT_INSPECT)
        return inspect(conversation, request->inspect, error);
    if (phase == GREETED && request->what_case == NP__REQUEST__WHAT_START)
        return start(conversation, request->start, error);
    if (phase == GREETED && request->what_case == NP__REQUEST__WHAT__NOT_SET)
        return refuse_unknown(conversation, error);
    if (phase == RECORDING && request->what_case == NP__REQUEST__WHAT_STOP) {
        conversation->host.stop(conversation->host.context);
        return true;
    }
    return error_set(error, ERROR_PROTOCOL,
                     "a request came out of order: first Hello, then Inspect or Start, then Stop");
}

bool conversation_step(Conversation *conversation, GError **error)
{
    g_autoptr(GError) fault = NULL;
    void *request = NULL;
    InterruptTimer interrupts = interrupt_timer_start();
    StreamStatus status = stream_reader_next(conversation->reader, &request, &fault);
    interrupt_timer_stop(interrupts);
    if (status == STREAM_WAIT ||
        (status == STREAM_MESSAGE && handle(conversation, request, &fault)))
        return true;
    if (fault && conversation->phase != RECORDING)
        conversation_refuse(conversation->socket, fault, NULL);
    if (fault)
        g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

void conversation_free(Conversation *conversation)
{
    if (!conversation)
        return;
    stream_reader_free(conversation->reader);
    g_free(conversation);
}
