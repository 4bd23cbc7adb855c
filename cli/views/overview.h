/* What every view says about the run as a whole: the summary, its heading and its notes. */
#pragma once

#include "cli/output/text.h"

/* Shares of the cost at which the verdict changes. The web page judges time ranges by them too. */
#define VERDICT_LITTLE_REMOTE 0.05
#define VERDICT_MUCH_UNPLACED 0.1
#define VERDICT_MOSTLY_UNPLACED 0.5

void overview_put(json_object *summary, const Model *model);

/* One sentence on how well the memory is placed, for g_free(). */
char *overview_verdict(const Model *model);

void overview_print_heading(const Model *model, const Page *page);
void overview_print_notes(const Model *model, const Page *page);
