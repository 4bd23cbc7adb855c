/* On which node a thread was seen running, and when. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Where a thread was seen running. Short stays merge once there are hundreds. */
typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint16_t node;
    bool mixed; /* merged from stays on several nodes, of which `node` was the longest */
} NodeStay;

/* Start from {0}. */
typedef struct {
    bool has_begun;
    NodeStay present;
    GArray *earlier; /* NodeStay, in time order; NULL for none */
    uint64_t node_changes;
} Stays;

/* Ends the present stay and begins another. The bytes that this takes are added to `usage`. */
void stays_move(Stays *stays, uint16_t node, uint64_t time_ns, size_t *usage);

void stays_clear(Stays *stays);

static inline void stays_add_sample(Stays *stays, uint16_t node, uint64_t time_ns, size_t *usage)
{
    if (node != stays->present.node || !stays->has_begun)
        stays_move(stays, node, time_ns, usage);
    stays->present.end_ns = MAX(stays->present.end_ns, time_ns);
}
