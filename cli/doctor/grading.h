/* Compares a sampler's account of the self-test's workload with what the workload did. */
#pragma once

#include "cli/doctor/checks.h"
#include "cli/doctor/workload.h"

/* Adds a check for each question that the sampler claims to answer, named SAMPLER-QUESTION. */
void grade_samples(const char *sampler, const Np__Sampling *sampling, const WorkloadTruth *truth,
                   const Sample *samples, size_t count, GPtrArray *checks);

/* Adds one such check, which passes if it is right and rests on enough samples. */
void grade_check(GPtrArray *checks, const char *sampler, const char *question, size_t samples,
                 bool is_right, const char *finding);
