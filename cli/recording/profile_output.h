/* The file that a recording goes to. An older file of that name lasts until the
 * start is certain. */
#pragma once

#include "cli/recording/budget/size_budget.h"

typedef struct ProfileOutput ProfileOutput;

/* Fails if `path` is the program of that command line or one of its arguments, and holds anything
 * but an older profile. */
bool profile_output_spares_command(const char *path, char *const *words, size_t count,
                                   GError **error);

/* Writes the header under a temporary name, so a bad path or a full disk shows at once. It refuses
 * to replace a program, a library or a script. */
ProfileOutput *profile_output_open(const char *path, uint64_t max_bytes, GError **error);

/* Gives the file its name. Without this, freeing removes it. */
bool profile_output_commit(ProfileOutput *output, GError **error);

RecordSink profile_output_sink(ProfileOutput *output);

/* Without an `end` the profile stays marked as incomplete. */
bool profile_output_close(ProfileOutput *output, const Np__End *end, GError **error);

const char *profile_output_path(const ProfileOutput *output);
const SizeBudget *profile_output_budget(const ProfileOutput *output);

void profile_output_free(ProfileOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfileOutput, profile_output_free)
