/* Whether the nodes that use some data keep to parts of their own. */
#pragma once

#include "analysis/model/model.h"

typedef enum {
    SHARING_UNKNOWN,    /* the samples are too few */
    SHARING_ONE_NODE,   /* its threads run on one node */
    SHARING_CONTIGUOUS, /* each node uses a few long stretches of a block */
    SHARING_SCATTERED,  /* each page is mostly used from one node, but in no such order */
    SHARING_EVERYWHERE, /* the same pages are used from several nodes */
} SharingKind;

typedef struct {
    SharingKind kind;
    uint16_t main_node; /* the one that uses it most */
    double mixing;      /* the chance that two accesses to one place come from different nodes */

    /* SHARING_CONTIGUOUS only: the nodes of as few equal pieces as describe the use well, and
     * whether equal pieces for the busy threads, in their order, do so too. */
    uint16_t pieces[SITE_PARTS];
    size_t piece_count;
    bool follows_threads;
} Sharing;

/* The samples of one site, or of several that are taken to be used alike. */
typedef struct SharingEvidence SharingEvidence;

SharingEvidence *sharing_evidence_new(void);
void sharing_evidence_add(SharingEvidence *evidence, const ModelSite *site);
void sharing_evidence_free(SharingEvidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SharingEvidence, sharing_evidence_free)

Sharing sharing_judge(const SharingEvidence *evidence);

/* Whether some placement would make nearly all accesses local. */
bool sharing_is_separable(const Sharing *sharing);
