#include "daemon/service/session.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/placement/page_abilities.h"
#include "collector/sampler/perf_host.h"
#include "daemon/access/targets.h"
#include "daemon/service/log.h"
#include "daemon/supervisor/worker_process.h"
#include "proto/message.h"
#include "proto/records.h"

/* A record is timed just before it is put in its ring. */
#define WATERMARK_LAG_NS (2 * NS_PER_MS)

struct Session {
    Supervisor *supervisor;
    SessionClient client;
    Targets targets;
    Route route;
    RoundListener listener;
    bool is_routed;
    bool searches_again;
    CensusListener search;
    const char *stop_reason;
    HeapProbes *heap_probes;
    ProbeShortcuts shortcuts;
    bool has_noted_polls;
    pid_t worker;
    guint worker_watch;
};

static void detach(Session *session)
{
    Supervisor *supervisor = session->supervisor;
    g_clear_pointer(&session->heap_probes, heap_probes_free);
    sampler_pool_leave(supervisor->samplers, &session->route);
    census_unlisten(supervisor->census, &session->search);
    supervisor_unlisten(supervisor, &session->listener);
    if (session->is_routed) {
        router_remove(supervisor->router, &session->route);
        kernel_probes_count_recording(supervisor->probes, session->shortcuts, -1);
    }
    session->is_routed = false;
}

static void finish(Session *session, uint64_t time_ns, const char *reason, bool failed)
{
    Route *route = &session->route;
    Np__Finished finished = NP__FINISHED__INIT;
    finished.time_ns = time_ns;
    finished.reason = (char *)reason;
    finished.failed = failed;
    if (!session->supervisor->is_service)
        finished.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    finished.running_processes = router_count_running(session->supervisor->router, route);
    feed_mark(route->feed, time_ns - WATERMARK_LAG_NS, true);
    feed_put_message(route->feed, FEED_END, &finished.base);
    feed_flush(route->feed);
    detach(session);
}

static void announce(Session *session, pid_t pid, ProcessOrigin origin, uint64_t time_ns)
{
    FeedEntry entry = {
        .kind = FEED_PROCESS, .pid = (uint32_t)pid, .time_ns = time_ns, .size = sizeof origin};
    feed_put(session->route.feed, entry, &origin);
    if (origin == PROCESS_EXISTED)
        kernel_probes_recall(session->supervisor->probes, &session->route, pid, time_ns);
}

/* A process that has ended, or that the client may not profile, is no loss. */
static void count_failure(Session *session, pid_t pid, const GError *failure)
{
    if (failure->code != ERROR_NOT_FOUND && failure->code != ERROR_PERMISSION)
        route_count_unfollowed(&session->route, pid, false);
}

/* Takes in a process that has joined the cgroup, or that the user has started elsewhere. */
static void on_found(void *context, pid_t pid)
{
    Session *session = context;
    Router *router = session->supervisor->router;
    Route *route = &session->route;
    if (router_follows(router, route, pid) ||
        !targets_include(&session->targets, &route->peer, pid))
        return;
    g_autoptr(GError) failure = NULL;
    if (router_follow(router, route, pid, PROCESS_EXISTED, &failure))
        announce(session, pid, PROCESS_EXISTED, clock_now_ns());
    else
        count_failure(session, pid, failure);
}

static void note_polls(Session *session)
{
    if (session->has_noted_polls || !kernel_probes_poll_pinning(session->supervisor->probes))
        return;
    session->has_noted_polls = true;
    feed_put_note(session->route.feed, NOTE_POLLED_PINNING, 0,
                  "The machine made many system calls. To spare them, threads' affinity and policy "
                  "were then read every few milliseconds that they ran, and not at each call. "
                  "--exact-pinning follows each call.");
}

static void on_round_done(void *context, uint64_t cutoff_ns)
{
    Session *session = context;
    Route *route = &session->route;
    bool outlives_processes =
        session->searches_again && session->targets.kind == NP__START__TARGET__OWN;

    note_polls(session);
    if (session->stop_reason)
        finish(session, cutoff_ns, session->stop_reason, false);
    else if (feed_is_overrun(route->feed))
        finish(session, cutoff_ns, "the client stopped reading for too long", true);
    else if (route->process_count == 0 && !outlives_processes)
        finish(session, cutoff_ns,
               route->revoked_count ? "the target ended or became privileged" : "the target ended",
               false);
    else
        feed_mark(route->feed, cutoff_ns - WATERMARK_LAG_NS, false);
}

static void on_worker_exit(GPid pid, int status, void *data)
{
    Session *session = data;
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        log_line(LOG_WARNING, "worker %d of user %u died of signal %d", pid,
                 session->client.peer.uid, WTERMSIG(status));
    session->worker = -1;
    session->worker_watch = 0;
    detach(session);
    session->client.gone(session->client.context);
}

static bool check_request(const Supervisor *supervisor, const Peer *peer, const Np__Start *start,
                          GError **error)
{
    if (!protobuf_c_enum_descriptor_get_value(&np__sampling__sampler__descriptor, start->sampler))
        return error_set(error, ERROR_UNSUPPORTED, "this numaprofd knows no sampler of kind %d",
                         start->sampler);
    if (start->frequency_hz > supervisor->settings.max_frequency_hz)
        return error_set(error, ERROR_LIMIT,
                         "%u Hz is above the service's limit of %u Hz.\n"
                         "  Lower -F, or have max_frequency_hz raised in numaprofd.conf.",
                         start->frequency_hz, supervisor->settings.max_frequency_hz);
    if (*start->event && !peer->trusted)
        return error_set(error, ERROR_PERMISSION,
                         "the service opens an event of your choice on every CPU, so --event is "
                         "for root only.\n  Leave it out, or run numaprof as root.");
    /* A uprobe changes code where the client says, and would do so after a setuid exec too. */
    if (start->heap_probes && !peer->trusted)
        return error_set(error, ERROR_PERMISSION,
                         "heap probes change a program's code in memory, so --heap-probes is for "
                         "root only.\n  Run numaprof as root, or use numaprof record.");
    if (start->heap_probes && start->target != NP__START__TARGET__PROCESS &&
        start->target != NP__START__TARGET__TREE)
        return error_set(error, ERROR_UNSUPPORTED, "heap probes need a running process by its pid");
    return true;
}

/* On a larger machine, rings on every CPU for every rank would take gigabytes. */
enum { FEW_CPUS = 32 };

static Np__Sampling *join_sampler(Session *session, const Np__Start *start, const GArray *pids,
                                  GError **error)
{
    Supervisor *supervisor = session->supervisor;
    SamplerRequest request = {
        .sampler = start->sampler,
        .frequency_hz = start->frequency_hz,
        .event = *start->event ? start->event : NULL,
        .latency_threshold_cycles = start->latency_threshold_cycles,
        .l3_misses_only = start->l3_misses_only,
        .page_faults = kernel_probes_failure(supervisor->probes) != NULL,
        /* The service shares its events, and a later client may want the clock. */
        .clock = start->clock_samples || supervisor->is_service,
    };
    bool open_ended = targets_are_open_ended(&session->targets);
    if (supervisor->is_service || open_ended) {
        bool last_chance = supervisor->is_service || pids->len == 0;
        Np__Sampling *sampling = sampler_pool_join(supervisor->samplers, &session->route, &request,
                                                   &(SamplerScope){0}, last_chance ? error : NULL);
        session->searches_again = sampling && open_ended;
        if (sampling || last_chance)
            return sampling;
        feed_put_note(session->route.feed, "fixed-targets", 0,
                      "Without the service or root, only the processes that ran at the start are "
                      "followed, with those that they start.");
    }
    SamplerScope scope = {.pids = (const pid_t *)(void *)pids->data,
                          .pid_count = pids->len,
                          .from_exec = start->target == NP__START__TARGET__COMMAND};
    IdSet own;
    if (start->is_rank && sysconf(_SC_NPROCESSORS_CONF) > FEW_CPUS &&
        id_set_of_affinity((pid_t)start->pid, &own))
        scope.cpus = &own;
    return sampler_pool_join(supervisor->samplers, &session->route, &request, &scope, error);
}

static bool start_worker(Session *session, GError **error)
{
    int feed_socket;
    session->worker = worker_process_spawn(session->client.socket, &feed_socket, error);
    if (session->worker < 0)
        return false;
    session->worker_watch = g_child_watch_add(session->worker, on_worker_exit, session);
    size_t limit_bytes = (size_t)session->supervisor->settings.buffer_mib_per_recording << 20;
    session->route.feed = feed_new(feed_socket, session->client.account, limit_bytes);
    return true;
}

static void send_setup(Session *session, const Np__Start *start)
{
    const GError *no_probes = kernel_probes_failure(session->supervisor->probes);
    Feed *feed = session->route.feed;
    FeedSetup setup = {.peer = session->client.peer,
                       .has_probes = !no_probes,
                       .sees_frames = can_see_page_frames(NULL),
                       .wants_clock_samples = start->clock_samples};
    feed_put(feed, (FeedEntry){.kind = FEED_SETUP, .size = sizeof setup}, &setup);
    if (no_probes)
        feed_put_note(feed, "no-ebpf", 0,
                      "First touches come from page faults, and affinity and policy from polling, "
                      "so they are approximate; calls of mmap have no stacks from the kernel. "
                      "eBPF is not available: %s",
                      no_probes->message);
}

/* Keeps in `pids` those that are followed. Only the named process is indispensable. */
static bool follow_first_processes(Session *session, GArray *pids, ProcessOrigin origin,
                                   GError **error)
{
    guint kept = 0;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_autoptr(GError) failure = NULL;
        if (router_follow(session->supervisor->router, &session->route, pid, origin, &failure)) {
            g_array_index(pids, pid_t, kept++) = pid;
        } else if (pid == session->targets.pid || failure->code == ERROR_LIMIT) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        } else {
            count_failure(session, pid, failure);
        }
    }
    g_array_set_size(pids, kept);
    return true;
}

static bool begin(Session *session, const Np__Start *start, int fd, GArray *pids,
                  const Np__Machine *machine, GError **error)
{
    Route *route = &session->route;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.machine = (Np__Machine *)machine;
    if (!(catalog.sampling = join_sampler(session, start, pids, error)))
        return false;
    feed_put_message(route->feed, FEED_CATALOG, &catalog.base);
    message_free(catalog.sampling);

    router_add(session->supervisor->router, route);
    session->is_routed = true;
    session->shortcuts = (ProbeShortcuts){start->estimates_touches, start->polls_pinning};
    kernel_probes_count_recording(session->supervisor->probes, session->shortcuts, 1);
    ProcessOrigin origin =
        start->target == NP__START__TARGET__COMMAND ? PROCESS_COMMAND : PROCESS_EXISTED;
    if (!follow_first_processes(session, pids, origin, error))
        return false;

    if (start->heap_probes && !(session->heap_probes = kernel_probes_probe_heap(
                                    session->supervisor->probes, start, fd, error)))
        return false;

    if (session->searches_again) {
        session->search = (CensusListener){&session->targets, &route->peer, on_found, session};
        census_listen(session->supervisor->census, &session->search);
    }
    route->start_ns = clock_now_ns();
    for (guint i = 0; i < pids->len; i++)
        announce(session, g_array_index(pids, pid_t, i), origin, route->start_ns);
    feed_put(route->feed, (FeedEntry){.kind = FEED_STARTED, .time_ns = route->start_ns}, NULL);
    feed_flush(route->feed);
    return true;
}

Session *session_start(Supervisor *supervisor, const SessionClient *client, const Np__Start *start,
                       int fd, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->supervisor = supervisor;
    session->client = *client;
    session->route = (Route){.peer = client->peer, .account = client->account};
    session->listener = (RoundListener){.round_done = on_round_done, .context = session};
    session->worker = -1;
    if (!check_request(supervisor, &client->peer, start, error) ||
        !targets_init(&session->targets, start, error))
        return NULL;

    session->targets.most = account_room(client->account, RESOURCE_PROCESSES);

    /* All that does not need the eBPF programs comes first, while they are still loading. */
    unsigned refused;
    g_autoptr(GArray) pids = targets_find(&session->targets, &client->peer, &refused, error);
    if (!pids || !start_worker(session, error))
        return NULL;
    const Np__Machine *machine = machine_cache_get(&supervisor->machine, error);
    if (!supervisor->is_service)
        perf_host_warm_up(perf_host_native());
    if (!machine || !supervisor_router(supervisor, error))
        return NULL;

    send_setup(session, start);
    if (refused > 0)
        feed_put_note(session->route.feed, "refused-processes", 0,
                      "%u child processes are left out, because you may not profile them.",
                      refused);
    /* Listen first: then, if a step below fails, the next round closes what it opened. */
    supervisor_listen(supervisor, &session->listener);
    return begin(session, start, fd, pids, machine, error) ? g_steal_pointer(&session) : NULL;
}

void session_stop(Session *session, const char *reason)
{
    if (!session->is_routed)
        return;
    session->stop_reason = reason;
    supervisor_run_round(session->supervisor);
}

void session_abort(Session *session)
{
    detach(session);
    if (session->worker > 0)
        worker_process_kill(session->worker);
}

static void ignore_exit(GPid pid G_GNUC_UNUSED, int status G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

void session_free(Session *session)
{
    if (!session)
        return;
    session_abort(session);
    if (session->worker_watch) {
        GSource *watch = g_main_context_find_source_by_id(NULL, session->worker_watch);
        g_source_set_callback(watch, G_SOURCE_FUNC(ignore_exit), NULL, NULL);
    }
    feed_free(session->route.feed);
    targets_clear(&session->targets);
    g_free(session);
}
