/* Tells data that several nodes use from data that is split among them, by who samples a piece of
 * it that was sampled before. */
#pragma once

#include "analysis/replay/access.h"

/* Only pages can prove that data is shared. Stretches come back sooner, and can prove a split. */
typedef enum { GRAIN_PAGE, GRAIN_STRETCH, GRAIN_COUNT } Grain;

typedef struct {
    double all[GRAIN_COUNT];
    double shared[GRAIN_COUNT]; /* the visitor before was another thread on another node */
} Revisits;

/* Remembers the last visitors of recent pieces. It is one block, for g_free(). */
typedef struct VisitLog VisitLog;

VisitLog *visit_log_new(void);

void visit_log_prefetch(const VisitLog *log, const Access *access);

/* `last_page` is the thread's own state, and starts as 0. */
void visit_log_add(VisitLog *log, const Access *access, uint64_t *last_page, Revisits *revisits);

void revisits_add(Revisits *sum, const Revisits *part);
