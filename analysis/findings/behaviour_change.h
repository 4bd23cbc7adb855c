/* Finds the moments at which the use of an allocation site changes by more than sampling noise. */
#pragma once

#include "analysis/model/model.h"

/* A ratio of two figures of a Weight. */
typedef struct {
    const char *name; /* for programs */
    const char *words;
    size_t part; /* offsets in a Weight */
    size_t whole;
} Behaviour;

typedef struct {
    const ModelSite *site;
    const Behaviour *behaviour;
    double score; /* the size of the change, in standard errors */
    uint32_t bin; /* the first of Model.timeline after the change */
    double before;
    double after;
} BehaviourChange;

/* An array of BehaviourChange, with the clearest one for each site and behaviour. The model needs
 * DETAIL_SITE_BINS. */
GArray *behaviour_changes_find(const Model *model);
