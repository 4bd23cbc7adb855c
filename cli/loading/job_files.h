/* Finds which files of a command line are the ranks of one job, so that jobs can be compared. */
#pragma once

#include "analysis/model/model.h"

/* Each list here is a GPtrArray that owns its paths. */
GPtrArray *job_files_new(void);

/* Adds the file of that name, the profiles in that folder, or the matches of a quoted pattern. */
bool job_files_add(GPtrArray *job, const char *word, GError **error);

/* The shell turns a pattern into many words, and nothing shows where one job ends. This moves to
 * `job` those of `others` that are named as its first file is, but for the rank, the process and
 * the host. It returns the number of other jobs, and moves nothing where that is 0. */
size_t job_files_gather(GPtrArray *job, GPtrArray *others);

/* Refuses a model that has an MPI rank twice, since it mixes two jobs. */
bool job_check_ranks(const Model *model, GError **error);
