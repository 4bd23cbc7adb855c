#include "daemon/worker/opener.h"

#include <fcntl.h>
#include <grp.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"
#include "daemon/worker/feed_entry.h"

#define OPEN_TIMEOUT_S 30
#define WORKER_MAX_DATA_BYTES ((rlim_t)1 << 30)

struct Opener {
    Peer peer;
    int socket; /* to the privileged process, or -1 where there is none */
    pid_t helper;
};

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} FdMessage;

/* The check comes last, so that an exec during the opening cannot get past it. */
static ProcessFiles open_files(const Peer *peer, pid_t pid)
{
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    if (directory < 0 || (!peer->trusted && access_check(peer, directory, NULL) != ACCESS_GRANTED))
        return (ProcessFiles){-1, -1};
    g_auto(OwnedFd) thread = proc_living_thread_open(directory);
    g_auto(OwnedFd) pagemap = openat(thread, "pagemap", O_RDONLY | O_CLOEXEC);
    g_auto(OwnedFd) memory = openat(thread, "mem", O_RDONLY | O_CLOEXEC);
    if (!peer->trusted && access_check(peer, directory, NULL) != ACCESS_GRANTED)
        return (ProcessFiles){-1, -1};
    return (ProcessFiles){g_steal_fd(&pagemap), g_steal_fd(&memory)};
}

/* Sends one byte, with the descriptor unless that is -1, and closes the descriptor. */
static void give_fd(int socket, int fd)
{
    FdMessage control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct iovec byte = {.iov_base = "", .iov_len = 1};
    struct msghdr message = {.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control};
    if (sendmsg(socket, &message, MSG_NOSIGNAL) != 1)
        _exit(1);
    owned_fd_close(&fd);
}

static int receive_fd(int socket)
{
    FdMessage control;
    struct iovec byte = {.iov_base = &(char){0}, .iov_len = 1};
    struct msghdr message = {.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) == 1 &&
        CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    return fd;
}

G_NORETURN static void serve_worker(const Peer *peer, int socket)
{
    close(WORKER_FEED_FD);
    close(WORKER_CLIENT_FD);
    for (pid_t pid; recv(socket, &pid, sizeof pid, 0) == sizeof pid;) {
        /* A target can make this wait, and its user can kill the worker meanwhile. */
        alarm(OPEN_TIMEOUT_S);
        ProcessFiles files = open_files(peer, pid);
        alarm(0);
        give_fd(socket, files.pagemap);
        give_fd(socket, files.memory);
    }
    _exit(0);
}

static bool drop_capabilities(void)
{
    cap_t none = cap_init();
    bool dropped = none && cap_set_proc(none) == 0;
    cap_free(none);
    return dropped;
}

/* The worker holds kernel and physical addresses, so its user must not be able to read it. Where
 * fs.suid_dumpable is 1, changing user makes a process dumpable; the capabilities that are kept
 * until that has been undone bar ptrace meanwhile. */
static bool become(const Peer *peer, GError **error)
{
    struct rlimit no_core = {0, 0};
    struct rlimit data = {WORKER_MAX_DATA_BYTES, WORKER_MAX_DATA_BYTES};
    setrlimit(RLIMIT_DATA, &data); /* fails only where the limit is lower already */
    if (setrlimit(RLIMIT_CORE, &no_core) != 0 || prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 ||
        setgroups(0, NULL) != 0 || setresgid(peer->gid, peer->gid, peer->gid) != 0 ||
        setresuid(peer->uid, peer->uid, peer->uid) != 0 ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 || !drop_capabilities() ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return error_set_errno(error, errno, "the worker cannot become user %u", peer->uid);
    return true;
}

static bool start_helper(Opener *opener, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return error_set_errno(error, errno, "the worker cannot make a socket");
    opener->socket = pair[0];
    g_auto(OwnedFd) theirs = pair[1];
    opener->helper = fork();
    if (opener->helper == 0) {
        close(opener->socket);
        serve_worker(&opener->peer, theirs);
    }
    return opener->helper > 0 || error_set_errno(error, errno, "the worker cannot fork");
}

Opener *opener_new(const Peer *peer, GError **error)
{
    Opener *opener = g_new(Opener, 1);
    *opener = (Opener){.peer = *peer, .socket = -1, .helper = -1};
    if (!peer->trusted && !(start_helper(opener, error) && become(peer, error)))
        g_clear_pointer(&opener, opener_free);
    return opener;
}

ProcessFiles opener_open(Opener *opener, pid_t pid)
{
    if (opener->socket < 0)
        return open_files(&opener->peer, pid);
    ProcessFiles files = {-1, -1};
    if (send(opener->socket, &pid, sizeof pid, MSG_NOSIGNAL) == sizeof pid) {
        files.pagemap = receive_fd(opener->socket);
        files.memory = receive_fd(opener->socket);
    }
    return files;
}

void opener_free(Opener *opener)
{
    if (!opener)
        return;
    owned_fd_close(&opener->socket);
    if (opener->helper > 0)
        waitpid(opener->helper, NULL, 0);
    g_free(opener);
}
