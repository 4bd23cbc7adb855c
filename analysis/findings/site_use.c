#include "analysis/findings/site_use.h"

/* The sites past these are too cheap to matter, even in sum. */
#define MOST_SITES 512
#define CORE_CACHE_BYTES (256 * 1024)
#define SERIAL_SHARE 0.8
#define SHORT_LIVED_TURNOVERS 10
#define SMALL_BLOCK_BYTES (16 * 1024)

/* Sums amounts by thread. */
static void add_to_thread(GHashTable *sums, const ModelThread *thread, double amount)
{
    if (!g_hash_table_contains(sums, thread))
        g_hash_table_insert(sums, (void *)thread, g_new0(double, 1));
    *(double *)g_hash_table_lookup(sums, thread) += amount;
}

/* Small and reused blocks lie on pages whose first touch counts for another site. */
static double touched_amount(const SiteUse *use, const SiteToucher *toucher)
{
    return use->has_inherited_pages ? toucher->inherited_samples : toucher->bytes;
}

/* Each MPI rank has a first thread of its own, so each profile's top thread counts. */
static void find_main_toucher(const Model *model, SiteUse *use)
{
    const ModelSite *site = use->site;
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree double *most_by_profile = g_new0(double, model->profiles.count);
    double total = 0;
    double most = 0;
    for (size_t i = 0; i < site->touchers.count; i++) {
        const ModelThread *thread = site->touchers.at[i].thread;
        double amount = touched_amount(use, &site->touchers.at[i]);
        add_to_thread(sums, thread, amount);
        total += amount;
        double sum = *(double *)g_hash_table_lookup(sums, thread);
        most_by_profile[thread->profile] = MAX(most_by_profile[thread->profile], sum);
        use->main_toucher = sum > most ? thread : use->main_toucher;
        most = MAX(most, sum);
    }
    for (size_t i = 0; total > 0 && i < model->profiles.count; i++)
        use->main_toucher_share += most_by_profile[i] / total;
}

static bool costs_more(const SiteUse *use, const SiteToucher *one, const SiteToucher *other)
{
    return one->remote_cost != other->remote_cost
               ? one->remote_cost > other->remote_cost
               : touched_amount(use, one) > touched_amount(use, other);
}

static void find_toucher(const Model *model, SiteUse *use)
{
    const ModelSite *site = use->site;
    if (site->counters.value[COUNTER_HISTORY_UNKNOWN] > use->weight.samples / 2)
        return;
    double inherited = 0;
    for (size_t i = 0; i < site->touchers.count; i++)
        inherited += site->touchers.at[i].inherited_samples;
    use->has_inherited_pages = inherited > use->weight.samples / 2;
    find_main_toucher(model, use);
    for (size_t i = 0; use->main_toucher && i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        if (!use->toucher || costs_more(use, toucher, use->toucher))
            use->toucher = toucher;
    }
}

static Sharing judge_own_sharing(const ModelSite *site)
{
    g_autoptr(SharingEvidence) evidence = sharing_evidence_new();
    sharing_evidence_add(evidence, site);
    return sharing_judge(evidence);
}

static const char *function_of(const SiteUse *use)
{
    return use->site->frame.function ? use->site->frame.function : use->site->key;
}

/* Sites with small blocks have no parts, so they tell nothing about the others. */
static void borrow_sharing(SiteUse *uses, size_t count)
{
    g_autoptr(GHashTable) by_function =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)sharing_evidence_free);
    g_autoptr(SharingEvidence) all = sharing_evidence_new();
    for (size_t i = 0; i < count; i++) {
        if (site_has_small_blocks(uses[i].site))
            continue;
        const char *function = function_of(&uses[i]);
        if (!g_hash_table_contains(by_function, function))
            g_hash_table_insert(by_function, (void *)function, sharing_evidence_new());
        sharing_evidence_add(g_hash_table_lookup(by_function, function), uses[i].site);
        sharing_evidence_add(all, uses[i].site);
    }
    Sharing in_program = sharing_judge(all);
    for (size_t i = 0; i < count; i++) {
        SiteUse *use = &uses[i];
        if (use->sharing.kind != SHARING_UNKNOWN || site_has_small_blocks(use->site))
            continue;
        Sharing borrowed = sharing_judge(g_hash_table_lookup(by_function, function_of(use)));
        if (borrowed.kind == SHARING_UNKNOWN)
            borrowed = in_program;
        /* With this many samples, its own parts have been seen to mix. */
        bool contradicts =
            use->weight.samples >= 2 * ENOUGH_SAMPLES && borrowed.kind != SHARING_EVERYWHERE;
        if (borrowed.kind == SHARING_ONE_NODE)
            contradicts |= use->users.count > 1 || use->users.top != borrowed.main_node;
        if (!contradicts)
            use->sharing = borrowed;
    }
}

SiteUse *site_uses_measure(const Model *model, size_t *count)
{
    SiteUse *uses = g_new(SiteUse, MIN(model->sites.count, MOST_SITES));
    *count = 0;
    for (size_t i = 0; i < model->sites.count && *count < MOST_SITES; i++) {
        const ModelSite *site = &model->sites.at[i];
        double bytes = site->peak_bytes > 0 ? site->peak_bytes : site->bytes;
        if (site->kind == SITE_UNKNOWN || site->counters.value[COUNTER_MEMORY_COST] <= 0)
            continue;
        SiteUse *use = &uses[(*count)++];
        *use = (SiteUse){
            .site = site,
            .weight = counters_weight(&site->counters),
            .remote = counters_remote_memory_share(&site->counters),
            .memory_cost = !model->tells_cached && bytes > 0 && bytes < CORE_CACHE_BYTES
                               ? 0
                               : site->counters.value[COUNTER_MEMORY_COST],
            .bytes = bytes,
            .sharing = judge_own_sharing(site),
        };
        shares_from_matrix(&use->users, &use->homes, &site->matrix);
        find_toucher(model, use);
    }
    borrow_sharing(uses, *count);
    return uses;
}

bool site_was_touched_serially(const SiteUse *use)
{
    return use->main_toucher_share >= SERIAL_SHARE;
}

bool site_is_short_lived(const ModelSite *site)
{
    return site->peak_bytes > 0 && !site->has_small_blocks &&
           site->bytes > SHORT_LIVED_TURNOVERS * site->peak_bytes;
}

bool site_has_small_blocks(const ModelSite *site)
{
    return site->kind == SITE_HEAP &&
           (site->allocations > 0 ? site->bytes < site->allocations * SMALL_BLOCK_BYTES
                                  : site->has_small_blocks);
}

SiteGroup *site_group_new(GPtrArray *uses)
{
    SiteGroup *group = g_new0(SiteGroup, 1);
    group->uses = uses;
    g_autofree Counters *counters = g_new0(Counters, 1);
    for (size_t i = 0; i < uses->len; i++) {
        const SiteUse *use = uses->pdata[i];
        counters_add(counters, &use->site->counters);
        shares_add_matrix(&group->users, &group->homes, &use->site->matrix);
        group->bytes += use->bytes;
    }
    group->weight = counters_weight(counters);
    group->remote = counters_remote_memory_share(counters);
    shares_normalise(&group->users);
    shares_normalise(&group->homes);
    return group;
}

void site_group_free(SiteGroup *group)
{
    if (group)
        g_ptr_array_unref(group->uses);
    g_free(group);
}

GPtrArray *site_group_threads(const SiteGroup *group)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double most = 0;
    for (size_t i = 0; i < group->uses->len; i++) {
        const ModelSite *site = site_group_at(group, i)->site;
        for (size_t t = 0; t < site->threads.count; t++) {
            const SiteThread *user = &site->threads.at[t];
            add_to_thread(sums, user->thread, user->weight.memory_cost);
            most = MAX(most, *(double *)g_hash_table_lookup(sums, user->thread));
        }
    }
    GPtrArray *threads = g_ptr_array_new();
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, sums);
    for (void *thread, *cost; g_hash_table_iter_next(&entries, &thread, &cost);) {
        if (*(double *)cost >= most / 20)
            g_ptr_array_add(threads, thread);
    }
    return threads;
}
