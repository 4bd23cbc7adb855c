/* Where a process's pages live now. Answers expire, because the kernel moves pages. */
#pragma once

#include <sys/types.h>

#include "collector/placement/frame_map.h"
#include "proto/sequencer.h"

typedef struct PageLocator PageLocator;

/* Borrows the pidfd, which it rechecks after each query by pid. Notes go to `out`. */
PageLocator *page_locator_new(pid_t pid, int pidfd, const FrameMap *frames, Sequencer *out);

/* Takes /proc/PID/pagemap, opened with privilege. An exec needs a new one. */
void page_locator_set_pagemap(PageLocator *locator, int fd);

/* Sets the node of each sample, all of this process, or leaves it NODE_UNKNOWN. */
void page_locator_resolve(PageLocator *locator, Sample *samples, size_t count);

/* Adds approximate touches of this process to `out`, split by node, less those that were reads
 * of the zero page. */
void page_locator_place_touches(PageLocator *locator, const Touch *touches, size_t count);

/* The node of each page now. A page that has no memory gets a number above every node's. */
void page_locator_look_up(PageLocator *locator, const uint64_t *pages, size_t count,
                          uint16_t *nodes);

/* The most pages that one call of page_locator_scan() looks at. */
#define PAGE_LOCATOR_SCAN_PAGES 1024

/* Adds to `runs` the PageRuns of the resident pages in `range`, whose page_shift gives the step.
 * It extends the last run where it can, and returns how many bytes of the range it covered. */
uint64_t page_locator_scan(PageLocator *locator, const PageRun *range, GArray *runs);

void page_locator_free(PageLocator *locator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageLocator, page_locator_free)
