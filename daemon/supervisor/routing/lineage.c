/* Carries followers across forks and execs. */
#include "daemon/supervisor/routing/state.h"

static void follow_child(Router *router, Route *route, const Staged *start)
{
    pid_t pid = (pid_t)start->pid;
    FollowedProcess *child = process_table_find(router->processes, pid);
    if (followers_find(child, route))
        return;
    if (!account_allows(route->account, RESOURCE_PROCESSES, 1, NULL) ||
        (!child && !(child = process_table_add(router->processes, pid, start->time_ns, NULL)))) {
        if (start->source == route->sampler)
            route_count_unfollowed(route, pid, true);
        return;
    }
    child->parent = (pid_t)start->parent_pid;
    followers_add(child, route, start->time_ns);

    ProcessOrigin origin = start->time_ns < route->start_ns ? PROCESS_EXISTED : PROCESS_FORKED;
    FeedEntry entry = {.kind = FEED_PROCESS,
                       .pid = start->pid,
                       .time_ns = MAX(start->time_ns, route->start_ns),
                       .size = sizeof origin};
    feed_put(route->feed, entry, &origin);
}

void lineage_apply_start(Router *router, const Staged *start)
{
    /* The sampler and eBPF both report each start, so a second report is normal. But a start with
     * another parent means that the pid now belongs to a new process. */
    FollowedProcess *known = process_table_find(router->processes, (pid_t)start->pid);
    if (known && known->parent != (pid_t)start->parent_pid && known->since_ns < start->time_ns)
        followers_forget_process(router, known);

    const FollowedProcess *parent = process_table_find(router->processes, (pid_t)start->parent_pid);
    for (guint i = 0; parent && i < parent->followers->len; i++) {
        const Follower *follower = follower_at(parent, i);
        if (wants(follower, start) && follower->release != RELEASE_NEVER_AGAIN)
            follow_child(router, follower->route, start);
    }
    if (start->source == SOURCE_PROBES && !process_table_find(router->processes, (pid_t)start->pid))
        followers_unwatch(router, (pid_t)start->pid);

    /* A child runs its parent's program. If the parent's recent exec is unverified (see rights.c),
     * the child's records must be withheld as well. */
    FollowedProcess *child = process_table_find(router->processes, (pid_t)start->pid);
    if (parent && child)
        child->exec_round = MAX(child->exec_round, parent->exec_round);
}

void lineage_apply_exec(Router *router, const Staged *exec)
{
    FollowedProcess *process = process_table_find(router->processes, (pid_t)exec->pid);
    if (!process || exec->time_ns < process->since_ns)
        return;
    process->exec_round = router->round;
    for (guint i = 0; i < process->followers->len; i++) {
        Follower *follower = follower_at(process, i);
        Route *route = follower->route;
        if (!wants_source(route, exec->source))
            continue;
        bool is_first = follower->from_ns == AWAITING_EXEC && exec->time_ns >= route->start_ns;
        if (is_first)
            follower->from_ns = exec->time_ns;
        if (is_first || (exec->source == route->sampler && wants(follower, exec)))
            feed_put(route->feed,
                     (FeedEntry){.kind = FEED_EXEC, .pid = exec->pid, .time_ns = exec->time_ns},
                     NULL);
    }
}
