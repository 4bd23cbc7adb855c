#include "symbolize/dwarf_repair.h"

#include <dwarf.h>
#include <string.h>

/* The linker leaves the lines of the functions that it discards, at address 0. libdw sorts all
 * lines of a unit by address, so those of a long function would mix with the ones of live code. */
static void move_discarded_lines_away(Section lines)
{
    static const uint8_t set_address_to_0[11] = {0, 9, 2};
    const uint64_t nowhere = UINT64_C(1) << 62;
    const uint8_t *end = lines.bytes + lines.size;
    for (uint8_t *at = lines.bytes;
         at && (at = memmem(at, (size_t)(end - at), set_address_to_0, sizeof set_address_to_0));
         at += sizeof set_address_to_0)
        memcpy(at + sizeof set_address_to_0 - sizeof nowhere, &nowhere, sizeof nowhere);
}

/* rustc and older Clang repeat the inlined calls in a skeleton unit, and libdw takes a skeleton of
 * DWARF 4 with children for a split unit. This hides them, and returns whether there were any. */
static bool hide_children_of_skeletons(Dwarf *dwarf, Section abbreviations)
{
    bool any = false;
    uint8_t type;
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, NULL, NULL) == 0;) {
        Dwarf_Off offset;
        if (type != DW_UT_split_compile ||
            !dwarf_cu_die(cu, &root, NULL, &offset, NULL, NULL, NULL, NULL))
            continue;
        /* The unit's first abbreviation has a code, a tag and whether there are children. */
        if (abbreviations.size > 2 && offset < abbreviations.size - 2 &&
            abbreviations.bytes[offset + 1] == DW_TAG_compile_unit) {
            abbreviations.bytes[offset + 2] = DW_CHILDREN_no;
            any = true;
        }
    }
    return any;
}

Dwarf *dwarf_begin_repaired(Elf *elf, GPtrArray *buffers)
{
    move_discarded_lines_away(elf_section(elf, ".debug_line", buffers));
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf || !hide_children_of_skeletons(dwarf, elf_section(elf, ".debug_abbrev", buffers)))
        return dwarf;
    dwarf_end(dwarf);
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}
