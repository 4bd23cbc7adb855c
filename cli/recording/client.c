#include "cli/recording/client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "cli/recording/install_paths.h"
#include "config.h"

enum { ANSWER_TIMEOUT_S = 120, PATIENCE_S = 5, DAEMON_FD = 3 };

struct Client {
    int socket;
    GPid daemon; /* 0 where we did not start it */
    StreamReader *reader;
    bool is_service;
    char *version;
    char *warning;
};

static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    g_auto(OwnedFd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return g_steal_fd(&fd);
    return -errno;
}

static int connect_to_service(char **warning)
{
    const char *chosen = g_getenv("NUMAPROF_SOCKET");
    if (chosen && (!*chosen || g_str_equal(chosen, "private")))
        return -1;
    int fd = connect_to(chosen ? chosen : SERVICE_SOCKET_PATH);
    if (fd < 0 && chosen)
        *warning = g_strdup_printf("no service answers at %s (%s), so a private numaprofd is used.",
                                   chosen, g_strerror(-fd));
    return MAX(fd, -1);
}

/* In a session of its own, the daemon does not get the terminal's Ctrl-C and Ctrl-Z. A batch system
 * signals every process of a job, so it and its workers also have all signals blocked. It ends when
 * its socket closes. */
static void detach_daemon(void *unused G_GNUC_UNUSED)
{
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    setsid();
}

/* Far below any system's default. The daemon tells a need beyond this exactly, once it runs. */
static bool check_descriptor_limit(GError **error)
{
    enum { LEAST = 128, FOR_EACH_CPU = 10 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max >= LEAST)
        return true;
    long enough = 2L * LEAST + FOR_EACH_CPU * sysconf(_SC_NPROCESSORS_CONF);
    return error_set(error, ERROR_LIMIT,
                     "the hard limit on file descriptors is %u, and recording needs up to %ld.\n"
                     "  Raise it:              ulimit -n %ld\n"
                     "  or start the service:  sudo systemctl enable --now numaprofd",
                     (unsigned)limit.rlim_max, enough, enough);
}

static bool start_private_daemon(Client *client, GError **error)
{
    if (!check_descriptor_limit(error))
        return false;
    g_autofree char *path = install_find_daemon(error);
    if (!path)
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, errno, "cannot make a socket for numaprofd");
    client->socket = ends[0];
    g_auto(OwnedFd) daemon_end = ends[1];

    g_autofree char *number = g_strdup_printf("%d", DAEMON_FD);
    const char *argv[] = {path, "--client-fd", number, NULL};
    const int target = DAEMON_FD;
    g_autoptr(GError) cause = NULL;
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, detach_daemon,
        NULL, -1, -1, -1, &daemon_end, &target, 1, &client->daemon, NULL, NULL, NULL, &cause);
    return started || error_set(error, ERROR_FAILED, "cannot start numaprofd: %s", cause->message);
}

static bool shake_hands(Client *client, GError **error)
{
    Np__Hello hello = NP__HELLO__INIT;
    hello.oldest_protocol = PROTOCOL_OLDEST;
    hello.newest_protocol = PROTOCOL_NEWEST;
    hello.version = NUMAPROF_VERSION;
    Np__Request request = NP__REQUEST__INIT;
    request.what_case = NP__REQUEST__WHAT_HELLO;
    request.hello = &hello;
    const Np__Reply *reply = client_ask(client, &request, -1, NP__REPLY__WHAT_WELCOME, error);
    if (!reply)
        return false;
    const Np__Welcome *welcome = reply->welcome;
    if (welcome->protocol < PROTOCOL_OLDEST || welcome->protocol > PROTOCOL_NEWEST)
        return error_set(error, ERROR_PROTOCOL,
                         "numaprofd %s speaks protocol %u, and this numaprof %d to %d.\n"
                         "  Install the same version of both.",
                         welcome->version, welcome->protocol, PROTOCOL_OLDEST, PROTOCOL_NEWEST);
    client->is_service = welcome->is_service;
    client->version = g_strdup(welcome->version);
    return true;
}

static Client *client_new(int service_socket, GError **error)
{
    g_autoptr(Client) client = g_new0(Client, 1);
    client->socket = service_socket;
    if (service_socket < 0 && !start_private_daemon(client, error))
        return NULL;
    client->reader = stream_reader_new(client->socket, &np__reply__descriptor, MESSAGE_MAX_BYTES);
    return shake_hands(client, error) ? g_steal_pointer(&client) : NULL;
}

Client *client_connect(GError **error)
{
    g_autofree char *warning = NULL;
    int service_socket = connect_to_service(&warning);
    if (service_socket < 0) {
        Client *client = client_new(-1, error);
        if (client)
            client->warning = g_steal_pointer(&warning);
        return client;
    }
    g_autoptr(GError) cause = NULL;
    Client *client = client_new(service_socket, &cause);
    /* The service does not serve clients in other namespaces. */
    if (g_error_matches(cause, NUMAPROF_ERROR, ERROR_UNSUPPORTED))
        return client_new(-1, error);
    if (!client)
        g_propagate_error(error, g_steal_pointer(&cause));
    return client;
}

const char *client_warning(const Client *client)
{
    return client->warning;
}

bool client_is_service(const Client *client)
{
    return client->is_service;
}

const char *client_daemon_version(const Client *client)
{
    return client->version;
}

Np__Inspection *client_inspect(Client *client, GError **error)
{
    Np__Inspect inspect = NP__INSPECT__INIT;
    Np__Request request = NP__REQUEST__INIT;
    request.what_case = NP__REQUEST__WHAT_INSPECT;
    request.inspect = &inspect;
    const Np__Reply *reply = client_ask(client, &request, -1, NP__REPLY__WHAT_INSPECTION, error);
    return reply ? message_copy(&reply->inspection->base) : NULL;
}

bool client_send(Client *client, const Np__Request *request, int fd, GError **error)
{
    return stream_send(client->socket, &request->base, &fd, fd >= 0 ? 1 : 0, error);
}

bool client_receive(Client *client, const Np__Reply **reply, GError **error)
{
    void *message = NULL;
    *reply = NULL;
    switch (stream_reader_next(client->reader, &message, error)) {
    case STREAM_WAIT:
        return true;
    case STREAM_CLOSED:
        return error_set(error, ERROR_IO, "numaprofd went away.%s",
                         client->daemon ? "" : "\n  See why with:  journalctl -u numaprofd");
    case STREAM_FAILED:
        g_prefix_error(error, "lost the connection to numaprofd: ");
        return false;
    case STREAM_MESSAGE:
        break;
    }
    const Np__Reply *received = message;
    if (received->what_case == NP__REPLY__WHAT_REFUSAL)
        return error_set(error, received->refusal->code, "%s", received->refusal->message);
    *reply = received;
    return true;
}

/* A recording blocks these signals, to end in good order. */
static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static const Np__Reply *await_reply(Client *client, GError **error)
{
    uint64_t start_ns = clock_now_ns();
    int waited_s = 0;
    while (waited_s < (is_interrupted() ? PATIENCE_S : ANSWER_TIMEOUT_S)) {
        const Np__Reply *reply;
        if (!client_receive(client, &reply, error) || reply)
            return reply;
        if (poll(&(struct pollfd){.fd = client->socket, .events = POLLIN}, 1, 250) == 0)
            waited_s = (int)((clock_now_ns() - start_ns) / NS_PER_S);
    }
    error_set(error, ERROR_IO, "numaprofd did not answer within %d s.%s", waited_s,
              client->daemon ? "" : "\n  Restart it with:  sudo systemctl restart numaprofd");
    return NULL;
}

const Np__Reply *client_ask(Client *client, const Np__Request *request, int fd,
                            Np__Reply__WhatCase expected, GError **error)
{
    g_autoptr(GError) unsent = NULL;
    if (!client_send(client, request, fd, &unsent)) {
        /* A daemon that is over a limit says so and hangs up without listening. */
        const Np__Reply *ignored;
        if (client_receive(client, &ignored, error))
            g_propagate_error(error, g_steal_pointer(&unsent));
        return NULL;
    }
    const Np__Reply *reply = await_reply(client, error);
    if (reply && reply->what_case != expected) {
        error_set(error, ERROR_PROTOCOL,
                  "numaprofd answered out of turn.\n  Install the same version of both programs.");
        return NULL;
    }
    return reply;
}

int client_fd(const Client *client)
{
    return client->socket;
}

void client_free(Client *client)
{
    if (!client)
        return;
    stream_reader_free(client->reader);
    owned_fd_close(&client->socket);
    /* The daemon leaves when its socket closes. Unloading its probes is slow, so we do not wait. */
    if (client->daemon)
        waitpid(client->daemon, NULL, WNOHANG);
    g_free(client->version);
    g_free(client->warning);
    g_free(client);
}
