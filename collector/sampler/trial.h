/* Finds out whether hardware that accepts a plan also delivers: hypervisors and kernels often
 * take an event, and then give no samples, or samples without addresses. */
#pragma once

#include "collector/sampler/plan.h"

/* Samples the calling process while it works on a known buffer. `scope` is what the caller means to
 * sample afterwards. */
bool sampler_trial_run(const PerfHost *host, const Plan *plan, const SamplerScope *scope,
                       GError **error);
