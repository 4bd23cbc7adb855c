/* Looks for the files that hold a binary's debug information where GDB would, on this machine. */
#pragma once

#include "symbolize/binary.h"

/* The separate debug file, by build id or debug link and checked against them, or NULL. */
Binary *debug_file_open(const Binary *binary);

/* A descriptor of the binary's DWARF package, or -1. `debug_file` may be NULL. */
int debug_file_open_package(const Binary *binary, const Binary *debug_file);
