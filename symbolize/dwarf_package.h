/* Reads the split units of a program from its DWARF package (.dwp), which libdw does only from
 * version 0.191. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef struct DwarfPackage DwarfPackage;

/* Takes over the package's descriptor, and borrows the program's DWARF. */
DwarfPackage *dwarf_package_new(int fd, Dwarf *program);

/* Finds the root of the unit that a skeleton of the program stands for. The package may be NULL. */
bool dwarf_package_find(DwarfPackage *package, Dwarf_Die *skeleton, Dwarf_Die *unit);

void dwarf_package_free(DwarfPackage *package);
