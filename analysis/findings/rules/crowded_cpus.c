/* Busy threads wait for the few CPUs that their affinity allows, while other CPUs are idle. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"
#include "base/id_list.h"

#define LEAST_TIME_SHARE 0.1
#define LEAST_WAITING_PER_RUNNING 0.25

/* The busy threads of one host that waited for a CPU under one affinity. */
typedef struct {
    const ModelThread *first;
    const AffinityChange *affinity; /* of the first */
    const ModelThread *last;
    size_t threads;
    double running_ns;
    double waiting_ns;
    /* What follows from those. */
    unsigned cpus;
    unsigned idle_cpus;
    double saved_ns; /* of the run time, if the threads had the idle CPUs too */
} Crowd;

static const ModelProfile *profile_of(const Model *model, const ModelThread *thread)
{
    return &model->profiles.at[thread->profile];
}

static void join_crowd(GHashTable *crowds, const Model *model, const ModelThread *thread,
                       const AffinityChange *affinity)
{
    g_autofree char *key =
        g_strconcat(affinity->cpus, " ", profile_of(model, thread)->run->host, NULL);
    Crowd *crowd = g_hash_table_lookup(crowds, key);
    if (!crowd) {
        crowd = g_memdup2(&(Crowd){thread, affinity}, sizeof *crowd);
        g_hash_table_insert(crowds, g_steal_pointer(&key), crowd);
    }
    crowd->threads += crowd->last != thread;
    crowd->last = thread;
    crowd->running_ns += affinity->running_ns;
    crowd->waiting_ns += affinity->waiting_ns;
}

/* The CPUs that the cpuset allows and that were idle for much of the crowd's time. With
 * `with_own`, those that it has as well. */
static GArray *spare_cpus(const Model *model, const Crowd *crowd, bool with_own)
{
    const ModelProfile *profile = profile_of(model, crowd->first);
    IdSet own, allowed;
    id_set_parse(crowd->affinity->cpus, &own);
    bool is_confined = id_set_parse(crowd->first->confinement.cpus, &allowed);
    GArray *cpus = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < model->topology->n_cpus; i++) {
        uint32_t cpu = model->topology->cpus[i]->id;
        bool is_spare = cpu < profile->idle_ns.count &&
                        (!is_confined || id_set_has(&allowed, cpu)) &&
                        profile->idle_ns.at[cpu] >= crowd->running_ns / crowd->cpus / 2;
        if (id_set_has(&own, cpu) ? with_own : is_spare)
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

static void measure(const Model *model, Crowd *crowd)
{
    IdSet own;
    id_set_parse(crowd->affinity->cpus, &own);
    crowd->cpus = id_set_count(&own);
    if (crowd->cpus == 0 || crowd->threads <= crowd->cpus ||
        crowd->waiting_ns < crowd->running_ns * LEAST_WAITING_PER_RUNNING)
        return;
    g_autoptr(GArray) idle = spare_cpus(model, crowd, false);
    crowd->idle_cpus = idle->len;
    double usable = (double)MIN(crowd->threads, crowd->cpus + crowd->idle_cpus);
    crowd->saved_ns = MIN(crowd->running_ns / crowd->cpus - crowd->running_ns / usable,
                          (double)model->duration_ns);
}

static bool runs_openmp_code(const Model *model)
{
    double in_regions = 0;
    for (size_t i = 0; i < model->locations.count; i++) {
        const ModelLocation *location = &model->locations.at[i];
        if (code_is_openmp_region(location))
            in_regions += location->unaddressed + location->counters->value[COUNTER_SAMPLES];
    }
    return in_regions > 0;
}

static void advise_launch(Finding *finding, const Model *model, const Crowd *crowd,
                          const char *cpus)
{
    finding_evidence(finding, "The program was started with that affinity.");
    if (model->run->has_rank) {
        finding_fix(finding,
                    "Give each rank a CPU for each of its threads: with Open MPI add --map-by "
                    "slot:PE=%zu to mpirun, and with Slurm add --cpus-per-task=%zu to srun.",
                    crowd->threads, crowd->threads);
        return;
    }
    finding_fix(finding, "Start it on more CPUs, if they are yours to use, and with as many "
                         "threads as now. If the command has taskset or numactl's CPU option in "
                         "it, this replaces them:");
    finding_fix_code(finding, "taskset -c %s COMMAND", cpus);
}

static void advise_openmp(Finding *finding, const Model *model)
{
    const char *unset = "env -u GOMP_CPU_AFFINITY -u KMP_AFFINITY";
    finding_evidence(finding, "OpenMP is asked to bind threads.");
    if (runs_openmp_code(model)) {
        finding_fix(finding, "Have it spread them over all cores:");
        finding_fix_code(finding, "%s OMP_PLACES=cores OMP_PROC_BIND=spread COMMAND", unset);
        return;
    }
    finding_evidence(finding, "It binds the first thread as it loads, and all threads and "
                              "processes that are not its own inherit that.");
    finding_fix(finding, "Turn that off:");
    finding_fix_code(finding, "%s -u OMP_PLACES OMP_PROC_BIND=false COMMAND", unset);
}

static bool spreads_openmp_threads(const Model *model)
{
    return g_strcmp0(run_environment(model, "OMP_PLACES"), "cores") == 0 &&
           g_strcmp0(run_environment(model, "OMP_PROC_BIND"), "spread") == 0 &&
           runs_openmp_code(model);
}

static void advise_program(Finding *finding, const Crowd *crowd)
{
    bool is_inherited = g_str_equal(crowd->last->affinities.at[0].cause, "inherited") &&
                        g_str_equal(crowd->last->affinities.at[0].cpus, crowd->affinity->cpus);
    finding_evidence(finding, is_inherited ? "They inherited that affinity from the thread that "
                                             "started them."
                                           : "That affinity was set while the program ran.");
    finding_fix(finding,
                "Give each thread a CPU of its own where the program or a library calls "
                "sched_setaffinity; --pinning shows each change. Or, in C or C++, free each thread "
                "with this line at the start of its work. It needs _GNU_SOURCE, sched.h and "
                "string.h:");
    finding_fix_code(finding, "{ cpu_set_t all; memset(&all, 0xff, sizeof all); "
                              "sched_setaffinity(0, sizeof all, &all); }");
}

static void advise(Finding *finding, const Model *model, const Crowd *crowd)
{
    g_autoptr(GArray) wider = spare_cpus(model, crowd, true);
    g_autofree char *cpus = id_list_format((const uint32_t *)wider->data, wider->len);
    bool is_attached = model->run->mode == NP__RUN__MODE__ATTACH;
    finding_add_run_action(finding, ACTION_WIDEN_AFFINITY, NULL);
    if (!is_attached && affinity_is_from_launch(model, crowd->affinity))
        advise_launch(finding, model, crowd, cpus);
    else if (run_asks_openmp_to_bind(model) && !spreads_openmp_threads(model))
        advise_openmp(finding, model);
    else if (!is_attached)
        advise_program(finding, crowd);
    if (is_attached) {
        finding_fix(finding,
                    "For the process that is running now, if those CPUs are yours to use:");
        finding_fix_code(finding, "taskset -a -p -c %s %u", cpus, crowd->first->pid);
    }
}

static void report(Inquiry *inquiry, const Crowd *worst, size_t count, double waiting_ns)
{
    const Model *model = inquiry->model;
    double share = worst->saved_ns / (double)model->duration_ns;
    Finding *finding = finding_add(inquiry, share * inquiry->total_cost,
                                   "Busy threads are crowded on a few CPUs while others idle");
    finding->stake = STAKE_CPU_WAITS;
    finding->cost_share = share;
    finding_evidence(finding,
                     "%zu busy threads may run on CPU%s %s only. They ran for %s and waited %s for "
                     "a CPU, while %u other CPU%s stood idle.",
                     worst->threads, plural(worst->cpus), worst->affinity->cpus,
                     format_duration(worst->running_ns).text,
                     format_duration(worst->waiting_ns).text, worst->idle_cpus,
                     plural(worst->idle_cpus));
    if (count > 1)
        finding_evidence(finding, "Other groups that are crowded: %zu. They waited %s.", count - 1,
                         format_duration(waiting_ns - worst->waiting_ns).text);
    advise(finding, model, worst);
}

static void examine_run(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    g_autoptr(GHashTable) crowds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) busy = run_busy_threads(model);
    for (size_t i = 0; i < busy->len; i++) {
        const ModelThread *thread = busy->pdata[i];
        for (size_t k = 0; k < thread->affinities.count; k++) {
            if (thread->affinities.at[k].waiting_ns > 0)
                join_crowd(crowds, model, thread, &thread->affinities.at[k]);
        }
    }
    const Crowd *worst = NULL;
    size_t count = 0;
    double waiting_ns = 0;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, crowds);
    for (Crowd *crowd; g_hash_table_iter_next(&entries, NULL, (void **)&crowd);) {
        measure(model, crowd);
        if (crowd->saved_ns <= (double)model->duration_ns * LEAST_TIME_SHARE)
            continue;
        count++;
        waiting_ns += crowd->waiting_ns;
        worst = worst && worst->saved_ns >= crowd->saved_ns ? worst : crowd;
    }
    if (worst)
        report(inquiry, worst, count, waiting_ns);
}

const Rule rule_crowded_cpus = {
    .name = "crowded-cpus",
    .needs_no_nodes = true,
    .examine_run = examine_run,
};
