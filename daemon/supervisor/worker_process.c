#include "daemon/supervisor/worker_process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/worker/feed_entry.h"

#define FIRST_FREE_FD (WORKER_CLIENT_FD + 1)

static int spawn(pid_t *worker, int feed, int client)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {"numaprofd", WORKER_OPTION, NULL};
    int result = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&actions, feed, WORKER_FEED_FD) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, client, WORKER_CLIENT_FD) == 0)
        result = posix_spawn(worker, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

pid_t worker_process_spawn(int client_socket, int *feed_socket, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        error_set_errno(error, errno, "cannot make a socket for a worker");
        return -1;
    }
    g_auto(OwnedFd) ours = pair[0];
    g_auto(OwnedFd) theirs = pair[1];
    /* Copied to a high number: the client's socket may be descriptor 3, which the feed takes. */
    g_auto(OwnedFd) client = fcntl(client_socket, F_DUPFD_CLOEXEC, FIRST_FREE_FD);

    pid_t worker = -1;
    int result = client < 0 ? errno : spawn(&worker, theirs, client);
    if (result != 0) {
        error_set_errno(error, result, "cannot start a worker process");
        return -1;
    }
    shutdown(ours, SHUT_RD);
    *feed_socket = g_steal_fd(&ours);
    return worker;
}

void worker_process_kill(pid_t worker)
{
    kill(-worker, SIGKILL);
}
