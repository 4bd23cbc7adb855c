/* How a site is used, boiled down to what the rules ask. */
#pragma once

#include "analysis/model/model.h"

#define ADVICE_MAX_NODES 1024

/* Cost by node. */
typedef struct {
    double share[ADVICE_MAX_NODES];
    uint16_t top; /* the node with the most */
    size_t count; /* of the nodes with a real part in it */
} NodeShares;

typedef enum {
    SHARING_ONE_NODE,    /* its threads run on one node */
    SHARING_PARTITIONED, /* each page is mostly used from one node */
    SHARING_EVERYWHERE,  /* the same pages are used from several nodes */
    SHARING_UNKNOWN,     /* one of the last two */
} Sharing;

typedef struct {
    const ModelSite *site;
    Weight weight;
    Share remote;
    double bytes;     /* live at once */
    NodeShares users; /* by the node of the CPU */
    NodeShares homes; /* by the node of the page */
    size_t threads;
    Sharing sharing;
    bool explained; /* a finding has claimed its remote cost */

    /* Of the pages' first touches; the first is NULL where too few of them are known. */
    const SiteToucher *toucher;
    double toucher_thread_share; /* of that toucher's thread, at any line */
} SiteUse;

void shares_from_matrix(NodeShares *users, NodeShares *homes, const Matrix *matrix);

/* Such as "node 0 (52%) and node 1 (48%)", for g_free(). */
char *shares_describe(const NodeShares *shares);

/* Such as "0,1", for g_free(). */
char *shares_node_list(const NodeShares *shares);

bool shares_includes(const NodeShares *shares, size_t node);

void site_use_measure(SiteUse *use, const ModelSite *site);

/* Gives FindingSite.split. */
void site_use_split(const SiteUse *use, uint16_t split[SITE_PARTS]);

/* The timer cannot see cache hits, so it overstates the remote cost of data this small. */
bool site_fits_cache(const Model *model, const SiteUse *use);

bool site_is_fortran(const ModelSite *site);
bool site_is_cplusplus(const ModelSite *site);
