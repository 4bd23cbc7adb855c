/* Writes a thinner copy of a profile on a thread of its own, while the recording goes on adding to
 * the original. The original stays whole until the copy takes its place. */
#pragma once

#include "cli/recording/budget/thinner.h"
#include "proto/profile_writer.h"

typedef struct Compaction Compaction;

/* Copies what `original` has written to `path` so far, which must end with a batch. The last two
 * values are as for thinner_set(). */
Compaction *compaction_start(const ProfileWriter *original, const char *path, uint32_t one_in,
                             uint64_t window_ns, GError **error);

bool compaction_is_ready(const Compaction *compaction);

/* Waits for the copy, adds what the flushed original has gained since the start, and gives the copy
 * the original's name. Returns its writer, and in `copied` how many of the older records are left.
 */
ProfileWriter *compaction_finish(Compaction *compaction, const ProfileWriter *original,
                                 uint64_t *copied, GError **error);

/* An unfinished copy is stopped and removed. */
void compaction_free(Compaction *compaction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Compaction, compaction_free)
