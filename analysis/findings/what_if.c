#include "analysis/findings/what_if.h"

#include <math.h>

#include "analysis/findings/site_use.h"
#include "analysis/findings/verdict.h"

/* The model cannot tell apart placements whose slowdowns are closer than this factor. */
#define CLEARLY_SLOWER 1.05

/* A node's memory cost in one site. */
typedef struct {
    uint16_t node;
    double cost;
} SiteDemand;

typedef struct {
    const ModelSite *site;
    GArray *demands; /* of SiteDemand, by CPU node */
    double cost;     /* their sum */
    double bytes;
    /* From 0, where each page has users on one node only, to 1, where all use every page alike. */
    double overlap;
    bool fits_hbm;
} SitePattern;

typedef struct {
    const Model *model;
    const Links *links;
    GArray *cpu_nodes;          /* of uint16_t */
    uint16_t hbm_of[MAX_NODES]; /* by CPU node: the HBM beside it, or else itself */
    double hbm_bytes;
} WhatIfMachine;

typedef void PlaceSiteFn(Traffic *traffic, const WhatIfMachine *machine, const SitePattern *use);

static void place_as_it_ran(Traffic *traffic, const WhatIfMachine *machine G_GNUC_UNUSED,
                            const SitePattern *use)
{
    traffic_add_matrix(traffic, &use->site->matrix);
}

/* Each page goes to one of its users. `homes` maps the user's node to the node of the page. */
static void place_with_users(Traffic *traffic, const SitePattern *use, const uint16_t *homes)
{
    const SiteDemand *demands = (const SiteDemand *)use->demands->data;
    for (guint from = 0; from < use->demands->len; from++) {
        for (guint to = 0; to < use->demands->len; to++) {
            double share =
                use->overlap * demands[to].cost / use->cost + (from == to ? 1 - use->overlap : 0);
            uint16_t home = homes ? homes[demands[to].node] : demands[to].node;
            traffic_add(traffic, demands[from].node, home, demands[from].cost * share);
        }
    }
}

static void place_by_first_touch(Traffic *traffic, const WhatIfMachine *machine G_GNUC_UNUSED,
                                 const SitePattern *use)
{
    place_with_users(traffic, use, NULL);
}

static void place_interleaved(Traffic *traffic, const WhatIfMachine *machine,
                              const SitePattern *use)
{
    const GArray *nodes = machine->cpu_nodes;
    for (guint from = 0; from < use->demands->len; from++) {
        const SiteDemand *demand = &g_array_index(use->demands, SiteDemand, from);
        for (guint to = 0; to < nodes->len; to++)
            traffic_add(traffic, demand->node, g_array_index(nodes, uint16_t, to),
                        demand->cost / nodes->len);
    }
}

/* Each node's process has a copy of its own, but of memory that processes share there is one. */
static void place_by_rank(Traffic *traffic, const WhatIfMachine *machine G_GNUC_UNUSED,
                          const SitePattern *use)
{
    SitePattern copies = *use;
    if (!use->site->is_shared && use->site->kind != SITE_FILE)
        copies.overlap = 0;
    place_with_users(traffic, &copies, NULL);
}

static void place_in_hbm(Traffic *traffic, const WhatIfMachine *machine, const SitePattern *use)
{
    place_with_users(traffic, use, use->fits_hbm ? machine->hbm_of : NULL);
}

static const struct {
    const char *name;
    const char *title;
    PlaceSiteFn *place;
} placements[] = {
    {"as-ran", "as it ran", place_as_it_ran},
    {"first-touch", "first touch by the users", place_by_first_touch},
    {"interleave", "interleaved", place_interleaved},
    {"rank-per-node", "one rank a node", place_by_rank},
    {"hbm", "costliest data in HBM", place_in_hbm},
};

static void describe_machine(WhatIfMachine *machine)
{
    const Np__Topology *topology = machine->model->topology;
    bool has_cpus[MAX_NODES] = {0};
    bool is_counted[MAX_NODES] = {0};
    for (size_t i = 0; i < topology->n_cpus; i++) {
        if (topology->cpus[i]->node < MAX_NODES)
            has_cpus[topology->cpus[i]->node] = true;
    }
    for (uint16_t node = 0; node < MAX_NODES; node++) {
        machine->hbm_of[node] = node;
        if (!has_cpus[node])
            continue;
        g_array_append_val(machine->cpu_nodes, node);
        for (size_t i = 0; i < topology->n_nodes && machine->hbm_of[node] == node; i++) {
            uint16_t hbm = (uint16_t)topology->nodes[i]->id;
            if (links_between(machine->links, node, hbm).place != PLACE_HBM_LOCAL)
                continue;
            machine->hbm_of[node] = hbm;
            machine->hbm_bytes += is_counted[hbm] ? 0 : (double)topology->nodes[i]->bytes;
            is_counted[hbm] = true;
        }
    }
}

static void add_demands(SitePattern *pattern)
{
    const Matrix *matrix = &pattern->site->matrix;
    GArray *demands = pattern->demands = g_array_new(FALSE, FALSE, sizeof(SiteDemand));
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        if (cell->cpu_node == NODE_UNKNOWN || cell->weight.memory_cost == 0)
            continue;
        if (demands->len == 0 ||
            g_array_index(demands, SiteDemand, demands->len - 1).node != cell->cpu_node)
            g_array_append_vals(demands, &(SiteDemand){cell->cpu_node}, 1);
        g_array_index(demands, SiteDemand, demands->len - 1).cost += cell->weight.memory_cost;
        pattern->cost += cell->weight.memory_cost;
    }
}

/* Where a page goes to a user picked by chance, an access is remote as often as two accesses to one
 * page come from different nodes. The run itself proves that no more need be remote than was. */
static double overlap_of(const SitePattern *pattern, const SiteUse *use)
{
    double if_all_share = 1;
    for (guint i = 0; i < pattern->demands->len; i++) {
        double share = g_array_index(pattern->demands, SiteDemand, i).cost / pattern->cost;
        if_all_share -= share * share;
    }
    Weight weight = counters_weight(&pattern->site->counters);
    double remote = (weight.remote_cost + weight.unplaced_memory_cost) / weight.memory_cost;
    if (use && use->sharing.kind != SHARING_UNKNOWN && use->sharing.kind != SHARING_ONE_NODE)
        remote = MIN(remote, use->sharing.mixing);
    return remote < if_all_share ? remote / if_all_share : 1;
}

static void pattern_clear(void *pattern)
{
    g_array_unref(((SitePattern *)pattern)->demands);
}

static GArray *find_patterns(const Model *model)
{
    size_t count = 0;
    g_autofree SiteUse *uses = site_uses_measure(model, &count);
    g_autofree const SiteUse **by_site = g_new0(const SiteUse *, model->sites.count + 1);
    for (size_t i = 0; i < count; i++)
        by_site[uses[i].site->index] = &uses[i];
    GArray *patterns = g_array_new(FALSE, FALSE, sizeof(SitePattern));
    g_array_set_clear_func(patterns, pattern_clear);
    for (size_t i = 0; i < model->sites.count; i++) {
        SitePattern pattern = {&model->sites.at[i]};
        if (pattern.site->counters.value[COUNTER_MEMORY_COST] == 0)
            continue;
        add_demands(&pattern);
        pattern.bytes = MAX(by_site[i] ? by_site[i]->bytes : pattern.site->peak_bytes, 1);
        pattern.overlap = overlap_of(&pattern, by_site[i]);
        g_array_append_val(patterns, pattern);
    }
    return patterns;
}

static int densest_first(const void *a, const void *b)
{
    double left = ((const SitePattern *)a)->cost / ((const SitePattern *)a)->bytes;
    double right = ((const SitePattern *)b)->cost / ((const SitePattern *)b)->bytes;
    return (left < right) - (left > right);
}

static void fill_hbm(GArray *patterns, double room)
{
    g_array_sort(patterns, densest_first);
    for (guint i = 0; i < patterns->len; i++) {
        SitePattern *pattern = &g_array_index(patterns, SitePattern, i);
        pattern->fits_hbm = pattern->bytes <= room;
        room -= pattern->fits_hbm ? pattern->bytes : 0;
    }
}

GArray *what_if_compare(const Model *model)
{
    g_autoptr(Links) links = links_new(model);
    g_autoptr(GArray) cpu_nodes = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    g_autoptr(GArray) patterns = find_patterns(model);
    WhatIfMachine machine = {model, links, cpu_nodes};
    describe_machine(&machine);
    fill_hbm(patterns, machine.hbm_bytes);

    GArray *rows = g_array_new(FALSE, FALSE, sizeof(WhatIf));
    double as_ran = traffic_of_matrix(links, &model->matrix).slowdown;
    for (size_t i = 0; i < G_N_ELEMENTS(placements); i++) {
        if (placements[i].place == place_in_hbm && machine.hbm_bytes == 0)
            continue;
        Traffic traffic = {links};
        for (guint k = 0; k < patterns->len; k++)
            placements[i].place(&traffic, &machine, &g_array_index(patterns, SitePattern, k));
        WhatIf row = {placements[i].name, placements[i].title, traffic_figures(&traffic)};
        row.gain = gain_bound_of_placement(model, i == 0 ? as_ran : row.traffic.slowdown);
        row.is_slower = row.traffic.slowdown > as_ran * CLEARLY_SLOWER;
        if (i == 0 && counters_are_mostly_unplaced(&model->total))
            row.traffic = (TrafficFigures){NAN, NODE_UNKNOWN, NAN, NAN};
        g_array_append_val(rows, row);
    }
    return rows;
}

ShortText what_if_describe_gain(const WhatIf *what_if)
{
    if (isnan(what_if->gain.share))
        return short_text("unknown");
    if (what_if->gain.share < 0.005)
        return short_text("%s", what_if->is_slower ? "none: slower" : "none");
    return short_text("%s (%s)", format_percent(what_if->gain.share).text,
                      format_duration(what_if->gain.seconds * 1e9).text);
}

char *what_if_describe_limits(const Model *model)
{
    return g_strdup_printf(
        "Shares are of the memory cost. The other placements and the gains are not measured: they "
        "come from a model that uses %s. \"One rank a node\" means a process with its own data on "
        "each node, and leaves out their messages.",
        gain_source_in_words(model));
}
