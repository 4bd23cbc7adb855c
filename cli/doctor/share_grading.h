/* Grades what the analysis makes of the self-test's samples together: the shares and weights that a
 * report rests on. Samples can each be right and still add up to a wrong answer. */
#pragma once

#include "cli/doctor/checks.h"
#include "cli/doctor/workload.h"

/* Adds checks named "SAMPLER-shares" and so on. */
void grade_shares(const char *sampler, const Np__Sampling *sampling, const WorkloadTruth *truth,
                  const Sample *samples, size_t count, GPtrArray *checks);
