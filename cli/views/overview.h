/* What every view says about the run as a whole: the summary, its heading and its notes. */
#pragma once

#include "cli/output/fields.h"
#include "cli/output/text.h"

/* The fields that every summary has. */
json_object *overview_to_json(const Model *model);

void overview_print_heading(const Model *model, const Page *page);
void overview_print_notes(const Model *model, const Page *page);
