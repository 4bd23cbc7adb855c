/* Adds samples to the sums that every view needs, on a second thread once there are many. */
#pragma once

#include "analysis/replay/access.h"
#include "base/table.h"

/* The cross tables that it fills: the first of CellKind. */
#define SUMMED_TABLES 4

typedef struct {
    Access access;
    Counters *counters[3]; /* of its owner, its location and its thread */
} Summand;

typedef struct Adder Adder;

/* Between an addition and adder_settle(), the tables and all of those counters but the
 * first-touch bytes are the adder's alone. */
Adder *adder_new(Table tables[SUMMED_TABLES]);

/* Returns room for up to TABLE_MAX_LANES more, which the caller fills before the next call. */
Summand *adder_add(Adder *adder, size_t count);
void adder_settle(Adder *adder);

/* About the bytes that the tables take. */
size_t adder_usage(const Adder *adder);

/* Also empties the tables. */
void adder_free(Adder *adder);
