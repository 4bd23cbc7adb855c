#include "cli/placing/plan_maker.h"

#include <string.h>

#include "base/format.h"
#include "cli/placing/source_lines.h"

#define MAX_STATEMENT_BYTES 200

typedef struct {
    const Model *model;
    PlacementPlan *plan;
    GString *left_out;
    const char *comment; /* for the next entry that is added */
    bool places_sites;
    bool wants_pinning;
} Maker;

static bool plan_action_of(ActionKind kind, PlanAction *action)
{
    for (*action = 0; *action < PLAN_ACTION_COUNT; ++*action)
        if (g_str_equal(plan_action_name(*action), action_kind_name(kind)))
            return true;
    return false;
}

static void add_entry(Maker *maker, PlanEntry *entry)
{
    entry->comment = (char *)maker->comment;
    if (maker->plan->entries->len < PLAN_MAX_ENTRIES - 1 && !plan_add(maker->plan, entry))
        maker->comment = NULL;
}

/* The nodes that have CPUs, weighted by those. */
static PlanParts cpu_nodes(const Np__Topology *topology)
{
    PlanParts parts = {0};
    for (size_t i = 0; i < topology->n_nodes && parts.count < PLAN_MAX_PARTS; i++) {
        uint32_t cpus = 0;
        for (size_t j = 0; j < topology->n_cpus; j++)
            cpus += topology->cpus[j]->node == topology->nodes[i]->id;
        parts.at[parts.count].node = topology->nodes[i]->id;
        parts.at[parts.count].weight = cpus;
        parts.count += cpus > 0;
    }
    return parts;
}

static uint32_t count_users(const ModelSite *site)
{
    uint32_t users = 0;
    for (size_t i = 0; i < site->threads.count; i++)
        users += site->threads.at[i].weight.samples >= site->threads.at[0].weight.samples / 8;
    return users;
}

/* Whether equal shares for threads that are spread in order explain the split, as far as its
 * samples can tell. A part with few samples may have gone to a neighbour's node. */
static bool is_split_by_threads(const Model *model, const FindingSite *found)
{
    PlanParts nodes = cpu_nodes(model->topology);
    uint32_t users = count_users(found->site);
    if (!nodes.count || !users)
        return true;
    double samples = MAX(counters_weight(&found->site->counters).samples, 1);
    double tolerance = nodes.count * (1 + 2 * SITE_PARTS / samples);
    const PlanParts teams[] = {nodes, plan_parts_of_team(&nodes, users)};
    for (size_t i = 0; i < G_N_ELEMENTS(teams); i++) {
        unsigned misses = 0;
        for (uint32_t part = 0; part < SITE_PARTS; part++)
            misses += found->split[part] !=
                      nodes.at[plan_part_of_thread(&teams[i], 2 * part + 1, 2 * SITE_PARTS)].node;
        if (misses <= tolerance)
            return true;
    }
    return false;
}

static bool has_several_processes(const ModelSite *site)
{
    for (size_t i = 1; i < site->threads.count; i++) {
        const ModelThread *first = site->threads.at[0].thread, *other = site->threads.at[i].thread;
        if (first->profile != other->profile || first->pid != other->pid)
            return true;
    }
    return false;
}

/* No parts mean "the nodes of the process's threads", which holds on other machines too. */
static PlanParts split_of(const Model *model, const FindingSite *found)
{
    PlanParts parts = {0};
    if (found->split[0] > PLAN_MAX_NODE || is_split_by_threads(model, found) ||
        (has_several_processes(found->site) && !found->site->is_shared))
        return parts;
    for (size_t i = 0; i < SITE_PARTS; i++) {
        if (i == 0 || found->split[i] != found->split[i - 1])
            parts.at[parts.count++].node = found->split[i];
        parts.at[parts.count - 1].weight++;
    }
    return parts;
}

static bool sets_own_policy(const ModelSite *site)
{
    double samples = 0;
    for (size_t i = 0; i < site->policies.count; i++)
        samples += site->policies.at[i].policy.is_range ? site->policies.at[i].weight.samples : 0;
    return samples > counters_weight(&site->counters).samples / 2;
}

static const char *why_unreachable(const ModelSite *site, PlanAction action)
{
    if (site->kind == SITE_BEFORE_ATTACH)
        return "it is older than the recording; see numaprof apply";
    bool is_block = site->kind == SITE_HEAP || site->kind == SITE_MAPPING;
    bool is_global = site->kind == SITE_GLOBAL && !site->is_per_thread && !site->is_pool;
    if (!(is_block || is_global) || !(site->module || site->language == LANGUAGE_PYTHON))
        return "a plan reaches heap blocks, anonymous mappings and globals only";
    if (is_block && site->has_small_blocks &&
        site->bytes < site->allocations * PLAN_LEAST_BLOCK_BYTES)
        return "its blocks are too small to have pages of their own";
    if (plan_action_picks_nodes(action) && sets_own_policy(site))
        return "it has a memory policy already, which would override the plan";
    return NULL;
}

/* The address of the call that names a site without a source line. */
static uint64_t address_of(const ModelSite *site)
{
    const char *plus = g_strrstr(site->name, "+0x");
    return plus ? g_ascii_strtoull(plus + 1, NULL, 16) : 0;
}

static void add_site(Maker *maker, PlanEntry entry, const ModelSite *site)
{
    const ModelModule *module = site->language == LANGUAGE_PYTHON ? NULL : site->module;
    const char *file = site->frame.line ? site->frame.file : NULL;
    g_autofree char *name = g_path_get_basename(file ? file : module ? module->path : "?");
    g_autofree char *build = NULL;
    g_auto(GStrv) lines = NULL;
    if (site->kind == SITE_GLOBAL) {
        entry.site = (PlanSite){TARGET_GLOBAL, (char *)site->name};
    } else if (file) {
        lines = source_lines_read(file, module ? module->modified_unix_ns : 0);
        entry.site = (PlanSite){module ? TARGET_CODE : TARGET_SCRIPT, name, site->frame.line};
        entry.site.function = module ? (char *)site->frame.function : NULL;
        entry.site.function_line = site->frame.function_line;
        const char *statement = source_lines_at(lines, site->frame.line);
        if (statement && strlen(statement) <= MAX_STATEMENT_BYTES)
            entry.site.statement = (char *)statement;
    } else {
        build = module ? plan_build_id(module->build_id, module->build_id_bytes) : NULL;
        entry.site = (PlanSite){TARGET_CODE, name, .address = address_of(site), .build_id = build};
    }
    if (site->kind != SITE_GLOBAL)
        entry.site.variable = (char *)site->variable;
    if (module && g_path_is_absolute(module->path) &&
        maker->plan->binaries->len < PLAN_MAX_BINARIES / 2)
        plan_add_binary(maker->plan, module->path);
    add_entry(maker, &entry);
}

/* Returns whether a plan can reach any of the sites. */
static bool add_for_sites(Maker *maker, const Finding *finding, PlanEntry entry)
{
    bool has_reached = false;
    for (guint i = 0; i < finding->sites->len; i++) {
        const FindingSite *found = &g_array_index(finding->sites, FindingSite, i);
        const char *obstacle = why_unreachable(found->site, entry.action);
        if (obstacle) {
            g_string_append_printf(maker->left_out, "\nLeft out: %s, because %s.",
                                   found->site->label, obstacle);
            continue;
        }
        PlanEntry own = entry;
        if (entry.action == PLAN_PARTITION)
            own.parts = split_of(maker->model, found);
        /* Each process of a job has its own block, and wants it on its own nodes. */
        if (entry.action == PLAN_BIND && has_several_processes(found->site) &&
            !found->site->is_shared)
            own = (PlanEntry){PLAN_PARTITION};
        maker->places_sites |= plan_action_picks_nodes(own.action);
        maker->wants_pinning |= own.action == PLAN_PARTITION;
        add_site(maker, own, found->site);
        has_reached = true;
    }
    return has_reached;
}

/* Returns false for an action that a plan cannot take. Running on one node is not among its own,
 * because that would not suit more threads. */
static bool add_action(Maker *maker, const Finding *finding, const Action *action)
{
    PlanEntry entry = {.parts = plan_parts_of_list(action->nodes)};
    if (!plan_action_of(action->kind, &entry.action) ||
        (entry.action == PLAN_DROP_POLICY && !action->is_for_whole_run))
        return false;
    /* It would spoil the memory that is well placed, for the sake of sites that are cured. */
    if (action->is_for_whole_run && plan_action_picks_nodes(entry.action) && maker->places_sites)
        return true;
    bool has_all_nodes = entry.parts.count == cpu_nodes(maker->model->topology).count;
    bool takes_nodes =
        entry.action == PLAN_BIND || entry.action == PLAN_PREFER_HBM ||
        (entry.action == PLAN_INTERLEAVE && !has_all_nodes && maker->model->profiles.count == 1);
    if (!takes_nodes)
        entry.parts.count = 0;
    if (!action->is_for_whole_run && entry.action < PLAN_KEEP_FREED)
        return add_for_sites(maker, finding, entry);
    add_entry(maker, &entry);
    return true;
}

static void add_finding(Maker *maker, const Finding *finding)
{
    g_autofree char *comment = g_strdup_printf("%s (%s)", finding->title->str, finding->rule);
    maker->comment = comment;
    bool is_added = false;
    size_t noted = maker->left_out->len;
    for (guint i = 0; i < finding->actions->len && !is_added; i++) {
        g_string_truncate(maker->left_out, noted);
        is_added = add_action(maker, finding, &g_array_index(finding->actions, Action, i));
    }
    if (!is_added && maker->left_out->len == noted)
        g_string_append_printf(maker->left_out, "\nLeft out, as a plan has no cure for it: %s.",
                               comment);
    maker->comment = NULL;
}

static void add_findings(Maker *maker, const Advice *advice, bool with_sites)
{
    for (guint i = 0; i < advice->findings->len; i++) {
        const Finding *finding = advice->findings->pdata[i];
        if ((finding->sites->len > 0) == with_sites && finding->actions->len > 0)
            add_finding(maker, finding);
    }
}

PlacementPlan *plan_from_advice(const Model *model, const Advice *advice)
{
    g_autoptr(GString) left_out = g_string_new(NULL);
    Maker maker = {model, plan_new(), left_out};
    add_findings(&maker, advice, true);
    add_findings(&maker, advice, false);
    if (maker.wants_pinning)
        plan_add(maker.plan,
                 &(PlanEntry){PLAN_PIN_THREADS,
                              .comment = "A partition needs its threads to stay. Threads that the "
                                         "program pins itself are left alone."});
    maker.plan->comment = g_strdup_printf(
        "Use it with:  numaprof run --plan THIS-FILE -- COMMAND%s%s%s",
        model->prediction ? "\n" : "", model->prediction ? model->prediction : "", left_out->str);
    return maker.plan;
}
