/* Which recordings follow which processes. */
#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"
#include "daemon/supervisor/routing/state.h"

#define PID_LIMIT (1 << 22) /* the kernel's own */

Follower *followers_find(const FollowedProcess *process, const Route *route)
{
    for (guint i = 0; process && i < process->followers->len; i++)
        if (follower_at(process, i)->route == route)
            return follower_at(process, i);
    return NULL;
}

void followers_add(FollowedProcess *process, Route *route, uint64_t from_ns)
{
    Follower follower = {.route = route, .from_ns = from_ns};
    g_array_append_val(process->followers, follower);
    account_take(route->account, RESOURCE_PROCESSES, 1);
    route->process_count++;
}

static void remove_follower(FollowedProcess *process, const Follower *follower)
{
    Route *route = follower->route;
    feed_put(route->feed, (FeedEntry){.kind = FEED_PROCESS_END, .pid = process->pid}, NULL);
    account_give_back(route->account, RESOURCE_PROCESSES, 1);
    route->process_count--;
    g_array_remove_index_fast(process->followers, follower - follower_at(process, 0));
}

void followers_unwatch(Router *router, pid_t pid)
{
    if (router->watcher.unwatch)
        router->watcher.unwatch(router->watcher.context, pid);
}

void followers_forget_process(Router *router, FollowedProcess *process)
{
    while (process->followers->len > 0)
        remove_follower(process, follower_at(process, 0));
    followers_unwatch(router, process->pid);
    process_table_remove(router->processes, process);
}

void router_add(Router *router, Route *route)
{
    g_ptr_array_add(router->routes, route);
    router->changed_ns = clock_now_ns();
}

void router_remove(Router *router, Route *route)
{
    g_autoptr(GPtrArray) all = process_table_all(router->processes);
    for (guint i = 0; i < all->len; i++) {
        FollowedProcess *process = all->pdata[i];
        const Follower *follower = followers_find(process, route);
        if (follower)
            remove_follower(process, follower);
        if (process->followers->len == 0)
            followers_forget_process(router, process);
    }
    g_ptr_array_remove(router->routes, route);
    g_clear_pointer(&route->unfollowed_pids, g_free);
    if (router->routes->len == 0)
        stage_release(router->stage);
}

void route_count_unfollowed(Route *route, pid_t pid, bool is_new)
{
    if (!route->unfollowed_pids)
        route->unfollowed_pids = g_malloc0(PID_LIMIT / 8);
    uint8_t *byte = &route->unfollowed_pids[(uint32_t)pid % PID_LIMIT / 8];
    uint8_t bit = 1U << ((uint32_t)pid % 8);
    if (!is_new && (*byte & bit))
        return;
    *byte |= bit;
    if (route->unfollowed_count++ == 0)
        feed_put_note(
            route->feed, "process-limit", 0,
            "Some processes were not followed, nor were those that they started, because "
            "the daemon was at its limit of processes or of descriptors. For the service, "
            "have max_processes_per_user raised in numaprofd.conf.");
    feed_count_lost_processes(route->feed, 1);
}

unsigned router_count_running(Router *router, const Route *route)
{
    process_table_notice_exits(router->processes);
    g_autoptr(GPtrArray) processes = process_table_all(router->processes);
    unsigned count = 0;
    for (guint i = 0; i < processes->len; i++) {
        const FollowedProcess *process = processes->pdata[i];
        count += process->ended_ns == 0 && followers_find(process, route);
    }
    return count;
}

bool router_follows(const Router *router, const Route *route, pid_t pid)
{
    return followers_find(process_table_find(router->processes, pid), route) != NULL;
}

/* The pidfd is taken before the check and looked at after it, so the check was of its process. */
static bool admit(Router *router, const Route *route, FollowedProcess *process, GError **error)
{
    g_auto(OwnedFd) directory = proc_directory_open(process->pid);
    if (directory >= 0 && access_check(&route->peer, directory, error) != ACCESS_GRANTED)
        return false;
    process_table_notice_exits(router->processes);
    if (directory < 0 || process->ended_ns)
        return error_set(error, ERROR_NOT_FOUND, "it has ended");
    return process->followers->len > 0 || !router->watcher.watch ||
           router->watcher.watch(router->watcher.context, process->pid, error);
}

bool router_follow(Router *router, Route *route, pid_t pid, ProcessOrigin origin, GError **error)
{
    if (!account_allows(route->account, RESOURCE_PROCESSES, 1, error))
        return false;
    FollowedProcess *process = process_table_find(router->processes, pid);
    if (!process && !(process = process_table_add(router->processes, pid, clock_now_ns(), error)))
        return false;
    if (!admit(router, route, process, error)) {
        g_prefix_error(error, "cannot profile process %d: ", pid);
        if (process->followers->len == 0)
            process_table_remove(router->processes, process);
        return false;
    }
    followers_add(process, route, origin == PROCESS_COMMAND ? AWAITING_EXEC : clock_now_ns());
    return true;
}

void followers_remove_ended(Router *router)
{
    for (guint i = 0; i < router->revoked->len; i++) {
        pid_t pid = g_array_index(router->revoked, pid_t, i);
        FollowedProcess *process = process_table_find(router->processes, pid);
        if (!process)
            continue;
        for (guint j = process->followers->len; j-- > 0;)
            if (follower_at(process, j)->release == RELEASE_NEVER_AGAIN)
                remove_follower(process, follower_at(process, j));
        if (process->followers->len == 0)
            followers_forget_process(router, process);
    }
    g_array_set_size(router->revoked, 0);

    g_autoptr(GPtrArray) ended = process_table_ended_by(router->processes, router->cutoff_ns);
    for (guint i = 0; i < ended->len; i++)
        followers_forget_process(router, ended->pdata[i]);
}
