/* Joins the events that only add to a total: CPU time, small blocks, migrations and losses. Of a
 * process's readings of its memory by node, the largest and the last are kept. */
#pragma once

#include "cli/recording/budget/window.h"

void event_sums_join(Window window);
