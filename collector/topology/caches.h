/* Gathers a machine's data caches, one by one, into the rows of Machine.caches. */
#pragma once

#include <glib.h>

#include "proto/profile.pb-c.h"

/* An empty array of Np__Cache, which owns its rows. */
GPtrArray *cache_list_new(void);

/* Counts one more cache, unless its size is unknown. Caches that are alike share a row, and the
 * rows stay in order of level. `cpus` is how many CPUs share this one. */
void cache_list_add(GPtrArray *list, uint32_t level, uint64_t bytes, uint32_t line_bytes,
                    uint32_t cpus);
