#include "collector/agent/redirect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/agent/dynamic.h"
#include "collector/agent/layout.h"
#include "collector/agent/system.h"

typedef struct {
    LoadedModule library;
    const Redirect *redirects;
    size_t count;
} Redirection;

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *info, uint32_t type,
                                      uintptr_t address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static int protection_of(const struct dl_phdr_info *info, uintptr_t address)
{
    const Elf64_Phdr *relro = find_segment(info, PT_GNU_RELRO, address);
    if (relro && address / AGENT_PAGE_BYTES <
                     (info->dlpi_addr + relro->p_vaddr + relro->p_memsz) / AGENT_PAGE_BYTES)
        return PROT_READ;
    const Elf64_Phdr *load = find_segment(info, PT_LOAD, address);
    if (!load)
        return PROT_NONE;
    return PROT_READ | (load->p_flags & PF_W ? PROT_WRITE : 0) |
           (load->p_flags & PF_X ? PROT_EXEC : 0);
}

static void patch(const struct dl_phdr_info *info, uint64_t *word, uint64_t value)
{
    uintptr_t page = (uintptr_t)word & ~(AGENT_PAGE_BYTES - 1);
    int protection = protection_of(info, (uintptr_t)word);
    if (protection & PROT_WRITE) {
        *word = value;
    } else if (protection &&
               SYSTEM(SYS_mprotect, page, AGENT_PAGE_BYTES, protection | PROT_WRITE) == 0) {
        *word = value;
        SYSTEM(SYS_mprotect, page, AGENT_PAGE_BYTES, protection);
    }
}

static const Redirect *find_redirect(const Redirection *redirection, const char *name)
{
    for (size_t i = 0; i < redirection->count; i++)
        if (strcmp(redirection->redirects[i].name, name) == 0)
            return &redirection->redirects[i];
    return NULL;
}

/* A name may have a symbol for each of its versions. */
static void redirect_definitions(const struct dl_phdr_info *info, const Redirection *redirection)
{
    Dynamic dynamic = dynamic_of(info);
    Elf64_Sym *symbols = dynamic_pointer(dynamic, DT_SYMTAB);
    const char *names = dynamic_pointer(dynamic, DT_STRTAB);
    for (size_t i = 0, count = dynamic_symbol_count(dynamic); i < count; i++) {
        Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        const Redirect *redirect = find_redirect(redirection, names + symbol->st_name);
        void *function = (void *)(info->dlpi_addr + symbol->st_value);
        if (!redirect || (*redirect->original && *redirect->original != function))
            continue;
        *redirect->original = function;
        patch(info, &symbol->st_value, (uintptr_t)redirect->hook - info->dlpi_addr);
    }
}

static void redirect_relocations(const struct dl_phdr_info *info, const Redirection *redirection,
                                 int64_t table_tag, int64_t size_tag)
{
    Dynamic dynamic = dynamic_of(info);
    const Elf64_Rela *relocations = dynamic_pointer(dynamic, table_tag);
    const Elf64_Sym *symbols = dynamic_pointer(dynamic, DT_SYMTAB);
    const char *names = dynamic_pointer(dynamic, DT_STRTAB);
    size_t count = relocations ? dynamic_value(dynamic, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
            continue;
        uint64_t *slot = (uint64_t *)(info->dlpi_addr + relocations[i].r_offset);
        if ((uintptr_t)slot % sizeof *slot || !module_holds(&redirection->library, *slot))
            continue;
        const Redirect *redirect =
            find_redirect(redirection, names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
        if (redirect && *slot == (uintptr_t)*redirect->original)
            patch(info, slot, (uintptr_t)redirect->hook);
    }
}

static int redirect_uses(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    redirect_relocations(info, context, DT_JMPREL, DT_PLTRELSZ);
    redirect_relocations(info, context, DT_RELA, DT_RELASZ);
    return 0;
}

void redirect_functions(const struct dl_phdr_info *library, bool is_bound,
                        const Redirect *redirects, size_t count)
{
    Redirection redirection = {module_of(library), redirects, count};
    redirect_definitions(library, &redirection);
    if (is_bound)
        dl_iterate_phdr(redirect_uses, &redirection);
}
