/* Sums up memory cost by the node that asks and the node that serves, and says how good that
 * placement is. docs/gain.md states the model. */
#pragma once

#include "analysis/findings/links.h"
#include "analysis/replay/node_map.h"

/* Start from {links}. */
typedef struct {
    const Links *links;
    double total;
    double remote;
    double asked[MAX_NODES];         /* by CPU node */
    double asked_slowed[MAX_NODES];  /* the same, with each part times its link's slowdown */
    double served[MAX_NODES];        /* by page node */
    double served_slowed[MAX_NODES]; /* the same, but less where the node is HBM */
} Traffic;

/* Cost from or to an unknown node is left out. */
void traffic_add(Traffic *traffic, uint16_t cpu_node, uint16_t page_node, double memory_cost);
void traffic_add_matrix(Traffic *traffic, const Matrix *matrix);

/* Without any traffic the shares are NAN, the node is unknown and the slowdown is 1. */
typedef struct {
    double remote_share;
    uint16_t busiest_node; /* whose memory serves most */
    double busiest_share;
    /* How many times longer the slowest node's threads wait for memory than they would if all of it
     * were their own node's DRAM. */
    double slowdown;
} TrafficFigures;

TrafficFigures traffic_figures(const Traffic *traffic);
TrafficFigures traffic_of_matrix(const Links *links, const Matrix *matrix);
