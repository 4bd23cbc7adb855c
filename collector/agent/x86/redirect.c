#include "collector/agent/redirect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/agent/layout.h"
#include "collector/agent/system.h"

typedef struct {
    const LoadedModule *library;
    const Redirect *redirects;
    size_t count;
} Job;

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *info, uint32_t type,
                                      uintptr_t address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == type &&
            (!address || address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static uint64_t dynamic_value(const struct dl_phdr_info *info, int64_t tag)
{
    const Elf64_Phdr *segment = find_segment(info, PT_DYNAMIC, 0);
    const Elf64_Dyn *entry = segment ? (void *)(info->dlpi_addr + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these entries, except where the dynamic section is read-only. */
static void *dynamic_pointer(const struct dl_phdr_info *info, int64_t tag)
{
    uint64_t value = dynamic_value(info, tag);
    return (void *)(value && value < info->dlpi_addr ? value + info->dlpi_addr : value);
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

/* ELF states the number of symbols only through its hash tables. */
static size_t count_symbols(const struct dl_phdr_info *info)
{
    const uint32_t *table = dynamic_pointer(info, DT_HASH);
    if (table)
        return table[1];
    table = dynamic_pointer(info, DT_GNU_HASH);
    if (!table)
        return 0;
    const uint32_t *buckets = table + 4 + 2 * table[2];
    const uint32_t *chains = buckets + table[0];
    uint32_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++)
        if (buckets[i] > last)
            last = buckets[i];
    if (last < table[1])
        return 0;
    while (!(chains[last - table[1]] & 1))
        last++;
    return last + 1;
}

static const Redirect *find_redirect(const Job *job, const char *name)
{
    for (size_t i = 0; i < job->count; i++)
        if (strcmp(job->redirects[i].name, name) == 0)
            return &job->redirects[i];
    return NULL;
}

static int redirect_definitions(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const Job *job = context;
    if (!module_holds(job->library, (uintptr_t)dynamic_pointer(info, DT_SYMTAB)))
        return 0;
    Elf64_Sym *symbols = dynamic_pointer(info, DT_SYMTAB);
    const char *names = dynamic_pointer(info, DT_STRTAB);
    for (size_t i = 0, count = count_symbols(info); i < count; i++) {
        Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        const Redirect *redirect = find_redirect(job, names + symbol->st_name);
        if (!redirect || *redirect->original)
            continue;
        *redirect->original = (void *)(info->dlpi_addr + symbol->st_value);
        patch(info, &symbol->st_value, (uintptr_t)redirect->hook - info->dlpi_addr);
    }
    return 1;
}

static void redirect_relocations(const struct dl_phdr_info *info, const Job *job, int64_t table_tag,
                                 int64_t size_tag)
{
    const Elf64_Rela *relocations = dynamic_pointer(info, table_tag);
    const Elf64_Sym *symbols = dynamic_pointer(info, DT_SYMTAB);
    const char *names = dynamic_pointer(info, DT_STRTAB);
    size_t count = relocations ? dynamic_value(info, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
            continue;
        uint64_t *slot = (uint64_t *)(info->dlpi_addr + relocations[i].r_offset);
        if ((uintptr_t)slot % sizeof *slot || !module_holds(job->library, *slot))
            continue;
        const Redirect *redirect =
            find_redirect(job, names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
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

void redirect_functions(const LoadedModule *library, const Redirect *redirects, size_t count)
{
    Job job = {library, redirects, count};
    dl_iterate_phdr(redirect_definitions, &job);
    dl_iterate_phdr(redirect_uses, &job);
}
