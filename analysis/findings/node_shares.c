#include "analysis/findings/node_shares.h"

#include "base/format.h"

#define MOST_NODES_DESCRIBED 4

void shares_normalise(NodeShares *shares)
{
    double total = 0;
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++) {
        total += shares->share[node];
        if (shares->share[node] > shares->share[shares->top])
            shares->top = (uint16_t)node;
    }
    for (size_t node = 0; total > 0 && node < ADVICE_MAX_NODES; node++)
        shares->share[node] /= total;
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++)
        shares->count += shares_includes(shares, node);
}

/* Relative to the top node, so that it holds for 2 nodes and for 24. */
bool shares_includes(const NodeShares *shares, size_t node)
{
    return shares->share[node] > shares->share[shares->top] / 8;
}

void shares_add_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix)
{
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        if (cell->cpu_node < ADVICE_MAX_NODES && cell->page_node < ADVICE_MAX_NODES) {
            users->share[cell->cpu_node] += cell->weight.memory_cost;
            homes->share[cell->page_node] += cell->weight.memory_cost;
        }
    }
}

void shares_from_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix)
{
    *users = *homes = (NodeShares){0};
    shares_add_matrix(users, homes, matrix);
    shares_normalise(users);
    shares_normalise(homes);
}

char *shares_describe(const NodeShares *shares)
{
    if (shares->count > MOST_NODES_DESCRIBED)
        return g_strdup_printf("%zu nodes (node %u most, with %s)", shares->count, shares->top,
                               format_percent(shares->share[shares->top]).text);
    GString *text = g_string_new(NULL);
    for (size_t node = 0, left = shares->count; left; node++) {
        if (!shares_includes(shares, node))
            continue;
        left--;
        g_string_append_printf(text, "node %zu (%s)%s", node,
                               format_percent(shares->share[node]).text,
                               left > 1 ? ", "
                               : left   ? " and "
                                        : "");
    }
    return g_string_free(text, false);
}

char *shares_node_list(const NodeShares *shares)
{
    GString *text = g_string_new(NULL);
    for (size_t node = 0; node < ADVICE_MAX_NODES; node++) {
        if (shares_includes(shares, node))
            g_string_append_printf(text, "%s%zu", text->len ? "," : "", node);
    }
    return g_string_free(text, false);
}
