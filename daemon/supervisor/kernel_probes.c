#include "daemon/supervisor/kernel_probes.h"

#include <glib-unix.h>

#include "collector/bpf/remembered_mappings.h"

#define REMEMBERED_MAPPINGS_BYTES ((size_t)16 << 20)

struct KernelProbes {
    bool whole_machine;
    GThread *loader;
    Probes *loaded;
    GError *failure;
    GHashTable *unwanted; /* pids */
    GSourceFunc filling;
    void *context;
    guint watch;
    int wanting_exact_touches; /* recordings */
    int wanting_exact_pinning;
    RememberedMappings *mappings;
    guint mappings_watch;
};

static void *load(void *data)
{
    KernelProbes *probes = data;
    probes->loaded = probes_open(probes->whole_machine, &probes->failure);
    return NULL;
}

KernelProbes *kernel_probes_new(bool whole_machine, GSourceFunc filling, void *context)
{
    KernelProbes *probes = g_new0(KernelProbes, 1);
    probes->whole_machine = whole_machine;
    probes->unwanted = g_hash_table_new(NULL, NULL);
    probes->filling = filling;
    probes->context = context;
    probes->loader = g_thread_try_new("load-ebpf", load, probes, NULL);
    if (!probes->loader)
        load(probes);
    return probes;
}

static gboolean on_filling(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    const KernelProbes *probes = data;
    probes->filling(probes->context);
    return G_SOURCE_CONTINUE;
}

static Probes *await(KernelProbes *probes)
{
    if (probes->loader)
        g_thread_join(g_steal_pointer(&probes->loader));
    if (probes->loaded && !probes->watch)
        probes->watch = g_unix_fd_add(probes_fd(probes->loaded), G_IO_IN, on_filling, probes);
    return probes->loaded;
}

const GError *kernel_probes_failure(KernelProbes *probes)
{
    return await(probes) ? NULL : probes->failure;
}

static bool watch(void *context, pid_t pid, GError **error)
{
    KernelProbes *probes = context;
    g_hash_table_remove(probes->unwanted, GINT_TO_POINTER(pid));
    return probes_watch(await(probes), pid, error);
}

static void unwatch(void *context, pid_t pid)
{
    KernelProbes *probes = context;
    g_hash_table_add(probes->unwanted, GINT_TO_POINTER(pid));
}

Watcher kernel_probes_watcher(KernelProbes *probes)
{
    return (Watcher){.watch = watch, .unwatch = unwatch, .context = probes};
}

void kernel_probes_settle(KernelProbes *probes)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, probes->unwanted);
    for (void *pid; g_hash_table_iter_next(&iterator, &pid, NULL);) {
        probes_unwatch(await(probes), GPOINTER_TO_INT(pid));
        g_hash_table_iter_remove(&iterator);
    }
}

void kernel_probes_count_recording(KernelProbes *probes, ProbeShortcuts allowed, int change)
{
    probes->wanting_exact_touches += allowed.estimates_touches ? 0 : change;
    probes->wanting_exact_pinning += allowed.polls_pinning ? 0 : change;
    if (await(probes))
        probes_allow(probes->loaded,
                     (ProbeShortcuts){.estimates_touches = probes->wanting_exact_touches == 0,
                                      .polls_pinning = probes->wanting_exact_pinning == 0});
}

bool kernel_probes_poll_pinning(KernelProbes *probes)
{
    return await(probes) && probes_poll_pinning(probes->loaded);
}

static void take_record(void *router, const RawRecord *record)
{
    const SavedCredentials *after_exec = probes_record_exec_credentials(record);
    if (after_exec)
        router_take_credentials(router, (pid_t)record->pid, record->time_ns, after_exec);
    router_take(router, SOURCE_PROBES, record);
}

void kernel_probes_drain(KernelProbes *probes, Router *router)
{
    if (await(probes))
        probes_drain(probes->loaded, take_record, router);
}

HeapProbes *kernel_probes_probe_heap(KernelProbes *probes, const Np__Start *start, int file_fd,
                                     GError **error)
{
    if (await(probes))
        return heap_probes_attach(probes->loaded, (pid_t)start->pid, file_fd, start->heap_functions,
                                  start->n_heap_functions, error);
    g_propagate_prefixed_error(error, g_error_copy(probes->failure), "heap probes need eBPF: ");
    return NULL;
}

static gboolean on_mappings(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    remembered_mappings_drain(data);
    return G_SOURCE_CONTINUE;
}

bool kernel_probes_remember_mappings(KernelProbes *probes, GError **error)
{
    await(probes);
    probes->mappings = remembered_mappings_open(REMEMBERED_MAPPINGS_BYTES, error);
    if (!probes->mappings)
        return false;
    probes->mappings_watch = g_unix_fd_add(remembered_mappings_fd(probes->mappings), G_IO_IN,
                                           on_mappings, probes->mappings);
    return true;
}

typedef struct {
    const Route *route;
    uint32_t user_namespace;
} RouteRecall;

static bool may_read(void *context, const SavedCredentials *then)
{
    const RouteRecall *recall = context;
    return access_was_granted(&recall->route->peer, then, recall->user_namespace);
}

static void offer_remembered(void *context, const RawRecord *record)
{
    const RouteRecall *recall = context;
    FeedEntry entry = {.kind = FEED_PROBE_RECORD,
                       .pid = record->pid,
                       .time_ns = record->time_ns,
                       .size = record->size};
    feed_offer(recall->route->feed, entry, record->bytes);
}

void kernel_probes_recall(KernelProbes *probes, const Route *route, pid_t pid, uint64_t time_ns)
{
    if (!probes->mappings)
        return;
    RouteRecall recall = {.route = route, .user_namespace = access_user_namespace(pid)};
    MappingRecipient recipient = {
        .may_read = may_read, .deliver = offer_remembered, .context = &recall};
    remembered_mappings_recall(probes->mappings, pid, time_ns, &recipient);
}

void kernel_probes_free(KernelProbes *probes)
{
    if (!probes)
        return;
    await(probes);
    g_clear_handle_id(&probes->watch, g_source_remove);
    g_clear_handle_id(&probes->mappings_watch, g_source_remove);
    g_clear_pointer(&probes->mappings, remembered_mappings_free);
    g_clear_pointer(&probes->loaded, probes_free);
    g_clear_error(&probes->failure);
    g_hash_table_unref(probes->unwanted);
    g_free(probes);
}
