#include "daemon/supervisor/supervisor.h"

#include "base/clock.h"
#include "daemon/supervisor/malloc_tuning.h"

/* Rounds must be frequent, because a sample's code and page can be looked up only while they are
 * mapped. But each round wakes three processes. So the longer the targets have stayed unchanged,
 * the longer the interval between rounds. */
#define SHORTEST_INTERVAL_MS 20
#define LONGEST_INTERVAL_MS 80
#define UNCHANGED_TIME_PER_INTERVAL 50

static gboolean on_round_due(void *supervisor)
{
    supervisor_run_round(supervisor);
    return G_SOURCE_CONTINUE;
}

Supervisor *supervisor_new(const Settings *settings, bool is_service)
{
    Supervisor *supervisor = g_new0(Supervisor, 1);
    supervisor->settings = *settings;
    supervisor->is_service = is_service;
    supervisor->probes = kernel_probes_new(is_service, on_round_due, supervisor);
    supervisor->samplers = sampler_pool_new(settings->max_frequency_hz, on_round_due, supervisor);
    supervisor->census = census_new();
    supervisor->listeners = g_ptr_array_new();
    return supervisor;
}

Router *supervisor_router(Supervisor *supervisor, GError **error)
{
    if (!supervisor->router) {
        Watcher watcher = kernel_probes_watcher(supervisor->probes);
        bool has_probes = !kernel_probes_failure(supervisor->probes);
        supervisor->router = router_new(has_probes ? &watcher : NULL, error);
    }
    return supervisor->router;
}

static void set_interval(Supervisor *supervisor, uint64_t unchanged_ns)
{
    unsigned interval_ms = CLAMP(unchanged_ns / UNCHANGED_TIME_PER_INTERVAL / NS_PER_MS,
                                 SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS);
    if (supervisor->timer && supervisor->interval_ms == interval_ms)
        return;
    g_clear_handle_id(&supervisor->timer, g_source_remove);
    supervisor->timer = g_timeout_add(interval_ms, on_round_due, supervisor);
    supervisor->interval_ms = interval_ms;
}

void supervisor_listen(Supervisor *supervisor, RoundListener *listener)
{
    g_ptr_array_add(supervisor->listeners, listener);
    set_interval(supervisor, 0);
}

void supervisor_unlisten(Supervisor *supervisor, RoundListener *listener)
{
    g_ptr_array_remove(supervisor->listeners, listener);
}

static void go_idle(Supervisor *supervisor)
{
    g_clear_handle_id(&supervisor->timer, g_source_remove);
    malloc_release_buffers();
}

void supervisor_run_round(Supervisor *supervisor)
{
    Router *router = supervisor_router(supervisor, NULL);
    if (!router)
        return;
    uint64_t cutoff_ns = router_begin_round(router);
    /* A worker has to know the round's first touches when it places the samples. */
    kernel_probes_drain(supervisor->probes, router);
    sampler_pool_drain(supervisor->samplers, router);
    router_deliver(router);
    bool is_searching = census_step(supervisor->census, cutoff_ns);
    for (guint i = supervisor->listeners->len; i-- > 0;) {
        const RoundListener *listener = supervisor->listeners->pdata[i];
        listener->round_done(listener->context, cutoff_ns);
    }

    /* A private daemon is about to exit, and must not keep its client's last records waiting. */
    if (!supervisor->is_service && supervisor->listeners->len == 0)
        return;
    sampler_pool_settle(supervisor->samplers);
    kernel_probes_settle(supervisor->probes);
    if (supervisor->listeners->len == 0)
        go_idle(supervisor);
    else
        set_interval(supervisor, is_searching ? 0 : router_unchanged_ns(router));
}

void supervisor_free(Supervisor *supervisor)
{
    if (!supervisor)
        return;
    go_idle(supervisor);
    census_free(supervisor->census);
    router_free(supervisor->router);
    sampler_pool_free(supervisor->samplers);
    kernel_probes_free(supervisor->probes);
    machine_cache_clear(&supervisor->machine);
    g_ptr_array_unref(supervisor->listeners);
    g_free(supervisor);
}
