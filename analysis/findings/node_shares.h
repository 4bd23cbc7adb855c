/* How a cost is divided among the nodes. */
#pragma once

#include "analysis/model/model.h"

#define ADVICE_MAX_NODES 1024

typedef struct {
    double share[ADVICE_MAX_NODES];
    uint16_t top; /* the node with the most */
    size_t count; /* of the nodes with a real part in it */
} NodeShares;

/* `users` goes by the node of the CPU, and `homes` by the node of the page. */
void shares_from_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix);

/* To sum several things, start from {0}, add to `share`, and normalise once. */
void shares_add_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix);
void shares_normalise(NodeShares *shares);

bool shares_includes(const NodeShares *shares, size_t node);

/* Such as "node 0 (52%) and node 1 (48%)", for g_free(). */
char *shares_describe(const NodeShares *shares);

/* Such as "0,1", for g_free(). */
char *shares_node_list(const NodeShares *shares);
