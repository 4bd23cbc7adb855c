#include "daemon/service/listener.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "proto/stream.h"

#define PAUSE_MS 100
#define STAGING_SUFFIX "~"

struct Listener {
    Server *server;
    int socket;
    char *own_path;
    guint source;
};

static gboolean on_connection(int fd, GIOCondition condition, void *data);

static gboolean start_accepting(void *data)
{
    Listener *listener = data;
    listener->source = g_unix_fd_add(listener->socket, G_IO_IN, on_connection, listener);
    return G_SOURCE_REMOVE;
}

static gboolean on_connection(int fd, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Listener *listener = data;
    int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (client >= 0) {
        server_add_client(listener->server, client);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* Out of descriptors or memory. The socket stays readable, so trying on would spin. */
        listener->source = g_timeout_add(PAUSE_MS, start_accepting, listener);
        return G_SOURCE_REMOVE;
    }
    return G_SOURCE_CONTINUE;
}

/* Only the socket of a service that has died may be replaced. */
static bool check_replaceable(const char *path, GError **error)
{
    struct stat file;
    if (lstat(path, &file) != 0)
        return true;
    if (!S_ISSOCK(file.st_mode))
        return error_set(error, ERROR_FAILED, "%s exists, and is not a socket", path);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    g_auto(OwnedFd) probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED)
        return true;
    return error_set(error, ERROR_FAILED, "something listens on %s already", path);
}

static bool listen_at(Listener *listener, const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *staging = address.sun_path;
    size_t room = sizeof address.sun_path;
    if (!*path || (size_t)g_snprintf(address.sun_path, room, "%s" STAGING_SUFFIX, path) >= room)
        return error_set(error, ERROR_USAGE, "a socket's path must have 1 to %zu bytes",
                         room - sizeof STAGING_SUFFIX);
    if (!check_replaceable(path, error) || !check_replaceable(staging, error))
        return false;
    unlink(staging);

    /* Anyone may connect: what they get depends on who they are. */
    listener->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0111);
    int bound = bind(listener->socket, (struct sockaddr *)&address, sizeof address);
    umask(mask);
    if (bound != 0)
        return error_set_errno(error, errno, "cannot make the socket %s", path);
    if (listen(listener->socket, SOMAXCONN) != 0 || rename(staging, path) != 0) {
        error_set_errno(error, errno, "cannot listen on %s", path);
        unlink(staging);
        return false;
    }
    listener->own_path = g_strdup(path);
    return true;
}

static bool listen_by_default(Listener *listener, GError **error)
{
    int count = sd_listen_fds(true);
    if (count <= 0) {
        g_autofree char *directory = g_path_get_dirname(SERVICE_SOCKET_PATH);
        mode_t mask = umask(022);
        mkdir(directory, 0755); /* a failure shows in making the socket */
        umask(mask);
        return listen_at(listener, SERVICE_SOCKET_PATH, error);
    }
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_set(error, ERROR_FAILED,
                         "the socket unit must pass one listening Unix stream socket");
    listener->socket = SD_LISTEN_FDS_START;
    return g_unix_set_fd_nonblocking(listener->socket, true, error);
}

Listener *listener_new(const char *path, Server *server, GError **error)
{
    g_autoptr(Listener) listener = g_new0(Listener, 1);
    listener->server = server;
    listener->socket = -1;
    if (!(path ? listen_at(listener, path, error) : listen_by_default(listener, error)))
        return NULL;
    start_accepting(listener);
    return g_steal_pointer(&listener);
}

void listener_free(Listener *listener)
{
    if (!listener)
        return;
    g_clear_handle_id(&listener->source, g_source_remove);
    if (listener->own_path)
        unlink(listener->own_path);
    owned_fd_close(&listener->socket);
    g_free(listener->own_path);
    g_free(listener);
}
