#include "analysis/findings/site_use.h"

#include <math.h>

#include "base/format.h"

#define LEAST_REVISITS 20
#define CORE_CACHE_BYTES (256 * 1024)
#define MOST_NODES_DESCRIBED 4

static void shares_normalise(NodeShares *shares)
{
    double total = 0;
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++) {
        total += shares->share[node];
        if (shares->share[node] > shares->share[shares->top])
            shares->top = (uint16_t)node;
    }
    for (size_t node = 0; total > 0 && node < ADVICE_MAX_NODES; node++)
        shares->share[node] /= total;
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++)
        shares->count += shares_includes(shares, node);
}

/* Relative to the top node, so that it holds for 2 nodes and for 24. */
bool shares_includes(const NodeShares *shares, size_t node)
{
    return shares->share[node] > shares->share[shares->top] / 8;
}

void shares_from_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix)
{
    *users = *homes = (NodeShares){0};
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        if (cell->cpu_node < ADVICE_MAX_NODES && cell->page_node < ADVICE_MAX_NODES) {
            users->share[cell->cpu_node] += cell->weight.cost;
            homes->share[cell->page_node] += cell->weight.cost;
        }
    }
    shares_normalise(users);
    shares_normalise(homes);
}

char *shares_describe(const NodeShares *shares)
{
    if (shares->count > MOST_NODES_DESCRIBED)
        return g_strdup_printf("%zu nodes (node %u most, with %s)", shares->count, shares->top,
                               format_percent(shares->share[shares->top]).text);
    GString *text = g_string_new(NULL);
    for (size_t node = 0, left = shares->count; left; node++) {
        if (!shares_includes(shares, node))
            continue;
        left--;
        g_string_append_printf(text, "node %zu (%s)%s", node,
                               format_percent(shares->share[node]).text,
                               left > 1 ? ", "
                               : left   ? " and "
                                        : "");
    }
    return g_string_free(text, false);
}

char *shares_node_list(const NodeShares *shares)
{
    GString *text = g_string_new(NULL);
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++) {
        if (shares_includes(shares, node))
            g_string_append_printf(text, "%s%zu", text->len ? "," : "", node);
    }
    return g_string_free(text, false);
}

/* By each thread's usual node, so that one wandering thread does not look like many users. */
static void shares_from_threads(NodeShares *shares, const ModelSite *site)
{
    *shares = (NodeShares){0};
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (user->thread->main_node < ADVICE_MAX_NODES)
            shares->share[user->thread->main_node] += user->weight.samples;
    }
    shares_normalise(shares);
}

/* The chance that two samples in one part of the block come from different nodes. Counting pairs
 * keeps it unbiased with few samples a part. NAN without any pair. */
static double mixing_in_parts(const ModelSite *site)
{
    double mixed = 0;
    double total = 0;
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double by_node[ADVICE_MAX_NODES] = {0};
        double samples = 0;
        double squares = 0;
        for (size_t i = 0; i < site->threads.count; i++) {
            const SiteThread *user = &site->threads.at[i];
            if (!user->parts || user->thread->main_node >= ADVICE_MAX_NODES)
                continue;
            double *sum = &by_node[user->thread->main_node];
            squares += user->parts[part] * (2 * *sum + user->parts[part]);
            *sum += user->parts[part];
            samples += user->parts[part];
        }
        if (samples > 1) {
            mixed += (samples * samples - squares) / (samples - 1);
            total += samples;
        }
    }
    return total >= ENOUGH_SAMPLES ? mixed / total : NAN;
}

static Sharing judge_sharing(const ModelSite *site)
{
    NodeShares nodes;
    shares_from_threads(&nodes, site);
    if (nodes.count < 2)
        return SHARING_ONE_NODE;
    double if_all_share = 1;
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++)
        if_all_share -= nodes.share[node] * nodes.share[node];

    /* Parts that do not mix prove a partition. Parts that do may still be split finer, or be
     * parts of different blocks, so only pages can prove sharing. */
    if (mixing_in_parts(site) < if_all_share / 3)
        return SHARING_PARTITIONED;
    if (site->page_revisits < LEAST_REVISITS)
        return SHARING_UNKNOWN;
    return site->shared_page_revisits / site->page_revisits < if_all_share / 2 ? SHARING_PARTITIONED
                                                                               : SHARING_EVERYWHERE;
}

static void find_toucher(SiteUse *use)
{
    const ModelSite *site = use->site;
    if (site->counters.value[COUNTER_HISTORY_UNKNOWN] > use->weight.samples / 2)
        return;
    double bytes = 0;
    double inherited = 0;
    for (size_t i = 0; i < site->touchers.count; i++) {
        bytes += site->touchers.at[i].bytes;
        inherited += site->touchers.at[i].inherited_samples;
    }
    /* Small and reused blocks lie on pages whose first touch counts for another site. */
    bool by_samples = inherited > use->weight.samples / 2;
    double total = by_samples ? inherited : bytes;
    double most = 0;
    for (size_t i = 0; i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        double amount = by_samples ? toucher->inherited_samples : toucher->bytes;
        if (amount > most) {
            most = amount;
            use->toucher = toucher;
        }
    }
    for (size_t i = 0; use->toucher && i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        if (toucher->thread == use->toucher->thread)
            use->toucher_thread_share +=
                (by_samples ? toucher->inherited_samples : toucher->bytes) / total;
    }
}

void site_use_measure(SiteUse *use, const ModelSite *site)
{
    *use = (SiteUse){
        .site = site,
        .weight = counters_weight(&site->counters),
        .remote = counters_remote_share(&site->counters),
        .bytes = site->peak_bytes > 0 ? site->peak_bytes : site->bytes,
        .sharing = judge_sharing(site),
    };
    shares_from_matrix(&use->users, &use->homes, &site->matrix);
    for (size_t i = 0; i < site->threads.count; i++)
        use->threads += site->threads.at[i].weight.cost >= site->threads.at[0].weight.cost / 20;
    find_toucher(use);
}

static uint16_t main_node_of_part(const ModelSite *site, size_t part)
{
    NodeShares nodes = {0};
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (user->parts && user->thread->main_node < ADVICE_MAX_NODES)
            nodes.share[user->thread->main_node] += user->parts[part];
    }
    shares_normalise(&nodes);
    return nodes.count ? nodes.top : NODE_UNKNOWN;
}

void site_use_split(const SiteUse *use, uint16_t split[SITE_PARTS])
{
    for (size_t part = 0; part < SITE_PARTS; part++) {
        split[part] =
            use->sharing == SHARING_PARTITIONED ? main_node_of_part(use->site, part) : NODE_UNKNOWN;
        if (split[part] == NODE_UNKNOWN && part > 0)
            split[part] = split[part - 1];
    }
    for (size_t part = SITE_PARTS - 1; part-- > 0;) {
        if (split[part] == NODE_UNKNOWN)
            split[part] = split[part + 1];
    }
}

bool site_fits_cache(const Model *model, const SiteUse *use)
{
    return !model->is_hardware && use->bytes > 0 && use->bytes < CORE_CACHE_BYTES;
}

static bool file_matches(const ModelSite *site, const char *pattern)
{
    g_autofree char *file = site->frame.file ? g_utf8_make_valid(site->frame.file, -1) : NULL;
    return file && g_regex_match_simple(pattern, file, 0, 0);
}

bool site_is_fortran(const ModelSite *site)
{
    return file_matches(site, "(?i)\\.f(or|[0-9]{2})?$");
}

bool site_is_cplusplus(const ModelSite *site)
{
    return file_matches(site, "\\.(cc|cpp|cxx|C|hpp|hh)$");
}
