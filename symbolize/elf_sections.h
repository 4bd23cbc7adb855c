/* Reads the sections of an ELF file however they are compressed, and makes files from sections. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    uint8_t *bytes; /* NULL for a section that is missing or cannot be unpacked */
    size_t size;
} Section;

bool elf_has_section(Elf *elf, const char *name);

/* The bytes last as long as the Elf and `buffers`, which is for g_free(). The Elf may be NULL. */
Section elf_section(Elf *elf, const char *name, GPtrArray *buffers);

/* Unpacks every section in place, so that libdw can read it. False if one cannot be. */
bool elf_unpack_sections(Elf *elf, GPtrArray *buffers);

/* The symbol table that distributions keep in a stripped file as MiniDebugInfo, or NULL. */
Elf *elf_mini_debug_info(Elf *elf, GPtrArray *buffers);

/* The bytes of a file that has just these sections, for the machine of `like`. */
GByteArray *elf_make_file(Elf *like, const Section *sections, size_t count);

/* The same, open for reading. Its bytes are added to `buffers`. */
Elf *elf_make(Elf *like, const Section *sections, size_t count, GPtrArray *buffers);
