#include "cli/placing/tune/candidates.h"

#include <math.h>

#include "base/format.h"
#include "cli/placing/host_nodes.h"

/* Less than this is no reason to change a job script, however sure it is. */
#define LEAST_CHANGE 1.01

#define PAGE_SIZES (PLAN_BIT(PLAN_HUGE_PAGES) | PLAN_BIT(PLAN_SMALL_PAGES))
#define EVERYTHING (PLAN_BIT(PLAN_ACTION_COUNT) - 1)
#define PLACEMENT (EVERYTHING & ~PAGE_SIZES & ~PLAN_BIT(PLAN_KEEP_FREED))

static void candidate_free(void *pointer)
{
    Candidate *candidate = pointer;
    planned_run_free(candidate->run);
    plan_free(candidate->plan);
    g_array_unref(candidate->seconds);
    g_free(candidate->name);
    g_free(candidate->failure);
    g_free(candidate);
}

/* The entries of `whole` that have one of `kept`, after `added` for the whole process. */
static PlacementPlan *variant_of(const PlacementPlan *whole, unsigned kept, unsigned added)
{
    PlacementPlan *plan = plan_new();
    for (guint i = 0; whole && i < whole->entries->len; i++) {
        const PlanEntry *entry = plan_entry(whole, i);
        if (!(kept & PLAN_BIT(entry->action)))
            continue;
        plan_add(plan, entry);
        for (guint j = 0; entry->site.kind != TARGET_PROCESS && j < whole->binaries->len; j++)
            plan_add_binary(plan, whole->binaries->pdata[j]);
    }
    for (PlanAction action = 0; action < PLAN_ACTION_COUNT; action++)
        if (added & PLAN_BIT(action) && plan->entries->len < PLAN_MAX_ENTRIES)
            plan_add(plan, &(PlanEntry){action});
    return plan;
}

/* Variants of one plan differ in their actions, or in whom those are for. So they do in name. */
static char *name_of(const PlacementPlan *plan)
{
    unsigned for_process = 0, for_sites = 0;
    for (guint i = 0; i < plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(plan, i);
        *(entry->site.kind == TARGET_PROCESS ? &for_process : &for_sites) |=
            PLAN_BIT(entry->action);
    }
    GString *name = g_string_new(NULL);
    for (PlanAction action = 0; action < PLAN_ACTION_COUNT; action++)
        if ((for_process | for_sites) & PLAN_BIT(action))
            phrase_add(name, "+", "%s%s", plan_action_name(action),
                       PAGE_SIZES & ~for_process & PLAN_BIT(action) ? "-by-site" : "");
    return g_string_free(name, FALSE);
}

/* Takes the plan. Returns the candidate that has its entries, new or not. */
static Candidate *add_candidate(GPtrArray *candidates, PlacementPlan *plan, const char *given_name)
{
    Candidate *candidate = g_new0(Candidate, 1);
    candidate->name = given_name ? g_strdup(given_name) : name_of(plan);
    candidate->plan = plan;
    candidate->seconds = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *earlier = candidates->pdata[i];
        if (plan->entries->len == 0 || g_str_equal(earlier->name, candidate->name)) {
            candidate_free(candidate);
            return earlier;
        }
    }
    g_ptr_array_add(candidates, candidate);
    return candidate;
}

/* The plan makes the system call that numactl would, and needs no numactl. */
static void add_rival(GPtrArray *candidates)
{
    PlanEntry entry = {PLAN_INTERLEAVE, .parts = host_memory_nodes()};
    if (entry.parts.count < 2)
        return;
    PlacementPlan *plan = plan_new();
    plan_add(plan, &entry);
    add_candidate(candidates, plan, "numactl --interleave=all");
}

GPtrArray *candidates_new(const PlacementPlan *plan)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(candidate_free);
    add_candidate(candidates, plan_new(), "baseline");
    Candidate *whole = add_candidate(candidates, variant_of(plan, EVERYTHING, 0), NULL);
    whole->is_whole_plan = whole->plan->entries->len > 0;
    const unsigned parts[] = {PLACEMENT, PLAN_BIT(PLAN_PIN_THREADS), PAGE_SIZES};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add_candidate(candidates, variant_of(plan, parts[i], 0), NULL);

    unsigned keep = PLAN_BIT(PLAN_KEEP_FREED);
    unsigned huge = host_has_huge_pages() ? PLAN_BIT(PLAN_HUGE_PAGES) : 0;
    add_candidate(candidates, variant_of(NULL, 0, keep), NULL);
    add_candidate(candidates, variant_of(NULL, 0, huge), NULL);
    add_candidate(candidates, variant_of(plan, EVERYTHING & ~huge, keep | huge), NULL);
    add_rival(candidates);
    return candidates;
}

static TunedVerdict verdict_of(Speedup speedup)
{
    if (speedup.low > LEAST_CHANGE)
        return TUNED_FASTER;
    return speedup.high < 1 / LEAST_CHANGE ? TUNED_SLOWER : TUNED_NO_CHANGE;
}

const Candidate *candidates_judge(GPtrArray *candidates)
{
    g_autofree const double **seconds = g_new(const double *, candidates->len);
    g_autofree Speedup *speedups = g_new(Speedup, candidates->len);
    size_t sound = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = candidates->pdata[i];
        if (!candidate->failure)
            seconds[sound++] = (const double *)candidate->seconds->data;
    }
    speedups_estimate(seconds, sound, ((Candidate *)candidates->pdata[0])->seconds->len, speedups);

    const Candidate *best = NULL;
    sound = 0;
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        candidate->speedup = candidate->failure ? (Speedup){NAN, NAN, NAN} : speedups[sound++];
        candidate->verdict = candidate->failure ? TUNED_FAILED : verdict_of(candidate->speedup);
        if (candidate->verdict == TUNED_FASTER &&
            (!best || candidate->speedup.value > best->speedup.value))
            best = candidate;
    }
    return best;
}

size_t candidate_runs(const Candidate *candidate)
{
    size_t runs = 0;
    for (guint i = 0; i < candidate->seconds->len; i++)
        runs += !isnan(g_array_index(candidate->seconds, double, i));
    return runs;
}

double candidate_seconds(const Candidate *candidate)
{
    double sum = 0;
    for (guint i = 0; i < candidate->seconds->len; i++) {
        double seconds = g_array_index(candidate->seconds, double, i);
        sum += isnan(seconds) ? 0 : log(seconds);
    }
    return candidate_runs(candidate) ? exp(sum / (double)candidate_runs(candidate)) : NAN;
}

const char *tuned_verdict_name(TunedVerdict verdict)
{
    static const char *const names[] = {"no-change", "faster", "slower", "failed"};
    return names[verdict];
}
