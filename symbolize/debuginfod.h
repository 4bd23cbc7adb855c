/* Downloads debug files from the servers that the user has named in DEBUGINFOD_URLS. For one
 * thread. */
#pragma once

#include "symbolize/binary.h"

typedef struct Debuginfod Debuginfod;

Debuginfod *debuginfod_new(void);

/* Returns the path of the file in the client's cache, for g_free(). Returns NULL where no server is
 * named or none has the file, and sets the error too where they could not be asked. After one such
 * failure they are not asked again. */
char *debuginfod_fetch(Debuginfod *servers, const uint8_t *build_id, size_t bytes, GError **error);

void debuginfod_free(Debuginfod *servers);
