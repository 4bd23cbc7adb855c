/* Takes a round of records from every source, and deals them out to the followers. */
#include "base/clock.h"
#include "daemon/supervisor/routing/state.h"

Router *router_new(const Watcher *watcher, GError **error)
{
    ProcessTable *processes = process_table_new(sizeof(Follower), error);
    if (!processes)
        return NULL;
    Router *router = g_new0(Router, 1);
    if (watcher)
        router->watcher = *watcher;
    router->processes = processes;
    router->stage = stage_new();
    router->routes = g_ptr_array_new();
    router->revoked = g_array_new(false, false, sizeof(pid_t));
    router->round = 2; /* so that a round number of 0 is never recent */
    return router;
}

static void offer(Route *route, const Staged *record)
{
    FeedEntry entry = {
        .kind = record->source == SOURCE_PROBES ? FEED_PROBE_RECORD : FEED_SAMPLER_RECORD,
        .pid = record->pid,
        .time_ns = record->time_ns,
        .size = record->size,
    };
    if (record->kind == RAW_SAMPLE)
        feed_offer_sample(route->feed, entry, record->bytes, route->keep_share);
    else
        feed_offer(route->feed, entry, record->bytes);
}

static bool begins_program(const Staged *record)
{
    return record->kind == RAW_EXEC ||
           (record->kind == RAW_TASK_START && record->pid != record->parent_pid);
}

static void deliver_to_followers(Router *router, FollowedProcess *process, const Staged *record)
{
    bool is_sample = record->kind == RAW_SAMPLE;
    for (guint i = 0; process && i < process->followers->len; i++) {
        Follower *follower = follower_at(process, i);
        Route *route = follower->route;
        if (!wants(follower, record) || record->time_ns < route->start_ns)
            continue;
        if (router->watcher.watch ? begins_program(record) : !is_sample)
            router->changed_ns = router->cutoff_ns;
        Release release = rights_decide_release(router, process, follower);
        if (release == RELEASE_ALL || (release == RELEASE_NO_SAMPLES && !is_sample))
            offer(route, record);
        else if (release != RELEASE_NEVER_AGAIN)
            feed_count_loss(route->feed, is_sample);
    }
}

static void broadcast(Router *router, const Staged *record)
{
    for (guint i = 0; i < router->routes->len; i++) {
        Route *route = router->routes->pdata[i];
        if (wants_source(route, record->source))
            offer(route, record);
    }
}

uint64_t router_begin_round(Router *router)
{
    process_table_notice_exits(router->processes);
    router->round++;
    router->cutoff_ns = clock_now_ns();
    stage_begin(router->stage, router->cutoff_ns);
    return router->cutoff_ns;
}

void router_take(Router *router, uint32_t source, const RawRecord *record)
{
    if (record->kind == RAW_BROADCAST && (source == SOURCE_PROBES || !router->watcher.watch))
        router->lossy_round = router->round;
    if (stage_add(router->stage, source, record, false))
        return;

    router->lossy_round = router->round;
    const FollowedProcess *process = process_table_find(router->processes, (pid_t)record->pid);
    for (guint i = 0; process && i < process->followers->len; i++) {
        Route *route = follower_at(process, i)->route;
        if (wants_source(route, source))
            feed_count_loss(route->feed, record->kind == RAW_SAMPLE);
    }
}

void router_take_credentials(Router *router, pid_t pid, uint64_t time_ns,
                             const SavedCredentials *after_exec)
{
    RawRecord record = {.kind = RAW_EVENT,
                        .pid = (uint32_t)pid,
                        .time_ns = time_ns,
                        .bytes = after_exec,
                        .size = sizeof *after_exec};
    if (!stage_add(router->stage, SOURCE_PROBES, &record, true))
        router->lossy_round = router->round;
}

void router_deliver(Router *router)
{
    g_autoptr(GPtrArray) events = stage_lifecycle_events(router->stage);
    for (guint i = 0; i < events->len; i++) {
        const Staged *record = events->pdata[i];
        if (record->is_credentials)
            rights_apply_credentials(router, record);
        else if (record->kind == RAW_EXEC)
            lineage_apply_exec(router, record);
        else
            lineage_apply_start(router, record);
    }
    for (guint i = 0; i < events->len; i++) {
        const Staged *record = events->pdata[i];
        FollowedProcess *process = process_table_find(router->processes, (pid_t)record->pid);
        if (!record->is_credentials)
            deliver_to_followers(router, process, record);
    }

    FollowedProcess *process = NULL;
    size_t position = 0;
    for (const Staged *record; (record = stage_next(router->stage, &position));) {
        if (record->kind == RAW_BROADCAST) {
            broadcast(router, record);
            continue;
        }
        if (!process || process->pid != (pid_t)record->pid)
            process = process_table_find(router->processes, (pid_t)record->pid);
        deliver_to_followers(router, process, record);
    }
    stage_end(router->stage);
    followers_remove_ended(router);
}

uint64_t router_unchanged_ns(const Router *router)
{
    return router->cutoff_ns - MIN(router->cutoff_ns, router->changed_ns);
}

void router_free(Router *router)
{
    if (!router)
        return;
    process_table_free(router->processes);
    stage_free(router->stage);
    g_ptr_array_unref(router->routes);
    g_array_unref(router->revoked);
    g_free(router);
}
