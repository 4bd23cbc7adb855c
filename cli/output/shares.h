/* Shares of a model's cost and samples, as text and as table cells. */
#pragma once

#include "analysis/model/figures.h"
#include "cli/output/text_table.h"

/* "49% (47-51)", "~49%" with too few samples, "unknown", or "-" where there is no cost. */
ShortText format_remote_share(const Counters *counters);

/* The same without an interval, which a Weight does not have. */
ShortText format_weight_remote_share(const Weight *weight);

/* A counter as a percentage of the samples. */
TextCell cell_of_samples(const Counters *counters, Counter counter);

/* Adds the columns "cost" and "remote", with which most tables begin. */
void add_cost_cells(TextTable *table, const Model *model, const Counters *counters);
