/* Decides how finely a page is sliced, and which details it can afford to have slice by slice. */
#pragma once

#include "web/slices.h"

/* Sets the width and the count, and adds the empty tables of sites and routines. */
void slices_plan(Slices *slices, const Model *model, const CodeIndex *code);
