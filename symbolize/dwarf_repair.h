/* Changes what libdw would misread, in our copy of a file's sections. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/elf_sections.h"

/* Like dwarf_begin_elf(). The Elf must have been read, not mapped. */
Dwarf *dwarf_begin_repaired(Elf *elf, GPtrArray *buffers);
