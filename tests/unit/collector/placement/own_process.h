/* The test's own process as a target, and the records that come of watching it. */
#pragma once

#include "collector/placement/page_locator.h"

typedef struct {
    int pidfd;
    FrameMap *frames;
    Sequencer *out;
    PageLocator *locator;
    GPtrArray *events; /* these four are filled by own_process_collect() */
    GArray *page_runs;
    GArray *touches;
    GString *notes;
} OwnProcess;

/* Skips the test where the kernel refuses move_pages. */
OwnProcess *own_process_new(void);

/* Replaces the records with those that have come since the last call. */
void own_process_collect(OwnProcess *process);

void own_process_free(OwnProcess *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwnProcess, own_process_free)

/* Untouched small pages, in an area of their own. */
char *own_process_map(size_t pages);

/* By get_mempolicy, which the product does not use. */
int own_process_node_of(const void *address);
