/* Memory goes back to the kernel and is faulted in again, over and over. */
#include <math.h>

#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

#define LEAST_TIME_SHARE 0.05
#define LEAST_SITE_BYTES (1024 * 1024)
#define LEAST_REFAULTED_BYTES (64 * 1024 * 1024)

/* For a profile without the kernel's time: about 1 us for a small page, which is on the low side.
 */
#define ESTIMATED_NS_PER_BYTE 0.25

typedef enum {
    CAUSE_NONE,
    CAUSE_FREED,    /* the allocator gives freed blocks back */
    CAUSE_UNMAPPED, /* the program maps and unmaps them itself */
    CAUSE_UNKNOWN,  /* the block stays allocated */
    CAUSE_COUNT
} Cause;

/* What all page faults of the run cost. */
typedef struct {
    double ns_per_byte;
    double cpu_ns; /* with the faults */
    double cost_per_ns;
    bool is_measured;
} FaultPrice;

static const char *blind_spot(const Model *model)
{
    return model->coverage.first_touches == NP__COVERAGE__QUALITY__NONE
               ? "the profile has no first touches"
               : NULL;
}

static FaultPrice fault_price(const Model *model)
{
    const TimeShares *time = &model->time;
    double touched = model->total.value[COUNTER_FIRST_TOUCH_BYTES];
    FaultPrice price = {ESTIMATED_NS_PER_BYTE, time->cpu_ns, 1,
                        !isnan(time->share[TIME_PAGE_FAULTS])};
    if (price.cpu_ns == 0 && model->sampling->frequency_hz > 0)
        price.cpu_ns = model->taken * 1e9 / model->sampling->frequency_hz;
    if (model->cost_unit != COST_NS) {
        double share = time->share[TIME_MEMORY] > 0 ? time->share[TIME_MEMORY] : 1;
        price.cost_per_ns = model->total.value[COUNTER_MEMORY_COST] / MAX(share * price.cpu_ns, 1);
    }
    if (price.is_measured)
        price.ns_per_byte = time->share[TIME_PAGE_FAULTS] * time->cpu_ns / MAX(touched, 1);
    else
        price.cpu_ns += touched * price.ns_per_byte;
    return price;
}

/* What each process touched beyond all that it could hold at once. */
static double refaulted_bytes(const Model *model, const ModelSite *site)
{
    double held = site->peak_bytes > 0 ? site->peak_bytes : run_peak_bytes(model);
    if (site->counters.value[COUNTER_FIRST_TOUCH_BYTES] < 2 * held)
        return 0;
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < site->touchers.count; i++)
        g_hash_table_add(processes, GUINT_TO_POINTER(site->touchers.at[i].thread->pid));
    /* The peak of several profiles is a sum already. */
    double copies = MAX((double)g_hash_table_size(processes) / (double)model->profiles.count, 1);
    return MAX(site->counters.value[COUNTER_FIRST_TOUCH_BYTES] - held * copies, 0);
}

static Cause cause_of_site(const Model *model, const ModelSite *site)
{
    if (refaulted_bytes(model, site) < LEAST_SITE_BYTES)
        return CAUSE_NONE;
    if (site->is_pool)
        return CAUSE_FREED;
    if (site->bytes < site->counters.value[COUNTER_FIRST_TOUCH_BYTES] / 2)
        return CAUSE_UNKNOWN;
    return site->kind == SITE_HEAP ? CAUSE_FREED : CAUSE_UNMAPPED;
}

/* The setting that has the run's allocator keep freed memory, unless the run had it. */
static const char *setting_to_keep(const Model *model)
{
    static const struct {
        const char *library; /* NULL for glibc */
        const char *variable;
        const char *setting;
    } allocators[] = {
        {NULL, "MALLOC_MMAP_MAX_",
         "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=68719476736 MALLOC_TOP_PAD_=67108864"},
        {"libjemalloc", "MALLOC_CONF",
         "MALLOC_CONF=dirty_decay_ms:-1,muzzy_decay_ms:-1,oversize_threshold:0"},
    };
    const char *library = run_other_allocator(model);
    for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
        const char *known = allocators[i].library;
        if (known && library ? !g_str_has_prefix(library, known) : known != library)
            continue;
        /* Of glibc's two settings, either alone leaves a way for memory to go back. */
        bool was_set = run_environment(model, allocators[i].variable) &&
                       (library || run_environment(model, "MALLOC_TRIM_THRESHOLD_"));
        return was_set ? NULL : allocators[i].setting;
    }
    return NULL;
}

static void advise(Finding *finding, const Model *model, Cause cause)
{
    if (cause == CAUSE_UNKNOWN) {
        finding_evidence(finding,
                         "The blocks stay allocated meanwhile, and the cause is not known.");
        finding_fix(finding,
                    "Look for madvise with MADV_DONTNEED or MADV_FREE on this memory, in the "
                    "program or its runtime, and for forks, after which each write copies "
                    "its page. strace -f -c counts both.");
        return;
    }
    const char *setting = cause == CAUSE_FREED ? setting_to_keep(model) : NULL;
    if (setting) {
        finding_add_run_action(finding, ACTION_KEEP_FREED, NULL);
        finding_fix(finding, "Have the allocator keep freed memory. The process then stays at its "
                             "peak size, or somewhat above:");
        finding_fix_code(finding, "%s COMMAND", setting);
    }
    finding_add_action(finding, ACTION_REUSE_BLOCK, NULL);
    finding_fix(finding,
                "%s the blocks once, outside the loop that repeats, and keep them. Clear any "
                "that must start as zeros.",
                cause == CAUSE_UNMAPPED ? "Map"
                : setting               ? "Or allocate"
                                        : "Allocate");
}

static void report(Inquiry *inquiry, const Cause *causes, Cause cause, const FaultPrice *price)
{
    const Model *model = inquiry->model;
    double refaulted = 0;
    for (size_t i = 0; i < model->sites.count; i++)
        refaulted += causes[i] == cause ? refaulted_bytes(model, &model->sites.at[i]) : 0;
    double ns = refaulted * price->ns_per_byte;
    if (refaulted < LEAST_REFAULTED_BYTES || ns < price->cpu_ns * LEAST_TIME_SHARE)
        return;

    Finding *finding =
        finding_add(inquiry, ns * price->cost_per_ns, "%s",
                    cause == CAUSE_UNKNOWN ? "Pages are faulted in again and again"
                                           : "Freed memory is faulted in again and again");
    finding->stake = STAKE_PAGE_FAULTS;
    finding->cost_share = ns / price->cpu_ns;
    double allocations = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        if (causes[i] != cause)
            continue;
        finding_add_site(finding, site, finding->cost * refaulted_bytes(model, site) / refaulted,
                         NULL);
        allocations += site->allocations;
        if (site->touchers.count > 0)
            finding_add_line(finding, "first-touched", site->touchers.at[0].location->line);
    }
    g_autofree char *subject = finding_subject(finding);
    finding_evidence(finding,
                     "The kernel supplied %s of pages anew for %s, in %s allocation%s, though the "
                     "whole run was never seen to hold more than %s.",
                     format_bytes(refaulted).text, subject, format_count(allocations).text,
                     plural(allocations), format_bytes(run_peak_bytes(model)).text);
    finding_evidence(
        finding,
        price->is_measured ? "That is about %s of the time in page faults."
                           : "At a microsecond a page that would take %s; the profile "
                             "does not have the kernel's time.",
        price->is_measured
            ? format_percent(refaulted / model->total.value[COUNTER_FIRST_TOUCH_BYTES]).text
            : format_duration(ns).text);
    advise(finding, model, cause);
}

static void examine_run(Inquiry *inquiry)
{
    const Model *model = inquiry->model;
    FaultPrice price = fault_price(model);
    g_autofree Cause *causes = g_new0(Cause, model->sites.count);
    for (size_t i = 0; i < model->sites.count; i++)
        causes[i] = cause_of_site(model, &model->sites.at[i]);
    for (Cause cause = CAUSE_FREED; cause < CAUSE_COUNT; cause++)
        report(inquiry, causes, cause, &price);
}

const Rule rule_refaulting = {
    .name = "refaulting",
    .needs_no_nodes = true,
    .blind_spot = blind_spot,
    .examine_run = examine_run,
};
