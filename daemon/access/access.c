#include "daemon/access/access.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

static bool is_our_namespace(const struct stat *theirs, const char *link)
{
    g_autofree char *path = g_strconcat("/proc/self/", link, NULL);
    struct stat ours;
    return stat(path, &ours) == 0 && ours.st_dev == theirs->st_dev && ours.st_ino == theirs->st_ino;
}

static bool shares_namespace(int directory, const char *link)
{
    struct stat theirs;
    return fstatat(directory, link, &theirs, 0) == 0 && is_our_namespace(&theirs, link);
}

/* The maker of a user namespace has every capability in it, and in those below it. */
static bool owns_user_namespace(uid_t uid, int directory)
{
    g_auto(OwnedFd) namespace = openat(directory, "ns/user", O_RDONLY | O_CLOEXEC);
    while (namespace >= 0) {
        g_auto(OwnedFd) parent = ioctl(namespace, NS_GET_PARENT);
        struct stat identity;
        if (parent < 0 || fstat(parent, &identity) != 0)
            return false;
        if (is_our_namespace(&identity, "ns/user")) {
            uid_t owner;
            return ioctl(namespace, NS_GET_OWNER_UID, &owner) == 0 && owner == uid;
        }
        owned_fd_close(&namespace);
        namespace = g_steal_fd(&parent);
    }
    return false;
}

Peer peer_of_private_daemon(void)
{
    return (Peer){.pid = getppid(), .uid = geteuid(), .gid = getegid(), .trusted = true};
}

/* If the client has exited, another process may have its pid by now. Only Linux 6.5 and later
 * can tell. */
static bool has_ended(int socket)
{
    g_auto(OwnedFd) pidfd = -1;
    socklen_t size = sizeof pidfd;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) != 0)
        return errno != ENOPROTOOPT;
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) != 0;
}

bool peer_identify(int socket, Peer *peer, GError **error)
{
    struct ucred credentials = {.uid = (uid_t)-1, .gid = (gid_t)-1};
    socklen_t size = sizeof credentials;
    int result = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    *peer = (Peer){.pid = credentials.pid, .uid = credentials.uid, .gid = credentials.gid};
    if (result != 0)
        return error_set_errno(error, errno, "cannot tell who the client is");
    if (geteuid() != 0)
        return error_set(error, ERROR_UNSUPPORTED, "the service does not run as root");

    g_auto(OwnedFd) directory = proc_directory_open(peer->pid);
    ProcStatus status;
    if (!proc_status_read(directory, &status) || !shares_namespace(directory, "ns/pid") ||
        !shares_namespace(directory, "ns/user"))
        return error_set(error, ERROR_UNSUPPORTED,
                         "the service serves no client in another pid or user namespace.\n"
                         "  Attach from outside the container, or use a private daemon inside it.");
    if (has_ended(socket))
        return error_set(error, ERROR_PERMISSION, "the process that connected has ended");

    /* The capabilities are today's, and a client can gain some by running a setuid program after
     * it has connected. So they count only for one that was root when it connected. */
    peer->trusted = peer->uid == 0 && (status.effective_capabilities >> CAP_SYS_PTRACE & 1);
    return true;
}

/* The kernel hands a process's files in /proc to root while it is not dumpable. */
static bool owns_proc_file(const Peer *peer, int directory, const char *path)
{
    struct stat file;
    return fstatat(directory, path, &file, 0) == 0 && file.st_uid == peer->uid &&
           file.st_gid == peer->gid;
}

static const char *reason_to_deny(const Peer *peer, int thread, const ProcStatus *status)
{
    if (peer->trusted) {
        char target[64];
        bool refused = readlinkat(thread, "ns/pid", target, sizeof target) < 0 &&
                       (errno == EACCES || errno == EPERM);
        if (!refused)
            return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(status->uids); i++)
        if (status->uids[i] != peer->uid)
            return "it runs as another user";
    for (size_t i = 0; i < G_N_ELEMENTS(status->gids); i++)
        if (status->gids[i] != peer->gid)
            return "it runs with another group";
    if (!owns_proc_file(peer, thread, "status"))
        return "it is not dumpable, as after a setuid program or PR_SET_DUMPABLE";
    if (peer->trusted)
        return "the kernel does not let you read it";
    if (shares_namespace(thread, "ns/user"))
        return status->permitted_capabilities ? "it has capabilities" : NULL;
    return owns_user_namespace(peer->uid, thread) ? NULL : "it is in another's user namespace";
}

static AccessDecision deny(GError **error, const char *reason)
{
    error_set(error, ERROR_PERMISSION,
              "%s.\n  You may profile what you could read with a debugger; the rest needs root.",
              reason);
    return ACCESS_DENIED;
}

/* A failure for want of descriptors or memory must not pass for the end of the process. */
static AccessDecision unreadable(GError **error)
{
    if (errno != ESRCH && errno != ENOENT)
        return deny(error, g_strerror(errno));
    error_set(error, ERROR_NOT_FOUND, "it has ended, or is a kernel thread");
    return ACCESS_GONE;
}

AccessDecision access_check(const Peer *peer, int directory, GError **error)
{
    for (int attempt = 0; attempt < 8; attempt++) {
        g_auto(OwnedFd) thread = proc_living_thread_open(directory);
        if (thread < 0)
            return unreadable(error);
        ProcStatus status;
        if (!proc_status_read(thread, &status))
            continue;
        const char *reason = reason_to_deny(peer, thread, &status);
        if (!reason)
            return ACCESS_GRANTED;
        /* A thread that exits meanwhile looks as if it were not dumpable. */
        if (proc_status_read(thread, &status) && status.has_memory)
            return deny(error, reason);
    }
    return deny(error, "its threads end too quickly to be checked");
}

bool access_looks_unchanged(const Peer *peer, pid_t pid)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return owns_proc_file(peer, AT_FDCWD, path);
}

uint32_t access_user_namespace(pid_t pid)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    struct stat identity;
    return stat(path, &identity) == 0 ? (uint32_t)identity.st_ino : 0;
}

bool access_was_granted(const Peer *peer, const SavedCredentials *then, uint32_t checked_namespace)
{
    if (peer->trusted)
        return true;
    if (then->uid != peer->uid || then->euid != peer->uid || then->suid != peer->uid ||
        then->gid != peer->gid || then->egid != peer->gid || then->sgid != peer->gid ||
        then->dumpable != 1)
        return false;
    uint32_t ours = access_user_namespace(getpid());
    if (ours == 0 || then->user_namespace == ours)
        return then->permitted == 0;
    return then->user_namespace == checked_namespace;
}
