#include "analysis/comparison/site_match.h"

#include <string.h>

/* Aligning takes the product of the two counts; past this, sites pair off in order instead. */
#define MOST_ALIGNED_PAIRS 4000000

enum { BEFORE, AFTER, SIDES };

typedef struct {
    GPtrArray *sites[SIDES];
} Group;

typedef char *KeyFn(const DiffSite *site);

static Group *group_new(void)
{
    Group *group = g_new(Group, 1);
    *group = (Group){{g_ptr_array_new(), g_ptr_array_new()}};
    return group;
}

static void group_free(void *pointer)
{
    Group *group = pointer;
    g_ptr_array_unref(group->sites[BEFORE]);
    g_ptr_array_unref(group->sites[AFTER]);
    g_free(group);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_free)

/* Builds may sit in different folders. */
static const char *file_name(const DiffSite *site)
{
    const char *file = site->frame.file ? site->frame.file : "";
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

static char *key_by_function(const DiffSite *site)
{
    if (site->identity || !(site->frame.line || site->frame.function))
        return g_strconcat("name\n", site->identity ? site->identity : site->name, NULL);
    return g_strconcat("code\n", file_name(site), "\n", site->frame.function, NULL);
}

static char *key_by_function_and_variable(const DiffSite *site)
{
    g_autofree char *function = site->variable ? key_by_function(site) : NULL;
    return function ? g_strconcat(function, "\n", site->variable, NULL) : NULL;
}

/* These two are for a function that was renamed, or moved to another file. */
static char *key_by_variable(const DiffSite *site)
{
    return site->identity ? NULL : g_strdup(site->variable);
}

static char *key_by_size(const DiffSite *site)
{
    return !site->identity && site->bytes > 0 ? g_strdup_printf("%.0f", site->bytes) : NULL;
}

static GPtrArray *group_by(const Group *all, KeyFn *key_of)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int side = BEFORE; side < SIDES; side++) {
        for (size_t i = 0; i < all->sites[side]->len; i++) {
            DiffSite *site = all->sites[side]->pdata[i];
            g_autofree char *key = key_of(site);
            Group *group = key ? g_hash_table_lookup(by_key, key) : NULL;
            if (!group) {
                g_ptr_array_add(groups, group = group_new());
                if (key)
                    g_hash_table_insert(by_key, g_steal_pointer(&key), group);
            }
            g_ptr_array_add(group->sites[side], site);
        }
    }
    return groups;
}

static int by_line(const void *a, const void *b)
{
    const DiffSite *left = *(DiffSite *const *)a;
    const DiffSite *right = *(DiffSite *const *)b;
    if (left->frame.line != right->frame.line)
        return left->frame.line < right->frame.line ? -1 : 1;
    int order = strcmp(left->name, right->name);
    return order ? order : g_strcmp0(left->variable, right->variable);
}

/* Size outweighs position, because lines shift and neighbours slide into each other's place. */
static uint32_t likeness(const DiffSite *a, const DiffSite *b, bool equally_many)
{
    bool same_size = a->bytes > 0 && a->bytes == b->bytes;
    bool same_place =
        a->frame.line - a->frame.function_line == b->frame.line - b->frame.function_line;
    /* Two names are two arrays, unless nothing but the name has changed. */
    if (a->variable && b->variable && !g_str_equal(a->variable, b->variable) &&
        !(same_size && same_place))
        return 0;
    uint32_t score = 4 * same_size + 2 * same_place + (a->frame.line == b->frame.line);
    /* One more pair is worth more than any likeness of the others. */
    return score || equally_many ? score + 8 : 0;
}

static void add_pair(GArray *matches, MatchKind kind, const DiffSite *before, const DiffSite *after)
{
    if (kind == MATCH_SHIFTED && before->frame.line == after->frame.line)
        kind = MATCH_SAME;
    SiteMatch match = {kind, before, after};
    g_array_append_val(matches, match);
}

/* Finds the best pairing that keeps the order of lines, and adds the sites left over to `rest`. */
static void align(const Group *group, GArray *matches, Group *rest)
{
    DiffSite **a = (DiffSite **)group->sites[BEFORE]->pdata;
    DiffSite **b = (DiffSite **)group->sites[AFTER]->pdata;
    size_t rows = group->sites[BEFORE]->len;
    size_t columns = group->sites[AFTER]->len;
    bool even = rows == columns;
    bool in_order = rows * columns > MOST_ALIGNED_PAIRS;
    g_autofree uint32_t *best = g_new0(uint32_t, in_order ? 1 : (rows + 1) * (columns + 1));
#define BEST(i, j) best[(i) * (columns + 1) + (j)]
    for (size_t i = rows; !in_order && i-- > 0;) {
        for (size_t j = columns; j-- > 0;)
            BEST(i, j) = MAX(MAX(BEST(i + 1, j), BEST(i, j + 1)),
                             BEST(i + 1, j + 1) + likeness(a[i], b[j], even));
    }

    size_t i = 0;
    size_t j = 0;
    while (i < rows && j < columns) {
        uint32_t score = likeness(a[i], b[j], even);
        if (score && (in_order || BEST(i, j) == BEST(i + 1, j + 1) + score))
            add_pair(matches, MATCH_SHIFTED, a[i++], b[j++]);
        else if (in_order ? by_line(&a[i], &b[j]) < 0 : BEST(i, j) == BEST(i + 1, j))
            g_ptr_array_add(rest->sites[BEFORE], a[i++]);
        else
            g_ptr_array_add(rest->sites[AFTER], b[j++]);
    }
    while (i < rows)
        g_ptr_array_add(rest->sites[BEFORE], a[i++]);
    while (j < columns)
        g_ptr_array_add(rest->sites[AFTER], b[j++]);
}

/* A profile that shows only one caller of a wrapper, and has no names, keeps the site in there. */
static bool is_wrapper_of(const DiffSite *wrapper, const DiffSite *site)
{
    for (size_t i = 0; wrapper->frame.function && i < site->wrapper_count; i++) {
        if (g_strcmp0(site->wrappers[i].function, wrapper->frame.function) == 0)
            return true;
    }
    return false;
}

static bool was_moved(const Group *group)
{
    if (group->sites[BEFORE]->len != 1 || group->sites[AFTER]->len != 1)
        return false;
    const DiffSite *before = group->sites[BEFORE]->pdata[0];
    const DiffSite *after = group->sites[AFTER]->pdata[0];
    if (before->variable && after->variable)
        return g_str_equal(before->variable, after->variable) &&
               (before->bytes == after->bytes || g_str_equal(file_name(before), file_name(after)));
    return (before->frame.file && g_str_equal(file_name(before), file_name(after))) ||
           (before->frame.function && !g_strcmp0(before->frame.function, after->frame.function)) ||
           is_wrapper_of(before, after) || is_wrapper_of(after, before);
}

static void pair_if_moved(const Group *group, GArray *matches, Group *rest)
{
    if (was_moved(group)) {
        add_pair(matches, MATCH_MOVED, group->sites[BEFORE]->pdata[0],
                 group->sites[AFTER]->pdata[0]);
        return;
    }
    for (int side = BEFORE; side < SIDES; side++)
        g_ptr_array_extend(rest->sites[side], group->sites[side], NULL, NULL);
}

/* Each round groups the sites that are still unpaired, and pairs what it can within a group. */
static const struct {
    KeyFn *key_of;
    void (*pair)(const Group *group, GArray *matches, Group *rest);
} rounds[] = {
    {key_by_function_and_variable, align},
    {key_by_function, align},
    {key_by_variable, pair_if_moved},
    {key_by_size, pair_if_moved},
};

GArray *site_match_all(const GArray *before, const GArray *after)
{
    g_autoptr(Group) rest = group_new();
    for (int side = BEFORE; side < SIDES; side++) {
        const GArray *sites = side == BEFORE ? before : after;
        for (size_t i = 0; i < sites->len; i++)
            g_ptr_array_add(rest->sites[side], &g_array_index(sites, DiffSite, i));
    }

    GArray *matches = g_array_new(false, false, sizeof(SiteMatch));
    for (size_t round = 0; round < G_N_ELEMENTS(rounds); round++) {
        g_autoptr(Group) unpaired = rest;
        rest = group_new();
        for (int side = BEFORE; side < SIDES; side++)
            g_ptr_array_sort(unpaired->sites[side], by_line);
        g_autoptr(GPtrArray) groups = group_by(unpaired, rounds[round].key_of);
        for (size_t i = 0; i < groups->len; i++)
            rounds[round].pair(groups->pdata[i], matches, rest);
    }
    for (size_t i = 0; i < rest->sites[BEFORE]->len; i++)
        add_pair(matches, MATCH_REMOVED, rest->sites[BEFORE]->pdata[i], NULL);
    for (size_t i = 0; i < rest->sites[AFTER]->len; i++)
        add_pair(matches, MATCH_ADDED, NULL, rest->sites[AFTER]->pdata[i]);
    return matches;
}
