/* Adds one analysis's cross tables to the merger's, under the merger's ids. */
#include "analysis/model/draft.h"

enum { LEAST_SHARED_HUGE_PAGE_SAMPLES = 8 };

static Key policy_key(Intake *intake, uint32_t site, uint32_t id)
{
    ModelPolicy policy = model_policy(intake->merger->model, *policy_at(intake->analysis, id));
    g_autofree char *key =
        g_strdup_printf("%s %s %d", policy.mode_name, policy.nodes, policy.is_range);
    bool is_new = false;
    Registry *policies = &intake->merger->policies;
    uint32_t index = registry_get(policies, model_text(intake->merger->model, key), &is_new);
    *ITEM(*policies, ModelPolicy, index) = policy;
    return (Key){site, index};
}

static Key translate(Intake *intake, CellKind which, Key key)
{
    key.a = which == CELLS_THREAD_MATRIX ? key.a + intake->first_thread : intake->sites[key.a];
    if (key.a == NO_SITE)
        return key;
    if (which == CELLS_USERS || which == CELLS_TOUCHERS)
        key.b = intake_location(intake, key.b);
    if (which == CELLS_THREADS || which == CELLS_THREAD_PARTS)
        key.b += intake->first_thread;
    if (which == CELLS_TOUCHERS)
        key.c += intake->first_thread;
    if (which == CELLS_BINS)
        key.b /= intake->merger->timeline.bin_ns / intake->analysis->timeline.bin_ns;
    return which == CELLS_POLICIES ? policy_key(intake, key.a, key.b) : key;
}

/* Every cell is a row of doubles, or for the parts a row of floats. */
static void add_cell(CellKind which, void *sum, const void *part, size_t bytes)
{
    bool is_float = which == CELLS_THREAD_PARTS || which == CELLS_NODE_PARTS;
    for (size_t k = 0; is_float && k < bytes / sizeof(float); k++)
        ((float *)sum)[k] += ((const float *)part)[k];
    for (size_t k = 0; !is_float && k < bytes / sizeof(double); k++)
        ((double *)sum)[k] += ((const double *)part)[k];
}

static void take_cells(Intake *intake, CellKind which)
{
    const Table *given = &intake->analysis->cells[which];
    for (size_t next = 0; next < given->count;) {
        Key keys[TABLE_MAX_LANES];
        const void *parts[TABLE_MAX_LANES];
        void *sums[TABLE_MAX_LANES];
        size_t used = 0;
        for (; next < given->count && used < TABLE_MAX_LANES; next++) {
            keys[used] = translate(intake, which, *table_key(given, next));
            parts[used] = table_value(given, next);
            used += keys[used].a != NO_SITE;
        }
        table_get_many(&intake->merger->cells[which], keys, used, sums);
        for (size_t i = 0; i < used; i++)
            add_cell(which, sums[i], parts[i], given->stride - sizeof(Key));
    }
}

static void take_huge_pages(Intake *intake)
{
    typedef struct {
        Weight weight;
        double main_user_samples;
    } HugePage;
    const Table *uses = &intake->analysis->cells[CELLS_HUGE_PAGES];
    Table pages = table_make(sizeof(HugePage), &intake->merger->usage);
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
            ITEM(intake->merger->sites, ModelSite, intake->sites[table_key(&pages, i)->a]);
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

void intake_cells(Intake *intake)
{
    for (CellKind which = 0; which < CELLS_COUNT; which++) {
        if (which != CELLS_HUGE_PAGES)
            take_cells(intake, which);
    }
    take_huge_pages(intake);
}
