/* Finds the running processes that a request means, among those that its client may profile. */
#pragma once

#include "daemon/access/access.h"
#include "proto/session.pb-c.h"

typedef struct {
    Np__Start__Target kind;
    pid_t pid;
    char *cgroup; /* the path below /sys/fs/cgroup */
    size_t most;  /* a search for open-ended targets ends once it has found more than so many */
} Targets;

bool targets_init(Targets *targets, const Np__Start *start, GError **error);

/* Whether processes can join other than by being started, so that the search needs repeating. */
bool targets_are_open_ended(const Targets *targets);

/* An array of pid_t. `refused` counts the descendants that the client may not profile. */
GArray *targets_find(const Targets *targets, const Peer *peer, unsigned *refused, GError **error);

/* Whether a process is one of the open-ended targets. The right to profile it is not checked. */
bool targets_include(const Targets *targets, const Peer *peer, pid_t pid);

/* The text of /proc/PID/cgroup, for g_free(), or NULL. */
char *targets_read_cgroups(pid_t pid);

/* Whether the text of /proc/PID/cgroup puts the process at or below that path. */
bool targets_cgroup_matches(const char *listing, const char *cgroup);

void targets_clear(Targets *targets);
