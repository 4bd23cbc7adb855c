/* How much slower or faster each node's memory is for each node's CPUs than their own DRAM. */
#pragma once

#include "analysis/model/model.h"

/* Where the factors for remote memory come from, from the worst source to the best. */
typedef enum {
    LINKS_ASSUMED,   /* the firmware gives no distances */
    LINKS_DISTANCES, /* the firmware's, or the emulated machine's */
    LINKS_MEASURED,  /* by numaprof doctor --measure */
} LinkSource;

typedef struct Links Links;

Links *links_new(const Model *model);

LinkSource links_source(const Links *links);

/* "assumed", "distances" or "measured". */
const char *link_source_name(LinkSource source);

typedef struct {
    Place place;
    float slowdown; /* 1 for the CPUs' own DRAM, and under 1 for the HBM beside them */
} Link;

/* A node that is unknown, or not in the topology, gives PLACE_UNPLACED. */
Link links_between(const Links *links, uint16_t cpu_node, uint16_t page_node);

void links_free(Links *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Links, links_free)
