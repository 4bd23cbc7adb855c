/* The web page of `numaprof tune`. */
#pragma once

#include "cli/placing/tune/tuning.h"

/* Shows the profiled run, the timed candidates, and the plan of `best`, which may be NULL. */
bool tune_page_save(const Tuning *tuning, const Candidate *best, const char *path, GError **error);
