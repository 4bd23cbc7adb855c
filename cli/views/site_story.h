/* Tells one allocation site's story: allocated here, placed there, used from where, at what
 * cost. */
#pragma once

#include "analysis/model/model.h"
#include "cli/output/text.h"

void site_story_print(const Page *page, const Model *model, const ModelSite *site, size_t number);
