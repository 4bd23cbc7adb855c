#include "analysis/replay/pinning.h"

#include "analysis/replay/tasks.h"

enum { MAX_CHANGES = 1024 };

static const char *const mode_names[] = {
    "default", "preferred", "bind", "interleave", "local", "preferred-many", "weighted-interleave",
};

uint32_t policy_intern(Replay *replay, const Np__Policy *given)
{
    unsigned mode = (unsigned)given->mode;
    if (mode == NP__POLICY__MODE__DEFAULT || mode >= G_N_ELEMENTS(mode_names))
        return 0;
    /* The kernel reads "prefer no node" as "local". */
    if (mode == NP__POLICY__MODE__PREFERRED && given->n_nodes == 0)
        mode = NP__POLICY__MODE__LOCAL;
    g_autofree char *list = format_id_list(given->nodes, given->n_nodes);
    const char *nodes = catalog_intern(&replay->run.catalog, list);
    ModelPolicy policy = {mode, mode_names[mode], nodes ? nodes : "", given->bytes > 0};
    uint32_t *id = table_get(&replay->policy_ids, text_key(nodes, mode, policy.is_range));
    if (*id == 0) {
        *id = replay->run.policies->len;
        g_array_append_val(replay->run.policies, policy);
        replay->usage += sizeof policy + strlen(list);
    }
    return *id;
}

bool policy_places_pages(const ModelPolicy *policy)
{
    return policy->mode != NP__POLICY__MODE__DEFAULT && policy->mode != NP__POLICY__MODE__LOCAL;
}

static void append_change(Replay *replay, GArray *history, const void *change)
{
    if (history->len == MAX_CHANGES)
        g_array_set_size(history, MAX_CHANGES - 1);
    else
        replay->usage += g_array_get_element_size(history);
    g_array_append_vals(history, change, 1);
}

static const char *cause_of(const Np__Event *event)
{
    const Np__Affinity *affinity = event->affinity;
    if (affinity->origin == NP__ORIGIN__SNAPSHOT)
        return "snapshot";
    if (affinity->origin == NP__ORIGIN__POLL)
        return "poll";
    if (affinity->from_outside)
        return "outside";
    return affinity->caller_tid == 0 || affinity->caller_tid == event->tid ? "call"
                                                                           : "other-thread";
}

/* Both lists rise. */
static bool has_unsampled_cpu(const Np__Affinity *affinity, const Np__Sampling *sampling)
{
    size_t found = 0;
    for (size_t i = 0; sampling && i < sampling->n_cpus && found < affinity->n_cpus; i++)
        found += sampling->cpus[i] == affinity->cpus[found];
    return sampling && sampling->n_cpus > 0 && found < affinity->n_cpus;
}

void pinning_set_affinity(Replay *replay, const Np__Event *event)
{
    uint64_t time_ns = run_time(&replay->run, event->time_ns);
    Thread *thread = thread_get(replay, event->pid, event->tid, time_ns);
    const Np__Affinity *given = event->affinity;
    replay->run.left_sampled_cpus |= has_unsampled_cpu(given, replay->run.catalog.sampling);
    if (replay->emulation)
        return;
    g_autofree char *cpus = format_id_list(given->cpus, given->n_cpus);
    g_autofree char *nodes = NULL;
    AffinityChange change = {
        .time_ns = time_ns,
        .cpus = catalog_intern(&replay->run.catalog, cpus),
        .binding = node_map_binding(replay->run.nodes, given->cpus, given->n_cpus, &nodes,
                                    &thread->home_cpu),
        .cause = cause_of(event),
    };
    change.nodes = catalog_intern(&replay->run.catalog, nodes);
    if (change.cpus == thread->affinity.cpus)
        return;
    thread->affinity = change;
    append_change(replay, thread->affinities, &change);
}

void pinning_set_policy(Replay *replay, Thread *thread, uint32_t policy, uint64_t time_ns)
{
    if (policy == thread->policy)
        return;
    thread->policy = policy;
    PolicyChange change = {time_ns, *policy_at(&replay->run, policy)};
    append_change(replay, thread->policies, &change);
}

void pinning_inherit(Replay *replay, Thread *thread, const Thread *creator)
{
    if (thread->policies->len == 0)
        pinning_set_policy(replay, thread, creator->policy, thread->begin_ns);
    if (thread->affinities->len > 0 || creator->affinities->len == 0)
        return;
    thread->home_cpu = creator->home_cpu;
    thread->affinity = creator->affinity;
    thread->affinity.time_ns = thread->begin_ns;
    thread->affinity.cause = "inherited";
    append_change(replay, thread->affinities, &thread->affinity);
}
