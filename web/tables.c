#include "web/tables.h"

static const char *const touch_names[] = {"bytes", "unpinned_bytes", "inherited_samples",
                                          "remote_cost", NULL};
static const char *const stay_names[] = {"moves",     "opening_move", "last_node", "binding_0",
                                         "binding_1", "binding_2",    "binding_3", NULL};
G_STATIC_ASSERT(BINDING_FREE == 3);
static const char *const map_names[] = {"samples", NULL};
static const char *const home_names[] = {"samples", "touched_bytes", NULL};

const TableInfo run_tables[] = {
    [RUN_SITES] = {"sites", {{"site"}}},
    [RUN_LINES] = {"lines", {{"line"}}},
    [RUN_THREADS] = {"threads", {{"thread"}}},
    [RUN_TRAFFIC] = {"traffic", {{"thread", "cpu_node", "page_node"}, cell_weight_names}},
    [RUN_USES] = {"uses", {{"site", "line"}, cell_weight_names}},
    [RUN_STAYS] = {"stays", {{"thread"}, stay_names}},
    {0},
};

const TableInfo site_tables[] = {
    [SITE_TOUCHES] = {"touches", {{"line", "thread", "node"}, touch_names}},
    [SITE_STACKS] = {"stacks", {{"stack"}, cell_weight_names}},
    [SITE_THREADS] = {"threads", {{"thread"}, map_names}},
    [SITE_TRAFFIC] = {"traffic", {{"cpu_node", "page_node"}, cell_weight_names}},
    [SITE_MAP] = {"parts", {{"thread", "part"}, map_names}},
    [SITE_HOMES] = {"homes", {{"node", "part"}, home_names}},
    {0},
};

const TableInfo routine_tables[] = {
    [ROUTINE_LOCATIONS] = {"locations", {{"location"}}},
    {0},
};

Tables *tables_new(const TableInfo *info)
{
    Tables *tables = g_new0(Tables, 1);
    tables->info = info;
    for (size_t i = 0; info[i].name; i++)
        tables->cells[i] = cells_new(&info[i].layout);
    return tables;
}

bool counters_are_empty(const Counters *counters)
{
    return counters->value[COUNTER_SAMPLES] == 0 && counters->value[COUNTER_FIRST_TOUCH_BYTES] == 0;
}

static void add_thread(Cells *const *cells, const ModelThread *thread)
{
    double *cell = cells_at(cells[RUN_THREADS], (CellKey){{thread->index}});
    cell_set_counters(cell, &thread->counters);
    cell[CELL_TAKEN] = thread->taken;
    for (size_t i = 0; i < thread->matrix.count; i++) {
        const MatrixCell *from = &thread->matrix.at[i];
        CellKey key = {{thread->index, from->cpu_node, from->page_node}};
        cell_add_weight(cells_at(cells[RUN_TRAFFIC], key), &from->weight);
    }
}

static void add_site(Cells *const *cells, const ModelSite *site)
{
    cell_set_counters(cells_at(cells[RUN_SITES], (CellKey){{site->index}}), &site->counters);
    for (size_t i = 0; i < site->users.count; i++) {
        const SiteUser *user = &site->users.at[i];
        CellKey key = {{site->index, user->location->line->index}};
        cell_add_weight(cells_at(cells[RUN_USES], key), &user->weight);
    }
}

Tables *tables_of_model(const Model *model)
{
    Tables *tables = tables_new(run_tables);
    Cells **cells = tables->cells;
    for (size_t i = 0; i < model->sites.count; i++)
        add_site(cells, &model->sites.at[i]);
    for (uint32_t i = 0; i < model->lines.count; i++) {
        const Counters *counters = &model->lines.at[i].counters;
        if (!counters_are_empty(counters))
            cell_set_counters(cells_at(cells[RUN_LINES], (CellKey){{i}}), counters);
    }
    for (size_t i = 0; i < model->threads.count; i++)
        add_thread(cells, &model->threads.at[i]);
    return tables;
}

static void add_site_thread(Cells *const *cells, const SiteThread *user)
{
    uint32_t thread = user->thread->index;
    *cells_at(cells[SITE_THREADS], (CellKey){{thread}}) += user->weight.samples;
    for (uint32_t part = 0; part < SITE_PARTS; part++) {
        double samples = site_thread_part(user, part);
        if (samples > 0)
            *cells_at(cells[SITE_MAP], (CellKey){{thread, part}}) += samples;
    }
}

static void add_homes(Cells *homes, const SiteNodeParts *node)
{
    for (uint32_t part = 0; part < SITE_PARTS; part++) {
        if (node->samples[part] <= 0 && node->touched_bytes[part] <= 0)
            continue;
        double *cell = cells_at(homes, (CellKey){{node->node, part}});
        cell[HOMES_SAMPLES] += node->samples[part];
        cell[HOMES_TOUCHED_BYTES] += node->touched_bytes[part];
    }
}

static void add_toucher(Cells *touches, const SiteToucher *toucher)
{
    CellKey key = {{toucher->location->line->index, toucher->thread->index, toucher->node}};
    double *cell = cells_at(touches, key);
    cell[TOUCHES_BYTES] += toucher->bytes;
    cell[TOUCHES_UNPINNED_BYTES] += toucher->unpinned_bytes;
    cell[TOUCHES_INHERITED_SAMPLES] += toucher->inherited_samples;
    cell[TOUCHES_REMOTE_COST] += toucher->remote_cost;
}

Tables *tables_of_site(const ModelSite *site)
{
    Tables *tables = tables_new(site_tables);
    Cells **cells = tables->cells;
    for (size_t i = 0; i < site->touchers.count; i++)
        add_toucher(cells[SITE_TOUCHES], &site->touchers.at[i]);
    for (uint32_t i = 0; i < site->stacks.count; i++)
        cell_add_weight(cells_at(cells[SITE_STACKS], (CellKey){{i}}), &site->stacks.at[i].weight);
    for (size_t i = 0; i < site->threads.count; i++)
        add_site_thread(cells, &site->threads.at[i]);
    for (size_t i = 0; i < site->matrix.count; i++) {
        const MatrixCell *from = &site->matrix.at[i];
        CellKey key = {{from->cpu_node, from->page_node}};
        cell_add_weight(cells_at(cells[SITE_TRAFFIC], key), &from->weight);
    }
    for (size_t i = 0; i < site->node_parts.count; i++)
        add_homes(cells[SITE_HOMES], &site->node_parts.at[i]);
    return tables;
}

json_object *tables_to_json(const Tables *tables)
{
    if (!tables)
        return NULL;
    json_object *object = json_object_new_object();
    for (size_t i = 0; tables->info[i].name; i++)
        json_object_object_add(object, tables->info[i].name, cells_to_json(tables->cells[i]));
    return object;
}

void tables_free(Tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < MAX_TABLES; i++)
        cells_free(tables->cells[i]);
    g_free(tables);
}
