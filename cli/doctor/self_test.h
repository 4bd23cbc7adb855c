/* Profiles a workload of known placement, the way `attach` would, and grades the answers. */
#pragma once

#include "cli/doctor/checks.h"
#include "proto/profile.pb-c.h"

/* The topology may be NULL. A recording that fails is a check too. */
void self_test_run(const char *name, Np__Sampling__Sampler sampler, const Np__Topology *topology,
                   GPtrArray *checks);
