/* Decides which recordings get each raw record. It is what keeps one user's from another. */
#pragma once

#include "daemon/supervisor/routing/feed.h"
#include "daemon/supervisor/routing/stage.h"

/* One recording, as the router sees it. Its owner fills in the first part. */
typedef struct {
    Peer peer;
    Account *account;
    Feed *feed;
    uint32_t sampler;  /* the source whose samples it wants */
    double keep_share; /* of those samples, where the sampler runs faster than it asked */
    uint64_t start_ns;

    unsigned process_count;
    unsigned revoked_count;    /* processes that it lost the right to follow */
    unsigned unfollowed_count; /* processes that a limit kept it from following */
    uint8_t *unfollowed_pids;  /* a bit for each of those, until router_remove(); or NULL */
} Route;

/* How the router tells the eBPF programs which processes are wanted. */
typedef struct {
    bool (*watch)(void *context, pid_t pid, GError **error);
    void (*unwatch)(void *context, pid_t pid);
    void *context;
} Watcher;

typedef struct Router Router;

/* `watcher` is NULL where there is no eBPF. */
Router *router_new(const Watcher *watcher, GError **error);

void router_add(Router *router, Route *route);
void router_remove(Router *router, Route *route);

bool router_follows(const Router *router, const Route *route, pid_t pid);

/* How many of the processes that the route follows are running at this moment. */
unsigned router_count_running(Router *router, const Route *route);

/* Follows a running process, and all that it starts from now on, provided that the route's peer
 * may. A PROCESS_COMMAND yields nothing until its exec. The caller tells the worker. */
bool router_follow(Router *router, Route *route, pid_t pid, ProcessOrigin origin, GError **error);

/* Counts a process that a limit keeps the route from following, and tells the client. Unless
 * `is_new` says that it has just started, it may have been counted before, and is not again. */
void route_count_unfollowed(Route *route, pid_t pid, bool is_new);

/* A round is one pass over all the rings: begin it, take every record that the sources hold, and
 * deliver. The feeds then have every record older than the time that router_begin_round() gave. */
uint64_t router_begin_round(Router *router);
void router_take(Router *router, uint32_t source, const RawRecord *record);
void router_take_credentials(Router *router, pid_t pid, uint64_t time_ns,
                             const SavedCredentials *after_exec);
void router_deliver(Router *router);

/* The time since a recording, a followed process or its program began. Without eBPF, whose first
 * touches tell where a page was after it is gone, any record but a sample counts as a change. */
uint64_t router_unchanged_ns(const Router *router);

void router_free(Router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Router, router_free)
