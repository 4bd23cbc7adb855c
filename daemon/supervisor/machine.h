/* The machine's description, found again only when the machine has changed. */
#pragma once

#include <glib.h>

#include "proto/profile.pb-c.h"

typedef struct {
    Np__Machine *machine;
    char *signature;
} MachineCache;

/* Start from {0}. The result lasts until the next call. */
const Np__Machine *machine_cache_get(MachineCache *cache, GError **error);
void machine_cache_clear(MachineCache *cache);
