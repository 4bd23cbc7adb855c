/* Each thread's history of affinity, memory policy and actual node. */
#include "analysis/replay/state.h"

enum { MAX_CHANGES = 1024, MAX_STAYS = 256 };

static const char *const mode_names[] = {
    "default", "preferred", "bind", "interleave", "local", "preferred-many", "weighted-interleave",
};

uint32_t policy_intern(Analysis *analysis, const Np__Policy *given)
{
    unsigned mode = (unsigned)given->mode;
    if (mode == NP__POLICY__MODE__DEFAULT || mode >= G_N_ELEMENTS(mode_names))
        return 0;
    /* The kernel reads "prefer no node" as "local". */
    if (mode == NP__POLICY__MODE__PREFERRED && given->n_nodes == 0)
        mode = NP__POLICY__MODE__LOCAL;
    g_autofree char *list = format_id_list(given->nodes, given->n_nodes);
    const char *nodes = catalog_intern(&analysis->catalog, list);
    ModelPolicy policy = {mode, mode_names[mode], nodes ? nodes : "", given->bytes > 0};
    uint32_t *id = table_get(&analysis->policy_ids, text_key(nodes, mode, policy.is_range));
    if (*id == 0) {
        *id = analysis->policies->len;
        g_array_append_val(analysis->policies, policy);
        analysis->usage += sizeof policy + strlen(list);
    }
    return *id;
}

bool policy_places_pages(const ModelPolicy *policy)
{
    return policy->mode != NP__POLICY__MODE__DEFAULT && policy->mode != NP__POLICY__MODE__LOCAL;
}

static void append_change(Analysis *analysis, GArray *history, const void *change)
{
    if (history->len == MAX_CHANGES)
        g_array_set_size(history, MAX_CHANGES - 1);
    else
        analysis->usage += g_array_get_element_size(history);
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

void pinning_set_affinity(Analysis *analysis, const Np__Event *event)
{
    uint64_t time_ns = analysis_time(analysis, event->time_ns);
    Thread *thread = thread_get(analysis, event->pid, event->tid, time_ns);
    const Np__Affinity *given = event->affinity;
    if (analysis->emulation)
        return;
    g_autofree char *cpus = format_id_list(given->cpus, given->n_cpus);
    g_autofree char *nodes = NULL;
    AffinityChange change = {
        .time_ns = time_ns,
        .cpus = catalog_intern(&analysis->catalog, cpus),
        .binding = node_map_binding(analysis->nodes, given->cpus, given->n_cpus, &nodes,
                                    &thread->home_cpu),
        .cause = cause_of(event),
    };
    change.nodes = catalog_intern(&analysis->catalog, nodes);
    if (change.cpus == thread->affinity.cpus)
        return;
    thread->affinity = change;
    append_change(analysis, thread->affinities, &change);
}

void pinning_set_policy(Analysis *analysis, Thread *thread, uint32_t policy, uint64_t time_ns)
{
    if (policy == thread->policy)
        return;
    thread->policy = policy;
    PolicyChange change = {time_ns, *policy_at(analysis, policy)};
    append_change(analysis, thread->policies, &change);
}

void pinning_inherit(Analysis *analysis, Thread *thread, const Thread *creator)
{
    if (thread->policies->len == 0)
        pinning_set_policy(analysis, thread, creator->policy, thread->begin_ns);
    if (thread->affinities->len > 0 || creator->affinities->len == 0)
        return;
    thread->home_cpu = creator->home_cpu;
    thread->affinity = creator->affinity;
    thread->affinity.time_ns = thread->begin_ns;
    thread->affinity.cause = "inherited";
    append_change(analysis, thread->affinities, &thread->affinity);
}

static uint64_t length_of(const NodeStay *stay)
{
    return stay->end_ns - stay->begin_ns;
}

/* Joins neighbours while they stay short, which leaves at most half of the stays. */
static void coarsen(GArray *stays)
{
    NodeStay *stay = &g_array_index(stays, NodeStay, 0);
    uint64_t short_ns = (stay[stays->len - 1].end_ns - stay[0].begin_ns) / (MAX_STAYS / 5) + 1;
    uint64_t longest_ns = length_of(&stay[0]);
    guint last = 0;
    for (guint i = 1; i < stays->len; i++) {
        if (stay[i].end_ns - stay[last].begin_ns > short_ns) {
            stay[++last] = stay[i];
            longest_ns = length_of(&stay[i]);
            continue;
        }
        stay[last].mixed |= stay[i].mixed || stay[i].node != stay[last].node;
        if (length_of(&stay[i]) > longest_ns) {
            longest_ns = length_of(&stay[i]);
            stay[last].node = stay[i].node;
        }
        stay[last].end_ns = stay[i].end_ns;
    }
    g_array_set_size(stays, last + 1);
}

void pinning_note_move(Analysis *analysis, Thread *thread, uint16_t node, uint64_t time_ns)
{
    if (thread->taken > 0) {
        if (thread->stays->len >= MAX_STAYS)
            coarsen(thread->stays);
        if (thread->node_changes < MAX_STAYS)
            analysis->usage += sizeof(NodeStay);
        g_array_append_val(thread->stays, thread->stay);
        thread->node_changes += node != NODE_UNKNOWN && thread->stay.node != NODE_UNKNOWN;
    }
    time_ns = MAX(time_ns, thread->stay.end_ns);
    thread->stay = (NodeStay){time_ns, time_ns, node};
}
