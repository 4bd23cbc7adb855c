/* The spread over the profiles of a merged model, as JSON and in words. For a model of one profile,
 * these functions write nothing. */
#pragma once

#include "cli/output/fields.h"
#include "cli/output/text.h"

/* Each adds the object "spread". */
void put_site_spread(json_object *row, const Model *model, const ModelSite *site);
void put_run_spread(json_object *summary, const Model *model);

void print_site_spread(const Page *page, const char *label, const Model *model,
                       const ModelSite *site);
void print_run_spread(const Page *page, const char *label, const Model *model);
