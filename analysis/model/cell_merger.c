/* Adds one analysis's cross tables to the merger's, under the merger's ids. */
#include <string.h>

#include "analysis/model/merger_state.h"
#include "analysis/tally/thread_parts.h"

enum { LEAST_SHARED_HUGE_PAGE_SAMPLES = 8 };

static uint32_t merge_policy(MergeSource *source, uint32_t id)
{
    ModelPolicy policy = model_policy(source->merger->model, *policy_at(source->run, id));
    g_autofree char *key =
        g_strdup_printf("%s %s %d", policy.mode_name, policy.nodes, policy.is_range);
    bool is_new = false;
    Registry *policies = &source->merger->policies;
    uint32_t index = registry_get(policies, model_text(source->merger->model, key), &is_new);
    *ITEM(*policies, ModelPolicy, index) = policy;
    return index;
}

static Key translate(void *context, CellKind which, Key key)
{
    MergeSource *source = context;
    key.a = which == CELLS_THREAD_MATRIX ? key.a + source->first_thread : source->sites[key.a];
    if (key.a == NO_SITE)
        return key;
    if (which == CELLS_USERS || which == CELLS_TOUCHERS)
        key.b = merge_location(source, key.b);
    if (which == CELLS_THREADS || which == CELLS_THREAD_PARTS || which == CELLS_PART_CARRIES)
        key.b += source->first_thread;
    if (which == CELLS_TOUCHERS)
        key.c += source->first_thread;
    if (which == CELLS_FIELDS)
        key.b = merge_field(source, key.b);
    if (which == CELLS_BINS)
        key.b /= source->merger->timeline.bin_ns / source->tally->timeline.bin_ns;
    if (which == CELLS_POLICIES || which == CELLS_DISPLACEMENTS)
        key.b = merge_policy(source, key.b);
    return key;
}

/* Such a cell is a row of doubles, or for the parts on a node a row of floats. */
static void add_cell(CellKind which, void *sum, const void *part, size_t bytes)
{
    bool is_float = which == CELLS_NODE_PARTS;
    for (size_t k = 0; is_float && k < bytes / sizeof(float); k++)
        ((float *)sum)[k] += ((const float *)part)[k];
    for (size_t k = 0; !is_float && k < bytes / sizeof(double); k++)
        ((double *)sum)[k] += ((const double *)part)[k];
}

/* Adding the threads' parts makes new carries, whose keys must not be changed a second time. */
G_STATIC_ASSERT(CELLS_PART_CARRIES < CELLS_THREAD_PARTS);

/* Returns the new key, with NO_SITE first for a cell that is to be left out. */
typedef Key Translator(void *context, CellKind which, Key key);

/* Adds the cells of `given` to the merger's `sums` under new keys. The two may be the same table.
 */
static void add_translated(Merger *merger, Table *sums, Table *given, CellKind which,
                           Translator *translator, void *context)
{
    size_t count = sums == given ? table_rewind(given) : given->count;
    size_t value_bytes = given->stride - sizeof(Key);
    g_autofree uint8_t *parts = g_malloc(TABLE_MAX_LANES * value_bytes);
    for (size_t next = 0; next < count;) {
        Key keys[TABLE_MAX_LANES];
        void *cells[TABLE_MAX_LANES];
        size_t used = 0;
        for (; next < count && used < TABLE_MAX_LANES; next++) {
            keys[used] = translator(context, which, *table_key(given, next));
            memcpy(parts + used * value_bytes, table_value(given, next), value_bytes);
            used += keys[used].a != NO_SITE;
        }
        table_get_many(sums, keys, used, cells);
        for (size_t i = 0; i < used; i++) {
            if (which == CELLS_THREAD_PARTS)
                thread_parts_add(merger->cells, keys[i], cells[i], parts + i * value_bytes);
            else
                add_cell(which, cells[i], parts + i * value_bytes, value_bytes);
        }
    }
}

static void take_cells(MergeSource *source, CellKind which)
{
    Table *given = &source->tally->cells[which];
    Table *sums = &source->merger->cells[which];
    bool moves = source->is_spent && sums->count == 0;
    if (moves)
        table_move(sums, given);
    add_translated(source->merger, sums, moves ? sums : given, which, translate, source);
}

static void take_huge_pages(MergeSource *source)
{
    typedef struct {
        Weight weight;
        double main_user_samples;
    } HugePage;
    const Table *uses = &source->tally->cells[CELLS_HUGE_PAGES];
    Table pages = table_make(sizeof(HugePage), &source->merger->usage);
    for (size_t i = 0; i < uses->count; i++) {
        const Key *key = table_key(uses, i);
        const Weight *weight = table_value(uses, i);
        HugePage *page = table_get(&pages, (Key){key->a, key->b, key->c});
        weight_add(&page->weight, weight);
        page->main_user_samples = MAX(page->main_user_samples, weight->samples);
    }
    for (size_t i = 0; i < pages.count; i++) {
        const HugePage *page = table_value(&pages, i);
        ModelSite *site =
            ITEM(source->merger->sites, ModelSite, source->sites[table_key(&pages, i)->a]);
        site->huge_pages++;
        weight_add(&site->on_huge_pages, &page->weight);
        if (page->weight.samples >= LEAST_SHARED_HUGE_PAGE_SAMPLES &&
            page->main_user_samples * 5 <= page->weight.samples * 4) {
            site->shared_huge_pages++;
            weight_add(&site->on_shared_huge_pages, &page->weight);
        }
    }
    table_clear(&pages);
}

static Key fold(void *folded, CellKind which G_GNUC_UNUSED, Key key)
{
    key.a = ((const uint32_t *)folded)[key.a];
    return key;
}

void merger_fold_cells(Merger *merger, const uint32_t *folded)
{
    for (CellKind which = 0; which < CELLS_COUNT; which++) {
        Table *table = &merger->cells[which];
        if (which != CELLS_THREAD_MATRIX)
            add_translated(merger, table, table, which, fold, (void *)folded);
    }
    Table *profiles = &merger->site_profiles;
    add_translated(merger, profiles, profiles, CELLS_THREADS, fold, (void *)folded);
}

void merge_cells(MergeSource *source)
{
    for (CellKind which = 0; which < CELLS_COUNT; which++) {
        if (which != CELLS_HUGE_PAGES)
            take_cells(source, which);
    }
    take_huge_pages(source);
}
