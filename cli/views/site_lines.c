#include "cli/views/site_lines.h"

/* Orders by the first figure, falling, and by the second where the first is equal. */
static int compare_falling(double a_first, double b_first, double a_second, double b_second)
{
    double excess = a_first != b_first ? b_first - a_first : b_second - a_second;
    return (excess > 0) - (excess < 0);
}

/* The index of the line's element in `lines`, which gets a zeroed one for a new line. `places` maps
 * lines to those indexes. */
static guint place_of(GHashTable *places, GArray *lines, const ModelLine *line)
{
    void *place = NULL;
    if (g_hash_table_lookup_extended(places, line, NULL, &place))
        return GPOINTER_TO_UINT(place);
    g_hash_table_insert(places, (void *)line, GUINT_TO_POINTER(lines->len));
    return g_array_set_size(lines, lines->len + 1)->len - 1;
}

static int worst_toucher_first(const void *left, const void *right)
{
    const TouchingLine *a = left;
    const TouchingLine *b = right;
    if (a->remote_cost != b->remote_cost)
        return a->remote_cost > b->remote_cost ? -1 : 1;
    return compare_falling(a->bytes, b->bytes, a->inherited_samples, b->inherited_samples);
}

void touching_line_add(TouchingLine *sum, const SiteToucher *toucher)
{
    if (!sum->line)
        *sum = (TouchingLine){toucher->location->line, toucher->thread,
                              .threads = g_hash_table_new(NULL, NULL), .nodes = node_sums_new()};
    g_hash_table_add(sum->threads, (void *)toucher->thread);
    sum->bytes += toucher->bytes;
    sum->unpinned_bytes += toucher->unpinned_bytes;
    sum->inherited_samples += toucher->inherited_samples;
    sum->remote_cost += toucher->remote_cost;
    node_sums_add(sum->nodes, (NodeSum){toucher->node, toucher->bytes, toucher->inherited_samples});
}

void touching_line_clear(void *line)
{
    TouchingLine *sum = line;
    g_clear_pointer(&sum->threads, g_hash_table_unref);
    g_clear_pointer(&sum->nodes, g_array_unref);
}

GArray *site_touching_lines(const ModelSite *site)
{
    GArray *lines = g_array_new(FALSE, TRUE, sizeof(TouchingLine));
    g_array_set_clear_func(lines, touching_line_clear);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        guint place = place_of(places, lines, toucher->location->line);
        touching_line_add(&g_array_index(lines, TouchingLine, place), toucher);
    }
    g_array_sort(lines, worst_toucher_first);
    return lines;
}

static int worst_user_first(const void *left, const void *right)
{
    const Weight *a = &((const UsingLine *)left)->weight;
    const Weight *b = &((const UsingLine *)right)->weight;
    if (a->remote_cost != b->remote_cost)
        return a->remote_cost > b->remote_cost ? -1 : 1;
    return compare_falling(a->cost, b->cost, a->samples, b->samples);
}

GArray *site_using_lines(const ModelSite *site)
{
    GArray *lines = g_array_new(FALSE, TRUE, sizeof(UsingLine));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < site->users.count; i++) {
        const SiteUser *user = &site->users.at[i];
        guint place = place_of(places, lines, user->location->line);
        UsingLine *sum = &g_array_index(lines, UsingLine, place);
        sum->line = user->location->line;
        weight_add(&sum->weight, &user->weight);
    }
    g_array_sort(lines, worst_user_first);
    return lines;
}
