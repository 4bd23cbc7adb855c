/* Says what `apply` is about to move, and what stands in its way. */
#pragma once

#include "cli/output/text.h"
#include "cli/placing/apply/moves.h"

/* One row for each site and pair of nodes. The moves are those of the goals, in their order. For
 * an undo, `goals` and `observation` are NULL. */
void preview_print(const GArray *moves, const GArray *goals, const Observation *observation,
                   const Page *page);

/* Prints what may keep the moves from happening or from lasting. */
void preview_print_obstacles(const GArray *moves, const Observation *observation, const Page *page);

/* Such as "48% (46% to 50%, from 7,912 samples)", for g_free(). */
char *preview_remote_share(const Observation *observation);
