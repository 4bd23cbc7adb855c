#include "symbolize/linkage.h"

#include <dwarf.h>
#include <gelf.h>

#include "symbolize/demangle.h"

/* .eh_frame_hdr, in the encodings that every linker chooses. Offsets count from its start. */
typedef struct {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t frames;
    uint32_t count;
} IndexHeader;

typedef struct {
    int32_t function;
    int32_t description;
} IndexEntry;

/* A function's description in .eh_frame, likewise. */
typedef struct {
    uint32_t length;
    uint32_t common;
    int32_t function; /* counts from this field */
    uint32_t function_bytes;
} Description;

static bool read_exactly(const Binary *binary, uint64_t address, void *buffer, size_t bytes)
{
    return binary_read(binary, address, buffer, bytes) == bytes;
}

bool linkage_find_function(const Binary *binary, uint64_t address, ElfSymbol *function)
{
    uint64_t index = binary->frame_index;
    IndexHeader header;
    if (!index || !read_exactly(binary, index, &header, sizeof header) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    IndexEntry entry, found = {0};
    for (uint32_t low = 0, high = header.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!read_exactly(binary, index + sizeof header + middle * sizeof entry, &entry,
                          sizeof entry))
            return false;
        if (index + entry.function <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Description description;
    uint64_t at = index + found.description;
    if (!found.description || !read_exactly(binary, at, &description, sizeof description))
        return false;
    *function = (ElfSymbol){NULL, index + found.function, description.function_bytes};
    return at + offsetof(Description, function) + description.function == function->address &&
           address - function->address < function->bytes;
}

static void add_imports(Elf *elf, Elf_Scn *section, Elf_Scn *symbol_section, GHashTable *imports)
{
    GElf_Shdr symbol_header;
    if (!gelf_getshdr(symbol_section, &symbol_header))
        return;
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(elf, symbol_header.sh_link, symbol.st_name);
        if (name && *name)
            g_hash_table_insert(imports, (void *)relocation.r_offset, demangle(name));
    }
}

GHashTable *linkage_imports(const Binary *binary)
{
    GHashTable *imports = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(Elf) elf = binary_begin_elf(binary);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            add_imports(elf, section, elf_getscn(elf, header.sh_link), imports);
    }
    return imports;
}
