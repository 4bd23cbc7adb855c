/* Which struct a block is an array of. The innermost frame that gives the block a type decides,
 * provided that the pointer has reached it unchanged and that the size is that of such an array. */
#pragma once

#include "symbolize/naming/receipt.h"

typedef struct {
    bool is_decided; /* or else the frame hands the block on as it is, still without a type */
    Dwarf_Die type;  /* as type_element_struct() gives it */
    Np__BlockType__Shape shape;
} BlockContent;

#define CONTENT_UNKNOWN ((BlockContent){.is_decided = true})

BlockContent block_content_in_library(const SourceFrame *frame);

/* In a frame of the user's, where the block came in that way and leaves as `handover` says. */
BlockContent block_content_in_source(const Tokens *tokens, const SourceFrame *frame,
                                     const Delivery *delivery, const Receipt *receipt,
                                     const Handover *handover);

/* Whether callers of that allocator commonly round their sizes up. */
bool allocator_takes_padded_sizes(const char *allocator);
