#include "cli/placing/plan.h"

#include <inttypes.h>

#include "base/id_list.h"

static void clear_entry(void *element)
{
    PlanEntry *entry = element;
    g_free(entry->site.name);
    g_free(entry->site.build_id);
    g_free(entry->site.function);
    g_free(entry->site.variable);
    g_free(entry->site.statement);
    g_free(entry->comment);
}

PlacementPlan *plan_new(void)
{
    PlacementPlan *plan = g_new0(PlacementPlan, 1);
    plan->binaries = g_ptr_array_new_with_free_func(g_free);
    plan->entries = g_array_new(FALSE, FALSE, sizeof(PlanEntry));
    g_array_set_clear_func(plan->entries, clear_entry);
    return plan;
}

const PlanEntry *plan_entry(const PlacementPlan *plan, size_t index)
{
    return &g_array_index(plan->entries, PlanEntry, index);
}

/* One action stands for each group of actions that exclude one another. */
static PlanAction question_of(PlanAction action)
{
    if (plan_action_picks_nodes(action) || action == PLAN_DROP_POLICY)
        return PLAN_PARTITION;
    return action == PLAN_SMALL_PAGES ? PLAN_HUGE_PAGES : action;
}

static bool is_same_site(const PlanSite *a, const PlanSite *b)
{
    return a->kind == b->kind && a->line == b->line && a->address == b->address &&
           g_strcmp0(a->name, b->name) == 0 &&
           (!a->function || !b->function || a->function_line == b->function_line);
}

const PlanEntry *plan_add(PlacementPlan *plan, const PlanEntry *entry)
{
    for (guint i = 0; i < plan->entries->len; i++) {
        const PlanEntry *earlier = plan_entry(plan, i);
        if (question_of(earlier->action) == question_of(entry->action) &&
            is_same_site(&earlier->site, &entry->site))
            return earlier;
    }
    PlanEntry copy = *entry;
    copy.site.name = g_strdup(copy.site.name);
    copy.site.build_id = g_strdup(copy.site.build_id);
    copy.site.function = g_strdup(copy.site.function);
    copy.site.variable = g_strdup(copy.site.variable);
    copy.site.statement = g_strdup(copy.site.statement);
    copy.comment = g_strdup(copy.comment);
    g_array_append_val(plan->entries, copy);
    return NULL;
}

void plan_add_binary(PlacementPlan *plan, const char *path)
{
    if (!g_ptr_array_find_with_equal_func(plan->binaries, path, g_str_equal, NULL))
        g_ptr_array_add(plan->binaries, g_strdup(path));
}

const char *plan_action_name(PlanAction action)
{
    static const char *const names[PLAN_ACTION_COUNT] = {
        [PLAN_PARTITION] = "partition",
        [PLAN_INTERLEAVE] = "interleave",
        [PLAN_BIND] = "bind",
        [PLAN_PREFER_HBM] = "prefer-hbm",
        [PLAN_HUGE_PAGES] = "huge-pages",
        [PLAN_SMALL_PAGES] = "small-pages",
        [PLAN_KEEP_FREED] = "keep-freed",
        [PLAN_PIN_THREADS] = "pin-threads",
        [PLAN_DROP_POLICY] = "drop-policy",
    };
    return names[action];
}

PlanParts plan_parts_of_list(const char *list)
{
    PlanParts parts = {0};
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    id_list_parse(list, PLAN_MAX_NODE, nodes);
    for (; nodes->len <= PLAN_MAX_PARTS && parts.count < nodes->len; parts.count++) {
        parts.at[parts.count].node = g_array_index(nodes, uint32_t, parts.count);
        parts.at[parts.count].weight = 1;
    }
    return parts;
}

char *plan_build_id(const uint8_t *build_id, size_t bytes)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(text, "%02x", build_id[i]);
    return g_string_free(text, FALSE);
}

char *plan_entry_describe(const PlanEntry *entry)
{
    const PlanSite *site = &entry->site;
    GString *text = g_string_new(NULL);
    if (entry->file_line)
        g_string_printf(text, "line %u, ", entry->file_line);
    g_string_append(text, plan_action_name(entry->action));
    if (site->kind == TARGET_PROCESS)
        return g_string_free(text, FALSE);
    g_string_append(text, " for ");
    if (site->variable)
        g_string_append_printf(text, "%s at ", site->variable);
    g_string_append(text, site->name);
    if (site->line)
        g_string_append_printf(text, ":%u", site->line);
    else if (site->kind == TARGET_CODE)
        g_string_append_printf(text, "+0x%" PRIx64, site->address);
    return g_string_free(text, FALSE);
}

void plan_free(PlacementPlan *plan)
{
    if (!plan)
        return;
    g_free(plan->comment);
    g_ptr_array_unref(plan->binaries);
    g_array_unref(plan->entries);
    g_free(plan);
}
