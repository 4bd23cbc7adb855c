#include "symbolize/frame_rules.h"

#include <stdlib.h>

#include "symbolize/debug_file.h"
#include "symbolize/elf_sections.h"

struct FrameRules {
    const Binary *binary;
    Elf *elf;
    Dwarf_CFI *eh_frame;
    GHashTable *known;  /* ELF address to Dwarf_Frame, or to NULL */
    GPtrArray *buffers; /* NULL until .debug_frame has been looked for */
    Elf *debug_elf;
    Dwarf *debug_dwarf;
};

FrameRules *frame_rules_new(const Binary *binary, Elf *elf)
{
    FrameRules *rules = g_new(FrameRules, 1);
    *rules = (FrameRules){binary, elf, elf ? dwarf_getcfi_elf(elf) : NULL,
                          g_hash_table_new_full(NULL, NULL, NULL, free)};
    return rules;
}

/* libdw would read and unpack all the DWARF of the file, so it gets a file of just that section. */
static void read_debug_frame(FrameRules *rules)
{
    static const char name[] = ".debug_frame";
    rules->buffers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Binary) debug_file =
        elf_has_section(rules->elf, name) ? NULL : debug_file_open(rules->binary);
    g_autoptr(Elf) apart = debug_file ? binary_begin_elf(debug_file) : NULL;
    Section section = elf_section(apart ? apart : rules->elf, name, rules->buffers);
    if (!section.bytes)
        return;
    rules->debug_elf = elf_make(rules->elf, &section, 1, rules->buffers);
    rules->debug_dwarf = dwarf_begin_elf(rules->debug_elf, DWARF_C_READ, NULL);
}

static Dwarf_Frame *look_up(FrameRules *rules, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(rules->eh_frame, address, &frame) == 0)
        return frame;
    /* Go's stacks are walked by their frame pointers. */
    if (!rules->buffers && rules->elf && !rules->binary->is_go)
        read_debug_frame(rules);
    return dwarf_cfi_addrframe(dwarf_getcfi(rules->debug_dwarf), address, &frame) == 0 ? frame
                                                                                       : NULL;
}

Dwarf_Frame *frame_rules_at(FrameRules *rules, uint64_t address)
{
    void *frame;
    if (!g_hash_table_lookup_extended(rules->known, (void *)address, NULL, &frame)) {
        frame = look_up(rules, address);
        g_hash_table_insert(rules->known, (void *)address, frame);
    }
    return frame;
}

bool frame_rules_are_for_debuggers(FrameRules *rules, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = NULL;
    return dwarf_cfi_addrframe(rules->eh_frame, address, &frame) != 0 &&
           frame_rules_at(rules, address);
}

void frame_rules_free(FrameRules *rules)
{
    if (!rules)
        return;
    g_hash_table_unref(rules->known);
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->debug_dwarf);
    elf_end(rules->debug_elf);
    g_clear_pointer(&rules->buffers, g_ptr_array_unref);
    g_free(rules);
}
