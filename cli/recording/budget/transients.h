/* Thins the records of memory that comes and goes within one window.
 *
 * A program that allocates, touches and frees its arrays in every step writes as many such records
 * as samples. One that a kept sample needs, for its site or its first touch, is always kept. Of the
 * other blocks and touches a random share is kept, and their `repeats` make up for the rest. */
#pragma once

#include "cli/recording/budget/window.h"

typedef struct Transients Transients;

Transients *transients_new(void);

/* Must see every event of the recording, also while nothing is thinned. */
void transients_observe(Transients *transients, const Np__Event *event);

/* Keeps one in `one_in`. The window's samples must have been thinned already. */
void transients_thin(Transients *transients, Window window, uint32_t one_in, GRand *random);

void transients_free(Transients *transients);
