/* Places a sample whose array is known and whose element is not, where all of the array's pages are
 * on one node. */
#pragma once

#include "analysis/replay/owners.h"
#include "analysis/replay/space.h"

/* The history of the block's longest run of pages, if every page of it lives on that node. NULL
 * otherwise. The result holds until the next call. */
const PageHistory *block_home(Replay *replay, const PageStore *store, const OwnedBlock *owned);
