/* Who may profile what: the kernel's rule for reading through ptrace, applied for a client. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "collector/bpf/credentials.h"

typedef struct {
    pid_t pid;
    uid_t uid;
    gid_t gid;
    bool trusted; /* has all of the daemon's rights, so nothing needs keeping from it */
} Peer;

/* The client of a private daemon, which it started with its own rights. */
Peer peer_of_private_daemon(void);

/* The client of the service, from the socket's credentials. `peer` is filled in on failure too. */
bool peer_identify(int socket, Peer *peer, GError **error);

typedef enum { ACCESS_GRANTED, ACCESS_DENIED, ACCESS_GONE } AccessDecision;

/* `directory` is from proc_directory_open(). Never waits for the process. The error says why,
 * without the pid, for anything but a grant. */
AccessDecision access_check(const Peer *peer, int directory, GError **error);

/* One system call. True if the process is still dumpable and runs as the peer's user and group,
 * which stops being so at any gain of privilege. */
bool access_looks_unchanged(const Peer *peer, pid_t pid);

/* The inode of the process's user namespace, or 0. */
uint32_t access_user_namespace(pid_t pid);

/* The same rule for a moment in the past. `checked_namespace` is a user namespace in which
 * access_check() has granted the peer this process. */
bool access_was_granted(const Peer *peer, const SavedCredentials *then, uint32_t checked_namespace);
