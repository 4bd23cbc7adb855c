/* The inside of a Router, shared by the files of this folder and by no others. */
#pragma once

#include "daemon/supervisor/routing/process_table.h"
#include "daemon/supervisor/routing/router.h"

#define AWAITING_EXEC UINT64_MAX

/* Which records of a process go to a follower. rights.c explains the choice. */
typedef enum { RELEASE_ALL, RELEASE_NO_SAMPLES, RELEASE_NOTHING, RELEASE_NEVER_AGAIN } Release;

/* One recording that follows one process. */
typedef struct {
    Route *route;
    uint64_t from_ns;
    uint64_t checked_round;
    Release release;
} Follower;

struct Router {
    Watcher watcher;
    ProcessTable *processes;
    Stage *stage;
    GPtrArray *routes;
    GArray *revoked; /* pids with a follower to remove at the round's end */
    uint64_t round;
    uint64_t cutoff_ns;
    uint64_t changed_ns;  /* the last round with a change, for router_unchanged_ns() */
    uint64_t lossy_round; /* the last round in which the record of an exec may have been lost */
};

static inline Follower *follower_at(const FollowedProcess *process, guint index)
{
    return &g_array_index(process->followers, Follower, index);
}

static inline bool wants_source(const Route *route, uint32_t source)
{
    return source == SOURCE_PROBES || source == route->sampler;
}

static inline bool wants(const Follower *follower, const Staged *record)
{
    return wants_source(follower->route, record->source) && record->time_ns >= follower->from_ns;
}

/* ---- followers.c ---- */

Follower *followers_find(const FollowedProcess *process, const Route *route);
void followers_add(FollowedProcess *process, Route *route, uint64_t from_ns);
void followers_unwatch(Router *router, pid_t pid);
void followers_forget_process(Router *router, FollowedProcess *process);

/* At the end of a round: those that were revoked, and those whose process is gone. */
void followers_remove_ended(Router *router);

/* ---- rights.c ---- */

Release rights_decide_release(Router *router, FollowedProcess *process, Follower *follower);
void rights_apply_credentials(Router *router, const Staged *record);

/* ---- lineage.c ---- */

void lineage_apply_start(Router *router, const Staged *start);
void lineage_apply_exec(Router *router, const Staged *exec);
