/* Writes a profile, and keeps it within a size however long the recording lasts.
 *
 * Whenever the file is nearly full, the rate is halved, both for what is yet to come and for what
 * the file holds. So the whole run stays covered, and evenly. */
#pragma once

#include "proto/profile_writer.h"

typedef struct SizeBudget SizeBudget;

/* Takes the writer, whose file is or will be at `path`. UINT64_MAX bytes are no limit. */
SizeBudget *size_budget_new(ProfileWriter *writer, const char *path, uint64_t max_bytes);

/* Every batch that it takes survives a kill: at once or, once it thins, after the next. */
RecordSink size_budget_sink(SizeBudget *budget);

/* Without an `end` the profile stays marked as incomplete. */
bool size_budget_close(SizeBudget *budget, const Np__End *end, GError **error);

uint64_t size_budget_file_bytes(const SizeBudget *budget);

/* Sentences on what the budget has done to the recording, for g_free(). NULL for nothing. */
char *size_budget_describe(const SizeBudget *budget);

void size_budget_free(SizeBudget *budget);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SizeBudget, size_budget_free)
