/* Reports what the machine has to spare: free memory by node, and idle time by CPU. */
#pragma once

#include "proto/sequencer.h"

typedef struct HeadroomWatch HeadroomWatch;

HeadroomWatch *headroom_watch_new(Sequencer *out);

/* Call it often; it paces itself. */
void headroom_watch_tick(HeadroomWatch *watch, uint64_t now_ns);

void headroom_watch_free(HeadroomWatch *watch);
