/* A page is looked up some time after its sample. If the address has been first touched anew by
 * then, the answer is about another page, which may lie on another node. */
#pragma once

#include <stddef.h>

#include "proto/records.h"

/* Makes the nodes of such samples unknown, so that reports take them from the older first touch. */
void replaced_pages_unplace(Sample *samples, size_t count, const Touch *touches,
                            size_t touch_count);
