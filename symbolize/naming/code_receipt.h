/* Reads from machine code and DWARF what a call's frames do with a block, for where the source is
 * not to be had or does not say. */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/naming/pointer_flow.h"
#include "symbolize/naming/receipt.h"

typedef struct {
    Lvalue place; /* what holds the pointer that arrived, with all the members that lead to it */
    Handover out;
} CodeReceipt;

/* Returns a CodeReceipt for each of the SourceFrames at that address, for g_free(). Sets `*exit` to
 * how the block leaves the outermost one. */
CodeReceipt *code_receipts_read(const MachineCode *code, DebugInfo *info, uint64_t address,
                                const GArray *frames, FlowRoute arrival, FlowRoute *exit);
