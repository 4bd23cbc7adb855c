#include "analysis/findings/traffic.h"

#include <math.h>

void traffic_add(Traffic *traffic, uint16_t cpu_node, uint16_t page_node, double memory_cost)
{
    Link link = links_between(traffic->links, cpu_node, page_node);
    if (link.place == PLACE_UNPLACED)
        return;
    traffic->total += memory_cost;
    if (link.place != PLACE_LOCAL && link.place != PLACE_HBM_LOCAL)
        traffic->remote += memory_cost;
    traffic->asked[cpu_node] += memory_cost;
    traffic->asked_slowed[cpu_node] += memory_cost * link.slowdown;
    traffic->served[page_node] += memory_cost;
    traffic->served_slowed[page_node] += memory_cost * MIN(link.slowdown, 1);
}

void traffic_add_matrix(Traffic *traffic, const Matrix *matrix)
{
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        traffic_add(traffic, cell->cpu_node, cell->page_node, cell->weight.memory_cost);
    }
}

static uint16_t largest(const double *by_node)
{
    uint16_t found = 0;
    for (uint16_t node = 1; node < MAX_NODES; node++) {
        if (by_node[node] > by_node[found])
            found = node;
    }
    return found;
}

static double most(const double *by_node)
{
    return by_node[largest(by_node)];
}

/* Threads wait for each other, so the slowest node sets the pace. It is held up either by the
 * distance to its data, or by the queue at the memory that serves most. */
TrafficFigures traffic_figures(const Traffic *traffic)
{
    if (!(traffic->total > 0))
        return (TrafficFigures){NAN, NODE_UNKNOWN, NAN, 1};
    return (TrafficFigures){
        .remote_share = traffic->remote / traffic->total,
        .busiest_node = largest(traffic->served),
        .busiest_share = most(traffic->served) / traffic->total,
        .slowdown =
            MAX(most(traffic->asked_slowed), most(traffic->served_slowed)) / most(traffic->asked),
    };
}

TrafficFigures traffic_of_matrix(const Links *links, const Matrix *matrix)
{
    Traffic traffic = {links};
    traffic_add_matrix(&traffic, matrix);
    return traffic_figures(&traffic);
}
