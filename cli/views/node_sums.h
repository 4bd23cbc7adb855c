/* Bytes, samples and cost summed by node, and how they are spread over the nodes in words. */
#pragma once

#include "analysis/model/model.h"

typedef struct {
    uint16_t node;
    double bytes;
    double samples;
    double cost;
} NodeSum;

/* An array of NodeSum by rising node, in which an unknown node comes last. */
GArray *node_sums_new(void);
void node_sums_add(GArray *sums, NodeSum part);

typedef enum { BY_CPU_NODE, BY_PAGE_NODE } MatrixAxis;

GArray *node_sums_of_matrix(const Matrix *matrix, MatrixAxis axis);

typedef enum { BY_BYTES, BY_SAMPLES } NodeMeasure;

/* Such as "node 0 (75%), node 1 (25%)" or "nodes 0-3 evenly", for g_free(). */
char *node_sums_describe(const GArray *sums, NodeMeasure measure);
