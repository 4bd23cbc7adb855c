/* Turns the merged cross tables into the sorted lists that each site and thread holds. */
#include <stdlib.h>
#include <string.h>

#include "analysis/model/merger_state.h"
#include "analysis/model/order.h"

/* Any LIST_OF. */
typedef struct {
    void *at;
    size_t count;
} AnyList;

/* How the cells of a table become a list in each site or thread. */
typedef struct {
    size_t list_offset;
    size_t item_bytes;
    bool (*fill)(const Merger *merger, const Key *key, const void *cell, void *item);
    GCompareFunc order;
} ListRule;

ORDER(user_order, SiteUser, BY_WEIGHT(&a->weight, &b->weight))
ORDER(thread_order, SiteThread, BY_WEIGHT(&a->weight, &b->weight))
ORDER(policy_order, SitePolicy, BY_WEIGHT(&a->weight, &b->weight))
ORDER(displacement_order, SiteDisplacement, BY_WEIGHT(&a->weight, &b->weight))
ORDER(field_order, SiteField, BY_WEIGHT(&a->weight, &b->weight))
ORDER(toucher_order, SiteToucher,
      either(falling(a->bytes, b->bytes), falling(a->inherited_samples, b->inherited_samples)))
ORDER(matrix_order, MatrixCell, either(a->cpu_node - b->cpu_node, a->page_node - b->page_node))
ORDER(node_order, SiteNode, a->node - b->node)
ORDER(node_parts_order, SiteNodeParts, a->node - b->node)
ORDER(bin_order, SiteBin, falling(b->bin, a->bin))
ORDER(profile_order, SiteProfile, falling(b->profile, a->profile))

static bool fill_user(const Merger *merger, const Key *key, const void *cell, void *item)
{
    *(SiteUser *)item = (SiteUser){&merger->model->locations.at[key->b], *(const Weight *)cell};
    return true;
}

static bool fill_thread(const Merger *merger, const Key *key, const void *cell, void *item)
{
    SiteThread *user = item;
    *user = (SiteThread){&merger->model->threads.at[key->b], *(const BriefWeight *)cell,
                         .part_carries = table_find(&merger->cells[CELLS_PART_CARRIES], *key)};
    const uint8_t *parts = table_find(&merger->cells[CELLS_THREAD_PARTS], *key);
    if (parts)
        memcpy(user->parts, parts, sizeof user->parts);
    return true;
}

static bool fill_matrix(const Merger *merger G_GNUC_UNUSED, const Key *key, const void *cell,
                        void *item)
{
    *(MatrixCell *)item = (MatrixCell){(uint16_t)key->b, (uint16_t)key->c, *(const Weight *)cell};
    return true;
}

static bool fill_policy(const Merger *merger, const Key *key, const void *cell, void *item)
{
    *(SitePolicy *)item =
        (SitePolicy){*ITEM(merger->policies, ModelPolicy, key->b), *(const Weight *)cell};
    return true;
}

static bool fill_displacement(const Merger *merger, const Key *key, const void *cell, void *item)
{
    *(SiteDisplacement *)item = (SiteDisplacement){
        .policy = *ITEM(merger->policies, ModelPolicy, key->b),
        .cpu_node = (uint16_t)key->c,
        .page_node = (uint16_t)(key->c >> 16),
        .toucher_node = (uint16_t)key->d,
        .page_shift = (uint16_t)(key->d >> 16),
        .weight = *(const Weight *)cell,
    };
    return true;
}

static bool fill_field(const Merger *merger, const Key *key, const void *cell, void *item)
{
    *(SiteField *)item = (SiteField){merger_field(merger, key->b), *(const Weight *)cell};
    return true;
}

static bool fill_bin(const Merger *merger G_GNUC_UNUSED, const Key *key, const void *cell,
                     void *item)
{
    *(SiteBin *)item = (SiteBin){key->b, *(const BriefWeight *)cell};
    return true;
}

static bool fill_profile(const Merger *merger G_GNUC_UNUSED, const Key *key, const void *cell,
                         void *item)
{
    *(SiteProfile *)item = (SiteProfile){key->b, *(const Weight *)cell};
    return true;
}

static bool fill_toucher(const Merger *merger, const Key *key, const void *cell, void *item)
{
    const Model *model = merger->model;
    const ToucherCell *given = cell;
    *(SiteToucher *)item = (SiteToucher){
        &model->locations.at[key->b], &model->threads.at[key->c], (uint16_t)key->d,   given->bytes,
        given->unpinned_bytes,        given->inherited_samples,   given->remote_cost,
    };
    return given->bytes != 0 || given->inherited_samples > 0;
}

static bool fill_node(const Merger *merger G_GNUC_UNUSED, const Key *key, const void *cell,
                      void *item)
{
    const NodeCell *given = cell;
    *(SiteNode *)item = (SiteNode){(uint16_t)key->b, given->touched_bytes, given->resident_bytes};
    return given->touched_bytes != 0 || given->resident_bytes > 0;
}

static bool fill_node_parts(const Merger *merger G_GNUC_UNUSED, const Key *key, const void *cell,
                            void *item)
{
    const NodePartsCell *given = cell;
    SiteNodeParts *parts = item;
    parts->node = (uint16_t)key->b;
    memcpy(parts->samples, given->samples, sizeof parts->samples);
    memcpy(parts->touched_bytes, given->touched_bytes, sizeof parts->touched_bytes);
    return true;
}

#define SITE_LIST(list, Type, fill, order)                   \
    {                                                        \
        offsetof(ModelSite, list), sizeof(Type), fill, order \
    }

static const ListRule site_lists[CELLS_COUNT] = {
    [CELLS_USERS] = SITE_LIST(users, SiteUser, fill_user, user_order),
    [CELLS_THREADS] = SITE_LIST(threads, SiteThread, fill_thread, thread_order),
    [CELLS_MATRIX] = SITE_LIST(matrix, MatrixCell, fill_matrix, matrix_order),
    [CELLS_POLICIES] = SITE_LIST(policies, SitePolicy, fill_policy, policy_order),
    [CELLS_DISPLACEMENTS] =
        SITE_LIST(displacements, SiteDisplacement, fill_displacement, displacement_order),
    [CELLS_FIELDS] = SITE_LIST(fields, SiteField, fill_field, field_order),
    [CELLS_BINS] = SITE_LIST(bins, SiteBin, fill_bin, bin_order),
    [CELLS_TOUCHERS] = SITE_LIST(touchers, SiteToucher, fill_toucher, toucher_order),
    [CELLS_NODES] = SITE_LIST(nodes, SiteNode, fill_node, node_order),
    [CELLS_NODE_PARTS] = SITE_LIST(node_parts, SiteNodeParts, fill_node_parts, node_parts_order),
};
static const ListRule profile_list = SITE_LIST(profiles, SiteProfile, fill_profile, profile_order);
static const ListRule thread_matrix = {offsetof(ModelThread, matrix), sizeof(MatrixCell),
                                       fill_matrix, matrix_order};

/* Deals the cells out to the holders that their keys begin with, and empties the table. */
static void deal(Merger *merger, Table *table, const ListRule *rule, void *holders, size_t count,
                 size_t holder_bytes)
{
    g_autofree AnyList *lists = g_new0(AnyList, count + 1);
    for (size_t i = 0; i < table->count; i++)
        lists[table_key(table, i)->a].count++;
    char *next = model_allocate(merger->model, table->count, rule->item_bytes);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = lists[i].count * rule->item_bytes;
        lists[i] = (AnyList){next, 0};
        next += bytes;
    }
    for (size_t i = 0; i < table->count; i++) {
        AnyList *list = &lists[table_key(table, i)->a];
        list->count += rule->fill(merger, table_key(table, i), table_value(table, i),
                                  (char *)list->at + list->count * rule->item_bytes);
    }
    for (size_t i = 0; i < count; i++) {
        if (lists[i].count > 1)
            qsort(lists[i].at, lists[i].count, rule->item_bytes, rule->order);
        memcpy((char *)holders + i * holder_bytes + rule->list_offset, &lists[i], sizeof(AnyList));
    }
    table_clear(table);
}

void merger_list_matrices(Merger *merger)
{
    Model *model = merger->model;
    Table *cells = &merger->cells[CELLS_THREAD_MATRIX];
    Table whole = cells_make(CELLS_MATRIX, &merger->usage);
    for (size_t i = 0; i < cells->count; i++) {
        const Key *key = table_key(cells, i);
        weight_add(table_get(&whole, (Key){0, key->b, key->c}), table_value(cells, i));
    }
    ListRule overall = thread_matrix;
    overall.list_offset = 0;
    deal(merger, &whole, &overall, &model->matrix, 1, sizeof(Matrix));
    deal(merger, cells, &thread_matrix, model->threads.at, model->threads.count,
         sizeof(ModelThread));
}

void merger_list_site_cells(Merger *merger)
{
    Model *model = merger->model;
    ModelSite *sites = model->sites.at;
    size_t count = model->sites.count;
    for (CellKind which = 0; which < CELLS_COUNT; which++) {
        if (site_lists[which].fill)
            deal(merger, &merger->cells[which], &site_lists[which], sites, count, sizeof *sites);
    }
    deal(merger, &merger->site_profiles, &profile_list, sites, count, sizeof *sites);
    for (size_t i = 0; i < count; i++)
        site_keep_sound_fields(&sites[i]);
    /* The threads' carries point into this table. */
    model_adopt(model, g_steal_pointer(&merger->cells[CELLS_PART_CARRIES].cells));
}
