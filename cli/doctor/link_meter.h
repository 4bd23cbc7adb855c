/* Measures the latency and the bandwidth from each node's CPUs to each node's memory. */
#pragma once

#include "cli/doctor/checks.h"
#include "proto/profile.pb-c.h"

/* Returns an array of Np__NodeLink pointers. It leaves out the CPUs that this process may not run
 * on and the nodes that give it no memory, and adds a check that says so. Each pair takes about
 * half a second, during which the machine should be idle. */
GPtrArray *link_meter_run(const Np__Machine *machine, GPtrArray *checks);
