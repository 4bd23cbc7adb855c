/* Finds where a placing call can be added to the source, so that it runs right after an allocation
 * and leaves the statements around it as they were. */
#pragma once

#include "symbolize/naming/receipt.h"

/* Where the place is not sure, `line` is 0, and where the holder is not, it is UNKNOWN. */
Np__CallSpot call_spot_find(const Tokens *tokens, const Receipt *receipt, const Delivery *delivery,
                            uint32_t function_line);
