#include "cli/views/node_sums.h"

#include "base/format.h"
#include "base/id_list.h"

enum { MOST_NAMED_NODES = 6 };

GArray *node_sums_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(NodeSum));
}

void node_sums_add(GArray *sums, NodeSum part)
{
    guint at = 0;
    while (at < sums->len && g_array_index(sums, NodeSum, at).node < part.node)
        at++;
    if (at == sums->len || g_array_index(sums, NodeSum, at).node != part.node)
        g_array_insert_vals(sums, at, &(NodeSum){part.node}, 1);
    NodeSum *sum = &g_array_index(sums, NodeSum, at);
    sum->bytes += part.bytes;
    sum->samples += part.samples;
    sum->cost += part.cost;
}

GArray *node_sums_of_matrix(const Matrix *matrix, MatrixAxis axis)
{
    GArray *sums = node_sums_new();
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        node_sums_add(sums, (NodeSum){axis == BY_CPU_NODE ? cell->cpu_node : cell->page_node,
                                      .samples = cell->weight.samples, .cost = cell->weight.cost});
    }
    return sums;
}

static double amount_at(const GArray *sums, guint index, NodeMeasure measure)
{
    const NodeSum *sum = &g_array_index(sums, NodeSum, index);
    return measure == BY_BYTES ? sum->bytes : sum->samples;
}

char *node_sums_describe(const GArray *sums, NodeMeasure measure)
{
    double total = 0;
    for (guint i = 0; i < sums->len; i++)
        total += amount_at(sums, i, measure);
    double least = 1;
    double most = 0;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < sums->len; i++) {
        uint32_t node = g_array_index(sums, NodeSum, i).node;
        double share = amount_at(sums, i, measure) / total;
        if (!(share >= 0.005))
            continue;
        /* With a part on an unknown node, nothing can be called even. */
        least = node != NODE_UNKNOWN ? MIN(least, share) : 0;
        most = MAX(most, share);
        if (node != NODE_UNKNOWN) {
            g_array_append_val(ids, node);
            phrase_add(text, ", ", "node %u", node);
        } else {
            phrase_add(text, ", ", "an unknown node");
        }
        if (share < 0.995)
            g_string_append_printf(text, " (%s)", format_percent(share).text);
    }
    g_autofree char *list = id_list_format((const uint32_t *)ids->data, ids->len);
    if (ids->len > 1 && most < 1.2 * least)
        return g_strdup_printf("nodes %s evenly", list);
    if (ids->len > MOST_NAMED_NODES)
        return g_strdup_printf("nodes %s (at most %s each)", list, format_percent(most).text);
    return g_strdup(text->str);
}
