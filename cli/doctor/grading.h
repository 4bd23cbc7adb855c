/* Compares a sampler's account of the self-test's workload with what the workload did. */
#pragma once

#include "cli/doctor/checks.h"
#include "cli/doctor/workload.h"

/* Adds a check for each question that the sampler claims to answer, named SAMPLER-QUESTION. */
void grade_samples(const char *sampler, const Np__Sampling *sampling, const WorkloadTruth *truth,
                   const Sample *samples, size_t count, GPtrArray *checks);
