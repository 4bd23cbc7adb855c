/* Busy threads may run on several nodes, so the scheduler can take them from their pages. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

typedef struct {
    size_t threads;
    size_t socket_bound;
    size_t wanderers;
    double node_changes;
    Weight weight;
    const ModelThread *busiest;
} Unpinned;

static const char *blind_spot(const Model *model)
{
    if (model->prediction)
        return "a prediction takes every thread to be pinned";
    return model->coverage.affinity == NP__COVERAGE__QUALITY__NONE
               ? "the profile does not tell the threads' affinity"
               : NULL;
}

static Unpinned count_unpinned(const Model *model)
{
    Unpinned unpinned = {0};
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        Weight weight = counters_weight(&thread->counters);
        if (!thread_is_unpinned(thread) || weight.samples <= 0)
            continue;
        unpinned.threads++;
        unpinned.socket_bound += thread->binding == BINDING_SOCKET;
        unpinned.wanderers += thread->node_changes > 0;
        unpinned.node_changes += (double)thread->node_changes;
        weight_add(&unpinned.weight, &weight);
        if (!unpinned.busiest || weight.cost > unpinned.busiest->counters.value[COUNTER_COST])
            unpinned.busiest = thread;
    }
    return unpinned;
}

static double explained_cost(const Inquiry *inquiry)
{
    double cost = 0;
    for (size_t i = 0; i < inquiry->site_count; i++) {
        const ModelSite *site = inquiry->sites[i].site;
        for (size_t t = 0; inquiry->sites[i].explained && t < site->threads.count; t++) {
            if (thread_is_unpinned(site->threads.at[t].thread))
                cost += site->threads.at[t].weight.remote_cost;
        }
    }
    return cost;
}

static void add_evidence(Finding *finding, const Unpinned *unpinned, double total_cost)
{
    finding_evidence(
        finding,
        "%zu thread%s may run on more than one node, and their trips to memory are %s of the cost; "
        "%s of "
        "that is remote.",
        unpinned->threads, unpinned->threads == 1 ? "" : "s",
        format_percent(unpinned->weight.memory_cost / total_cost).text,
        format_percent(unpinned->weight.remote_cost / unpinned->weight.memory_cost).text);
    if (unpinned->socket_bound)
        finding_evidence(finding, "Socket-bound, on a socket of several nodes: %zu of them.",
                         unpinned->socket_bound);
    if (unpinned->wanderers)
        finding_evidence(finding, "Moves between nodes: %s, by %zu of them.",
                         format_count(unpinned->node_changes).text, unpinned->wanderers);
    else
        finding_evidence(finding, "None changed nodes in this run, but in another they may.");
}

static void advise_pinning(Finding *finding, const Model *model)
{
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    const char *places = run_environment(model, "OMP_PLACES");
    finding_add_run_action(finding, ACTION_PIN_THREADS, NULL);
    if (model->run->has_rank)
        finding_fix(finding, "Bind each rank to a node: with Open MPI add --map-by numa --bind-to "
                             "numa to mpirun, and with Slurm add --cpu-bind=ldoms to srun.");
    if (!run_uses_openmp(model) || threads_are_processes(busy)) {
        finding_fix(finding,
                    "Pin each %s before it first touches its data, with sched_setaffinity.",
                    threads_are_processes(busy) ? "worker" : "thread");
    } else if (run_asks_openmp_to_bind(model) && (!places || g_str_equal(places, "cores"))) {
        finding_fix(finding,
                    "OMP_PROC_BIND is set, so these threads are not OpenMP's, or something "
                    "widened their affinity later; --pinning shows each change.");
    } else {
        finding_fix(finding, "Pin each thread before it first touches its data:");
        finding_fix_code(finding, "OMP_PLACES=cores OMP_PROC_BIND=spread COMMAND");
        return;
    }
    fix_with_plan(finding, model);
}

static void examine_run(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    double total_cost = inquiry->total_cost;
    Unpinned unpinned = count_unpinned(model);
    if (model->prediction || !unpinned.busiest || unpinned.weight.samples < ENOUGH_SAMPLES ||
        unpinned.weight.memory_cost <= total_cost / 10)
        return;

    Finding *finding = finding_add(
        inquiry, unpinned.weight.remote_cost - explained_cost(inquiry), "%s",
        unpinned.wanderers ? "Threads wander between nodes" : "Threads are not pinned to a node");
    inquiry->threads_explain = true;
    add_evidence(finding, &unpinned, total_cost);
    uint16_t node = unpinned.busiest->main_node;
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    if (busy->len == 1 && run_fits_on_node(model, node) &&
        !run_has_numactl_option(model, "--cpunodebind")) {
        finding_add_run_action(finding, ACTION_RUN_ON_NODE, short_text("%u", node).text);
        finding_fix(finding, "Keep the program on one node:");
        finding_fix_code(finding, "numactl --cpunodebind=%u COMMAND", node);
    } else {
        advise_pinning(finding, model);
    }
}

const Rule rule_unpinned_threads = {
    .name = "unpinned-threads",
    .blind_spot = blind_spot,
    .examine_run = examine_run,
};
