#include "cli/placing/apply/observation.h"

#include "collector/agent/placing/layout.h"

#define MOST_ACCESSES (4 << 20)

static void keep_access(void *accesses, const Access *access)
{
    if (!access_has_address(access) || access->page_node > PLAN_MAX_NODE ||
        access->cpu_node > PLAN_MAX_NODE || ((GArray *)accesses)->len == MOST_ACCESSES)
        return;
    SeenAccess seen = {
        .address = access->data.address,
        .block_start = access->data.address - access->data.block_offset,
        .block_bytes = access->data.block_bytes,
        .owner = access->owner,
        .thread = access->thread,
        .cpu_node = access->cpu_node,
        .page_node = access->page_node,
        .page_shift = access->data.page_shift,
        .is_remote = access->weight.remote_samples > 0,
        .is_unpinned = access->flags & ACCESS_UNPINNED_THREAD,
    };
    g_array_append_val((GArray *)accesses, seen);
}

static void keep_accesses(void *kept, const Access *const *accesses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        keep_access(kept, accesses[i]);
}

Observation *observation_new(void)
{
    Observation *observation = g_new0(Observation, 1);
    observation->accesses = g_array_new(FALSE, FALSE, sizeof(SeenAccess));
    /* The timeline translates the owners of accesses to sites. */
    observation->analysis = analysis_new(&(AnalysisOptions){
        .details = DETAIL_TIMELINE | DETAIL_HUGE_PAGES,
        .observer = {.on_samples = keep_accesses, .context = observation->accesses}});
    return observation;
}

static int by_address(const void *left, const void *right)
{
    const SeenAccess *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

void observation_finish(Observation *observation, uint32_t pid)
{
    const Model *model = observation->model = analysis_model(observation->analysis);
    SeenAccess *all = (SeenAccess *)observation->accesses->data;
    guint kept = 0;
    for (guint i = 0; i < observation->accesses->len; i++)
        if (model->threads.at[all[i].thread].pid == pid)
            all[kept++] = all[i];
    g_array_set_size(observation->accesses, kept);
    g_array_sort(observation->accesses, by_address);
}

static size_t count_below(const GArray *accesses, uint64_t address)
{
    size_t low = 0, high = accesses->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (g_array_index(accesses, SeenAccess, middle).address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const SeenAccess *observation_within(const Observation *observation, uint64_t start, uint64_t end,
                                     size_t *count)
{
    size_t first = count_below(observation->accesses, start);
    *count = count_below(observation->accesses, end) - first;
    return *count ? &g_array_index(observation->accesses, SeenAccess, first) : NULL;
}

const ModelSite *observation_site(const Observation *observation, const SeenAccess *access)
{
    return observation->model->profiles.at[0].owner_sites.at[access->owner];
}

void observation_free(Observation *observation)
{
    if (!observation)
        return;
    model_free(observation->model);
    analysis_free(observation->analysis);
    g_array_unref(observation->accesses);
    g_free(observation);
}
