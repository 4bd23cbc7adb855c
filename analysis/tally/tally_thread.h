/* Owns a Tally, and fills it on a second thread once there is enough to add. The observer is called
 * on the same thread. */
#pragma once

#include "analysis/tally/tally.h"

typedef struct TallyThread TallyThread;

TallyThread *tally_thread_new(const AnalysisOptions *options);

/* These two copy what they are given, and keep its order. */
void tally_thread_add_accesses(TallyThread *thread, const Access *accesses, size_t count);
void tally_thread_add_event(TallyThread *thread, const ReplayEvent *event);

/* The only way to the tally. It waits until all is added, and holds until more is given. */
Tally *tally_thread_wait(TallyThread *thread);

/* About the bytes that the tally took a moment ago. */
size_t tally_thread_usage(const TallyThread *thread);

void tally_thread_free(TallyThread *thread);
