/* What a reader must know before trusting a model: all that is missing, lost or approximate. */
#include "analysis/model/merger_state.h"
#include "base/format.h"

enum { MAX_NOTES = 200, MAX_NOTES_OF_A_CODE = 5, MANY_SAMPLES = 1000 };

/* Below this share of the samples, a gap changes no conclusion. */
#define NOTABLE_SHARE 0.05

static size_t notes_with_code(const Merger *merger, const char *code)
{
    size_t count = 0;
    for (guint i = 0; i < merger->notes.items->len; i++)
        count += g_str_equal(ITEM(merger->notes, ModelNote, i)->code, code);
    return count;
}

static void add(Merger *merger, const char *code, const char *text)
{
    bool is_new = false;
    uint32_t index = registry_get(&merger->notes, text, &is_new);
    if (is_new)
        *ITEM(merger->notes, ModelNote, index) = (ModelNote){code, text};
}

/* Every rank may say the same with its own process id. */
void merger_add_note(Merger *merger, const char *code, const char *text)
{
    code = model_text(merger->model, code ? code : "");
    if (merger->notes.items->len < MAX_NOTES && notes_with_code(merger, code) < MAX_NOTES_OF_A_CODE)
        add(merger, code, model_text(merger->model, text));
}

#define NOTE(merger, code, ...) add(merger, code, model_format((merger)->model, __VA_ARGS__))

static void note_loss(Merger *merger)
{
    const Model *model = merger->model;
    size_t cut = 0;
    for (size_t i = 0; i < model->profiles.count; i++)
        cut += model->profiles.at[i].damage != NULL;
    if (cut > 0 && model->profiles.count == 1)
        NOTE(merger, "incomplete", "The profile is incomplete, and this is what it holds: %s.",
             model->profiles.at[0].damage);
    else if (cut > 0)
        NOTE(merger, "incomplete", "%zu of the %zu profiles are incomplete.", cut,
             model->profiles.count);
    if (model->lost_samples > 0)
        NOTE(merger, "lost-samples", "%.0f samples were lost. A lower rate (-F) loses fewer.",
             model->lost_samples);
    if (model->lost_kernel_events > 0)
        NOTE(merger, "lost-kernel-events",
             "%.0f kernel events were lost, so some first touches or mappings are missing.",
             model->lost_kernel_events);
    if (model->lost_agent_events > 0)
        NOTE(merger, "lost-agent-events",
             "%.0f allocation events were lost, so some blocks lack a site or have a former one.",
             model->lost_agent_events);
    if (model->throttles > 0)
        NOTE(merger, "throttled", "The kernel paused sampling %.0f times. Use a lower rate (-F).",
             model->throttles);
    if (model->run->delay_ns > 0)
        NOTE(merger, "delayed",
             "The first %.3g s have no samples and no CPU time (--delay). Their allocations and "
             "first touches do count.",
             (double)model->run->delay_ns / 1e9);
    if (merger->reused_threads > 0)
        NOTE(merger, "threads-joined",
             "So many threads ran that %zu short ones share their rows with later threads. All "
             "sums hold, but such a row has the id and the name of its last thread.",
             merger->reused_threads);
    if (model->thinned_samples > model->taken / 100)
        NOTE(merger, "thinned",
             "%.0f samples were left out at random, to keep up with their rate or within the "
             "profile's size. The others weigh more, so costs and their shares hold, but counts of "
             "samples are lower where that happened.",
             model->thinned_samples);
    if (merger->machines_differ)
        NOTE(merger, "machines-differ",
             "The profiles come from different machines. Each was judged by its own topology, but "
             "the matrix adds up nodes by number.");
}

static void note_unsampled_time(Merger *merger)
{
    const TimeSums *time = &merger->time;
    double sampled_ns = 0;
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++)
        sampled_ns += time->sampled_ns[use];
    /* Samples in the agent count for no use, but the kernel charges their time too. */
    double taken = merger->model->taken;
    if (merger->agent_samples > 0)
        sampled_ns *= taken / MAX(taken - merger->agent_samples, 1);
    bool has_timer = !merger->model->is_hardware || time->samples > 0;
    if (has_timer && samples_fall_short(sampled_ns, time->read.user_ns,
                                        time->read.page_fault_ns + time->read.other_kernel_ns))
        NOTE(merger, "unsampled-time",
             "The samples stand for %.0f%% of the %.2f s that the kernel charged to the program's "
             "own code, so the shares may be biased. Unless samples were lost, the rest ran in "
             "threads or processes that lived for less than a period. Raise the rate (-F), or use "
             "the numaprofd service, which samples whole CPUs.",
             100 * sampled_ns / time->read.user_ns, time->read.user_ns / 1e9);
}

static void note_coverage(Merger *merger)
{
    const Model *model = merger->model;
    const Np__Coverage *coverage = &model->coverage;
    if (coverage->first_touches == NP__COVERAGE__QUALITY__NONE)
        NOTE(merger, "no-first-touches",
             "First touches were not recorded, so who placed each page is unknown.");
    else if (coverage->first_touches == NP__COVERAGE__QUALITY__APPROXIMATE)
        NOTE(merger, "approximate-first-touches",
             "First touches are approximate: they come from page faults, which count first reads "
             "too and miss pages that a system call fills.");
    if (coverage->affinity == NP__COVERAGE__QUALITY__NONE && !model->prediction)
        NOTE(merger, "no-affinity",
             "Thread affinity was not recorded, so nothing counts as unpinned.");
    if (!model->tells_cached)
        NOTE(merger, "no-cache-sizes",
             "The profile does not say how large the machine's caches are, so the time spent on "
             "cached data counts as memory cost.");
    if (model->topology->n_nodes == 0)
        NOTE(merger, "no-topology", "The machine's topology is unknown, so no page is placed.");
}

static double share_of_kind(const Model *model, SiteKind kind)
{
    double samples = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.at[i].kind == kind)
            samples += model->sites.at[i].counters.value[COUNTER_SAMPLES];
    }
    return samples / model->total.value[COUNTER_SAMPLES];
}

/* Where cached data lives does not matter, so only the memory cost counts. */
static void note_unplaced(Merger *merger)
{
    const Model *model = merger->model;
    double cost = MAX(model->total.value[COUNTER_COST], 1);
    double of_arrays = merger->unknown_element_cost / cost;
    double of_pages = model->total.value[COUNTER_UNPLACED_MEMORY_COST] / cost - of_arrays;
    if (of_arrays + of_pages < NOTABLE_SHARE)
        return;
    const char *reason = "is on pages whose node is unknown";
    if (of_arrays > of_pages)
        reason = "is at instructions whose registers tell the array but not the element, in arrays "
                 "that are not known to lie on one node";
    else if (model->prediction)
        reason = "is on pages whose first touch is unknown";
    NOTE(merger, "unplaced",
         "%.0f%% of the cost is unplaced, and most of that %s. It counts as neither local nor "
         "remote, so the remote share may be higher.",
         100 * (of_arrays + of_pages), reason);
}

static void note_gaps(Merger *merger)
{
    const Model *model = merger->model;
    const double *total = model->total.value;
    double samples = total[COUNTER_SAMPLES];
    if (samples < ENOUGH_SAMPLES) {
        const char *remedy = model->filter ? "Widen the filters, or record for longer."
                                           : "Record for longer, or at a higher rate (-F).";
        if (model->taken >= MANY_SAMPLES)
            remedy = "The others fell on no access: the program was computing, or ran on an "
                     "emulated processor.";
        NOTE(merger, "too-few-samples",
             "Too few samples to conclude anything: %.0f have a data address. %s", samples, remedy);
        return;
    }
    note_unplaced(merger);
    double inferred = total[COUNTER_PLACE_INFERRED] / samples;
    if (inferred >= NOTABLE_SHARE && model->topology->n_nodes > 1)
        NOTE(merger, "place-inferred",
             "For %.0f%% of the samples the node is where the page was first touched or last "
             "seen. It may have moved since.",
             100 * inferred);
    double old = share_of_kind(model, SITE_BEFORE_ATTACH);
    if (old >= NOTABLE_SHARE)
        NOTE(merger, "before-attach",
             "%.0f%% of the samples are in memory older than the recording, which is named by "
             "mapping. For its lines, use numaprof record, or run the numaprofd service before "
             "the program starts.",
             100 * old);
    double in_agent = merger->agent_samples / model->taken;
    if (in_agent >= NOTABLE_SHARE)
        NOTE(merger, "in-agent",
             "%.0f%% of the samples fell in numaprof's agent, which names each block as it is "
             "allocated. They count for no row.",
             100 * in_agent);
    double unknown = share_of_kind(model, SITE_UNKNOWN);
    if (unknown >= NOTABLE_SHARE)
        NOTE(merger, "unnamed",
             "%.0f%% of the samples are in memory with no known allocation site.", 100 * unknown);
}

static const char *describe_layout(Merger *merger)
{
    Model *model = merger->model;
    uint32_t ranks = merger->options.ranks_per_node;
    size_t workers = merger->emulated_workers;
    if (ranks > 0)
        return model_format(model, "%u rank%s on each node with all their threads", ranks,
                            plural(ranks));
    return model_format(model,
                        "%zu working thread%s%s spread over the nodes in order of creation "
                        "and pinned",
                        workers, plural((double)workers),
                        model->profiles.count > 1 ? " of each profile" : "");
}

static void describe_prediction(Merger *merger)
{
    Model *model = merger->model;
    size_t nodes = model->topology->n_nodes;
    model->prediction = model_format(model,
                                     "Prediction for %zu node%s, not a measurement: %s, and each "
                                     "page where the thread that first touched it runs.",
                                     nodes, plural((double)nodes), describe_layout(merger));
    if (merger->options.ranks_per_node > 0)
        return;
    size_t cpu_nodes = 0;
    for (size_t i = 0; i < nodes; i++)
        cpu_nodes += model->topology->nodes[i]->kind == NP__NODE__KIND__DRAM;
    if (model->run->has_rank && cpu_nodes > 1)
        NOTE(merger, "ranks-spread",
             "This predicts one MPI rank for each whole machine. For the usual layout, with each "
             "rank bound to a node, add --ranks-per-node 1 or however many share a node.");
    else if (merger->emulated_workers < cpu_nodes)
        NOTE(merger, "few-threads",
             "The program ran fewer working threads than the machine has nodes. Record it with as "
             "many as it would have there, for example with OMP_NUM_THREADS.");
}

void merger_add_quality_notes(Merger *merger)
{
    if (merger->options.emulated)
        describe_prediction(merger);
    note_loss(merger);
    note_unsampled_time(merger);
    note_gaps(merger);
    note_coverage(merger);
}
