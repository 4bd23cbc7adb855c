/* Reads a perf map, in which a JIT compiler lists its functions: "START SIZE NAME" on each line. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#define PERF_MAP_MAX_BYTES (256 << 20)

/* Sets the name of each of the rising addresses that the map covers, and leaves the others. Of two
 * lines for one address the later counts. The names are the caller's to free. */
void perf_map_find_names(FILE *map, const uint64_t *addresses, size_t count, char **names);
