#include "analysis/findings/sharing.h"

#include <math.h>

#define LEAST_REVISITS 20
/* A few revisits of shared pages may all be by one thread, by chance. */
#define SURE_DEVIATIONS 3.5
/* Shared pages are better off on a node with this share of their use than interleaved. */
#define MAIN_USER_SHARE 0.8

/* A simpler split is as good as the best one if it leaves this little more of the use remote. */
#define SPLIT_TOLERANCE 0.06
/* With fewer samples for each piece, a split would follow their noise. */
#define LEAST_PIECE_SAMPLES 15

/* Threads count for their usual node, so that one that wanders does not look like many users. */
typedef struct {
    uint16_t node;
    double samples;
    double parts[SITE_PARTS];
} NodeUse;

struct SharingEvidence {
    GArray *nodes;       /* of NodeUse */
    GHashTable *threads; /* ModelThread -> its samples, as an integer */
    double part_samples; /* in parts that have two samples or more */
    double mixed_samples;
    Revisits revisits;
};

SharingEvidence *sharing_evidence_new(void)
{
    SharingEvidence *evidence = g_new0(SharingEvidence, 1);
    evidence->nodes = g_array_new(false, false, sizeof(NodeUse));
    evidence->threads = g_hash_table_new(NULL, NULL);
    return evidence;
}

void sharing_evidence_free(SharingEvidence *evidence)
{
    if (!evidence)
        return;
    g_array_unref(evidence->nodes);
    g_hash_table_unref(evidence->threads);
    g_free(evidence);
}

static NodeUse *find_node(const GArray *nodes, uint16_t node)
{
    for (size_t i = 0; i < nodes->len; i++) {
        if (g_array_index(nodes, NodeUse, i).node == node)
            return &g_array_index(nodes, NodeUse, i);
    }
    return NULL;
}

static void add_thread(GArray *nodes, const SiteThread *user)
{
    uint16_t node = user->thread->main_node;
    if (!find_node(nodes, node))
        g_array_append_vals(nodes, &(NodeUse){node}, 1);
    NodeUse *use = find_node(nodes, node);
    use->samples += user->weight.samples;
    for (size_t part = 0; part < SITE_PARTS; part++)
        use->parts[part] += site_thread_part(user, part);
}

/* Counting pairs of samples keeps the estimate unbiased when a part has few. */
static void add_mixing(SharingEvidence *evidence, const GArray *nodes)
{
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double samples = 0;
        double squares = 0;
        for (size_t i = 0; i < nodes->len; i++) {
            double own = g_array_index(nodes, NodeUse, i).parts[part];
            samples += own;
            squares += own * own;
        }
        if (samples > 1) {
            evidence->mixed_samples += (samples * samples - squares) / (samples - 1);
            evidence->part_samples += samples;
        }
    }
}

void sharing_evidence_add(SharingEvidence *evidence, const ModelSite *site)
{
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(NodeUse));
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (user->thread->main_node == NODE_UNKNOWN)
            continue;
        add_thread(own, user);
        add_thread(evidence->nodes, user);
        size_t samples = GPOINTER_TO_SIZE(g_hash_table_lookup(evidence->threads, user->thread));
        g_hash_table_insert(evidence->threads, (void *)user->thread,
                            GSIZE_TO_POINTER(samples + (size_t)user->weight.samples));
    }
    add_mixing(evidence, own);
    revisits_add(&evidence->revisits, &site->revisits);
}

/* A node's samples in one of `count` equal pieces of the block. */
static double samples_in_piece(const NodeUse *use, size_t piece, size_t count)
{
    double from = (double)(piece * SITE_PARTS) / (double)count;
    double to = (double)((piece + 1) * SITE_PARTS) / (double)count;
    double samples = 0;
    for (size_t part = (size_t)from; (double)part < to; part++)
        samples += use->parts[part] * (MIN(to, (double)part + 1) - MAX(from, (double)part));
    return samples;
}

/* Gives each piece to its main user, and returns the samples that would then be local. */
static double split_in(const GArray *nodes, size_t count, Sharing *sharing)
{
    double local = 0;
    sharing->piece_count = count;
    for (size_t piece = 0; piece < count; piece++) {
        double most = 0;
        sharing->pieces[piece] = piece > 0 ? sharing->pieces[piece - 1] : sharing->main_node;
        for (size_t i = 0; i < nodes->len; i++) {
            const NodeUse *use = &g_array_index(nodes, NodeUse, i);
            double samples = samples_in_piece(use, piece, count);
            if (samples > most) {
                most = samples;
                sharing->pieces[piece] = use->node;
            }
        }
        local += most;
    }
    return local;
}

static int by_appearance(const void *a, const void *b)
{
    uint32_t left = (*(const ModelThread *const *)a)->index;
    uint32_t right = (*(const ModelThread *const *)b)->index;
    return (left > right) - (left < right);
}

/* The samples that would be local if each busy thread's node got an equal piece, in their order. */
static double local_in_thread_order(const SharingEvidence *evidence, double samples)
{
    g_autoptr(GPtrArray) team = g_ptr_array_new();
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, evidence->threads);
    double least = samples / g_hash_table_size(evidence->threads) / 10;
    for (void *thread, *own; g_hash_table_iter_next(&threads, &thread, &own);) {
        if ((double)GPOINTER_TO_SIZE(own) >= least)
            g_ptr_array_add(team, thread);
    }
    g_ptr_array_sort(team, by_appearance);
    double local = 0;
    for (size_t i = 0; i < team->len; i++) {
        const ModelThread *thread = team->pdata[i];
        local += samples_in_piece(find_node(evidence->nodes, thread->main_node), i, team->len);
    }
    return local;
}

/* False where no split does as well as the mixing promises: the sites that were summed may each
 * have a split of their own. */
static bool find_split(const SharingEvidence *evidence, double samples, Sharing *sharing)
{
    size_t most = (size_t)MIN(MAX(samples / LEAST_PIECE_SAMPLES, evidence->nodes->len), SITE_PARTS);
    double best = 0;
    for (size_t count = 1; count <= most; count++)
        best = MAX(best, split_in(evidence->nodes, count, sharing));
    size_t count = 1;
    while (split_in(evidence->nodes, count, sharing) < best * (1 - SPLIT_TOLERANCE))
        count++;
    /* Thirds may come close to a split in quarters, which is hardly less simple. */
    double local = split_in(evidence->nodes, count, sharing);
    if (count > 1 && count < most &&
        split_in(evidence->nodes, count + 1, sharing) > local + best * SPLIT_TOLERANCE / 2)
        count++;
    split_in(evidence->nodes, count, sharing);
    sharing->follows_threads =
        local_in_thread_order(evidence, samples) >= best * (1 - 2 * SPLIT_TOLERANCE);
    return best >= samples * (1 - sharing->mixing - 2 * SPLIT_TOLERANCE);
}

/* Parts that do not mix prove a split. Parts that do may still be split finer, or be parts of
 * different blocks, so only pages can prove sharing. */
static Sharing judge_mixing(const SharingEvidence *evidence, double samples, double if_all_share,
                            uint16_t main_node)
{
    Sharing split = {SHARING_CONTIGUOUS, main_node,
                     evidence->mixed_samples / MAX(evidence->part_samples, 1)};
    if (evidence->part_samples >= ENOUGH_SAMPLES && split.mixing < if_all_share / 2 &&
        find_split(evidence, samples, &split))
        return split;
    const Revisits *revisits = &evidence->revisits;
    for (Grain grain = GRAIN_PAGE; grain < GRAIN_COUNT; grain++) {
        if (revisits->all[grain] < LEAST_REVISITS)
            continue;
        double mixing = revisits->shared[grain] / revisits->all[grain];
        double noise = sqrt(if_all_share * (1 - if_all_share) / revisits->all[grain]);
        if (mixing < if_all_share / 2 && if_all_share - mixing < SURE_DEVIATIONS * noise)
            continue;
        if (mixing < if_all_share / 2)
            return (Sharing){SHARING_SCATTERED, main_node, mixing};
        if (grain == GRAIN_PAGE)
            return (Sharing){SHARING_EVERYWHERE, main_node, mixing};
    }
    return (Sharing){SHARING_UNKNOWN, main_node};
}

Sharing sharing_judge(const SharingEvidence *evidence)
{
    Sharing sharing = {SHARING_UNKNOWN, NODE_UNKNOWN};
    double samples = 0;
    double squares = 0;
    double most = 0;
    double second = 0;
    for (size_t i = 0; i < evidence->nodes->len; i++) {
        const NodeUse *use = &g_array_index(evidence->nodes, NodeUse, i);
        samples += use->samples;
        squares += use->samples * use->samples;
        second = MAX(second, MIN(most, use->samples));
        sharing.main_node = use->samples > most ? use->node : sharing.main_node;
        most = MAX(most, use->samples);
    }
    if (samples < ENOUGH_SAMPLES)
        return sharing;
    if (second <= most / 8) {
        sharing.kind = SHARING_ONE_NODE;
        return sharing;
    }

    sharing = judge_mixing(evidence, samples, 1 - squares / (samples * samples), sharing.main_node);
    if (sharing.kind == SHARING_EVERYWHERE && most >= samples * MAIN_USER_SHARE)
        sharing.kind = SHARING_ONE_NODE;
    return sharing;
}

bool sharing_is_separable(const Sharing *sharing)
{
    return sharing->kind != SHARING_UNKNOWN && sharing->kind != SHARING_EVERYWHERE;
}
