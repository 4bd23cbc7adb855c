#include "daemon/service/server.h"

#include <glib-unix.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/service/conversation.h"
#include "daemon/service/inspector.h"
#include "daemon/service/interrupt_timer.h"
#include "daemon/service/log.h"
#include "daemon/service/session.h"
#include "daemon/supervisor/malloc_tuning.h"

#define LOG_LINES_PER_SECOND 20
#define TURN_US 10000
#define LONG_REQUEST_NS (50 * NS_PER_MS)

typedef struct {
    gint64 time; /* the main loop's, which stands still within a turn */
    gint64 deadline_us;
} Turn;

struct Server {
    Supervisor *supervisor;
    Inspector *inspector;
    Ledger *ledger;
    GQueue clients;
    Turn turns[2]; /* root has its own, so that it never waits behind other users */
    uint64_t log_second;
    unsigned log_lines;
};

typedef struct {
    Server *server;
    int socket;
    Peer peer;
    GError *unwelcome; /* why it will not be served */
    Account *account;
    Conversation *conversation;
    Session *session;
    guint watch; /* of its socket, or the timer that ends its rest */
    guint idle_timer;
} Connection;

Server *server_new(Supervisor *supervisor)
{
    Server *server = g_new0(Server, 1);
    server->supervisor = supervisor;
    server->inspector = inspector_new(supervisor);
    server->ledger = ledger_new(&supervisor->settings);
    return server;
}

/* Rationed, since any user can cause these lines and a full log can block its writer. */
static void log_client(Server *server, const Peer *peer, const char *what, const char *detail)
{
    uint64_t second = clock_now_ns() / NS_PER_S;
    server->log_lines = second == server->log_second ? server->log_lines + 1 : 1;
    server->log_second = second;
    if (server->supervisor->is_service && server->log_lines <= LOG_LINES_PER_SECOND)
        log_line(LOG_INFO, "user %u, pid %d: %s: %.*s", peer->uid, peer->pid, what,
                 (int)strcspn(detail, "\n"), detail);
}

static void client_free(void *data)
{
    Connection *client = data;
    g_queue_remove(&client->server->clients, client);
    g_clear_handle_id(&client->watch, g_source_remove);
    g_clear_handle_id(&client->idle_timer, g_source_remove);
    session_free(client->session);
    conversation_free(client->conversation);
    account_close(client->account);
    g_clear_error(&client->unwelcome);
    InterruptTimer interrupts = interrupt_timer_start();
    owned_fd_close(&client->socket);
    interrupt_timer_stop(interrupts);
    if (client->session) /* the service may never be idle */
        malloc_release_buffers();
    g_free(client);
}

static bool on_admit(void *context, GError **error)
{
    Connection *client = context;
    if (!client->unwelcome)
        return true;
    g_propagate_error(error, g_error_copy(client->unwelcome));
    return false;
}

static Np__Inspection *on_inspect(void *context, const Np__Inspect *request, GError **error)
{
    const Connection *client = context;
    return inspector_inspect(client->server->inspector, request, error);
}

static bool on_start(void *context, const Np__Start *request, int fd, GError **error)
{
    Connection *client = context;
    SessionClient owner = {.peer = client->peer,
                           .account = client->account,
                           .socket = client->socket,
                           .gone = client_free,
                           .context = client};
    client->session = session_start(client->server->supervisor, &owner, request, fd, error);
    if (!client->session) {
        log_client(client->server, &client->peer, "refused", (*error)->message);
        return false;
    }
    g_clear_handle_id(&client->idle_timer, g_source_remove);
    const ProtobufCEnumValue *kind =
        protobuf_c_enum_descriptor_get_value(&np__start__target__descriptor, request->target);
    g_autofree char *target = g_strdup_printf("%s %u", kind->name, request->pid);
    log_client(client->server, &client->peer, "recording", target);
    return true;
}

static void on_stop(void *context)
{
    const Connection *client = context;
    session_stop(client->session, "stopped");
}

/* When many clients ask at once, the rest wait for the main loop's next turn, so that the rings
 * are drained and the watchdog is fed in between. */
static bool turn_has_time_left(Turn *turn)
{
    gint64 time = g_source_get_time(g_main_current_source());
    if (time != turn->time) {
        *turn = (Turn){time, g_get_monotonic_time() + TURN_US};
        return true;
    }
    return g_get_monotonic_time() < turn->deadline_us;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data);

static gboolean start_reading(void *data)
{
    Connection *client = data;
    client->watch = g_unix_fd_add(client->socket, G_IO_IN, on_readable, client);
    return G_SOURCE_REMOVE;
}

/* After a long request, such as one for thousands of processes, its user waits as long again. */
static bool step_and_charge(Connection *client, GError **fault)
{
    uint64_t began_ns = clock_thread_cpu_ns();
    bool goes_on = conversation_step(client->conversation, fault);
    uint64_t spent_ns = clock_thread_cpu_ns() - began_ns;
    if (spent_ns > LONG_REQUEST_NS && client->peer.uid != 0)
        account_rest_until(client->account, clock_now_ns() + spent_ns);
    return goes_on;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Connection *client = data;
    uint64_t now_ns = clock_now_ns();
    uint64_t rested_ns = account_resting_until_ns(client->account);
    if (now_ns < rested_ns) {
        guint wait_ms = (guint)((rested_ns - now_ns) / NS_PER_MS) + 1;
        client->watch = g_timeout_add(wait_ms, start_reading, client);
        return G_SOURCE_REMOVE;
    }
    if (!turn_has_time_left(&client->server->turns[client->peer.trusted]))
        return G_SOURCE_CONTINUE;
    g_autoptr(GError) fault = NULL;
    if (step_and_charge(client, &fault))
        return G_SOURCE_CONTINUE;
    if (fault)
        log_client(client->server, &client->peer, "dropped", fault->message);
    client->watch = 0;
    /* A worker that is stuck in the kernel keeps its user's place until it is really gone. */
    if (client->session)
        session_abort(client->session);
    else
        client_free(client);
    return G_SOURCE_REMOVE;
}

static gboolean on_idle_too_long(void *data)
{
    Connection *client = data;
    g_autoptr(GError) reason = NULL;
    error_set(&reason, ERROR_LIMIT, "no recording was started within %u seconds of connecting",
              client->server->supervisor->settings.idle_client_seconds);
    conversation_refuse(client->socket, reason, NULL);
    client->idle_timer = 0;
    client_free(client);
    return G_SOURCE_REMOVE;
}

void server_add_client(Server *server, int socket)
{
    const Supervisor *supervisor = server->supervisor;
    Connection *client = g_new0(Connection, 1);
    client->server = server;
    client->socket = socket;
    g_queue_push_tail(&server->clients, client);
    if (supervisor->is_service)
        peer_identify(socket, &client->peer, &client->unwelcome);
    else
        client->peer = peer_of_private_daemon();

    /* Those that will not be served share their places, since one may be root in a container. */
    uid_t holder = client->unwelcome ? (uid_t)-1 : client->peer.uid;
    g_autoptr(GError) refusal = NULL;
    if (!g_unix_set_fd_nonblocking(socket, true, &refusal) ||
        !(client->account = ledger_open_account(server->ledger, holder, &refusal))) {
        log_client(server, &client->peer, "refused", refusal->message);
        conversation_refuse(socket, client->unwelcome ? client->unwelcome : refusal, NULL);
        client_free(client);
        return;
    }

    ConversationHost host = {.admit = on_admit,
                             .inspect = on_inspect,
                             .start = on_start,
                             .stop = on_stop,
                             .context = client,
                             .is_service = supervisor->is_service,
                             .takes_fds = client->peer.trusted,
                             .max_request_bytes = supervisor->settings.max_request_bytes};
    client->conversation = conversation_new(socket, &host);
    start_reading(client);
    if (supervisor->settings.idle_client_seconds)
        client->idle_timer = g_timeout_add(supervisor->settings.idle_client_seconds * 1000,
                                           on_idle_too_long, client);
}

void server_wind_down(Server *server)
{
    for (GList *link = server->clients.head, *next; link; link = next) {
        Connection *client = link->data;
        next = link->next;
        if (client->session)
            session_stop(client->session, "numaprofd was stopped");
        else
            client_free(client);
    }
}

size_t server_client_count(const Server *server)
{
    return server->clients.length;
}

void server_free(Server *server)
{
    if (!server)
        return;
    while (server->clients.head)
        client_free(server->clients.head->data);
    inspector_free(server->inspector);
    ledger_free(server->ledger);
    g_free(server);
}
