/* Gives ids to what records refer to, by its hash, and writes each to the journal once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/agent/layout.h"

typedef enum { ID_SMALL_SITE, ID_LARGE_SITE, ID_NAME, ID_SCRIPT_FRAME } IdKind;

/* Starts without any ids, in a new process or a fork's child. */
bool ids_start(void);

uint32_t ids_left(IdKind kind);

/* These return 0 where there is no id, or none to be had. */
uint32_t ids_find(uint64_t hash);
uint32_t ids_intern(uint64_t hash, IdKind kind, AgentEntry entry, const void *tail,
                    size_t tail_bytes);
uint32_t ids_name(const char *text, size_t length);
