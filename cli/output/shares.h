/* Shares of a model's cost and samples, as text and as table cells. */
#pragma once

#include "analysis/model/figures.h"
#include "cli/output/text_table.h"

/* The remote share of the memory cost: "49% (47-51)", or "~49%" with too few samples. Where that
 * means nothing it is "-", "cached", "waiting" or "unknown". */
ShortText format_remote_share(const Counters *counters);

/* The same without an interval, which a Weight does not have. */
ShortText format_weight_remote_share(const Weight *weight);

/* Whether those two give a figure, and not a word. */
bool remote_share_is_figure(const Weight *weight);

/* A counter as a percentage of the samples. */
TextCell cell_of_samples(const Counters *counters, Counter counter);

/* Adds the columns with which most tables begin: the shares of all cost, and "remote". */
void add_cost_cells(TextTable *table, const Model *model, const Counters *counters);
