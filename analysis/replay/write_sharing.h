/* Finds data that moves between nodes because one writes it while another uses it. Such data is
 * used as often as cached data is, and yet each use waits for another node. */
#pragma once

#include "analysis/replay/access.h"

typedef struct WriteSharing WriteSharing;

WriteSharing *write_sharing_new(void);

/* Takes each sample with an exact data address, in time order. Returns whether its line is passed
 * between nodes, or many lines of its owner are. */
bool write_sharing_add(WriteSharing *sharing, const Access *access);

void write_sharing_free(WriteSharing *sharing);
