/* An allocation site as a row of a result, whose item is the ModelSite. */
#pragma once

#include "cli/output/result.h"

void site_rows_build(const Model *model, Result *result);

PutItemFn site_row_put, site_row_put_details;
AddCellsFn site_row_add_cells;

/* Sites that nobody sampled and that hardly placed a page are the runtime's start-up. */
bool site_row_is_trivial(const void *item);
