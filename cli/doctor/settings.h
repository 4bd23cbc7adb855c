/* Checks the kernel's settings that bear on profiling and on placement. */
#pragma once

#include <stdbool.h>

#include "cli/doctor/checks.h"

typedef struct {
    const char *root; /* where /proc and /sys are */
    bool has_service;
    bool is_root;
    size_t node_count;
} Circumstances;

void settings_check(const Circumstances *circumstances, GPtrArray *checks);
