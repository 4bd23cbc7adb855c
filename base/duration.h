/* Reads a span of time as people type it: 10, 2.5s, 500ms, 5m, 5min or 1h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A bare number is seconds. False for anything else, and for a span of centuries. */
bool duration_parse(const char *text, uint64_t *ns);
