/* A binary's call frame information: .eh_frame and, for code that was built without it,
 * .debug_frame. For one thread. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/binary.h"

typedef struct FrameRules FrameRules;

/* Borrows the binary and its Elf, which may both be NULL. */
FrameRules *frame_rules_new(const Binary *binary, Elf *elf);

/* How to find the caller's registers at an ELF address, or NULL. */
Dwarf_Frame *frame_rules_at(FrameRules *rules, uint64_t address);

/* Whether only .debug_frame has the rules for that address. */
bool frame_rules_are_for_debuggers(FrameRules *rules, uint64_t address);

void frame_rules_free(FrameRules *rules);
