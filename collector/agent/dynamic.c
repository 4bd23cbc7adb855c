/* This runs while a sanitizer may still be starting, so it calls nothing that one intercepts. */
#include "collector/agent/dynamic.h"

#define VERSION_IS_HIDDEN 0x8000

typedef struct {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
    uint64_t filter[]; /* the buckets follow, and then a hash for each symbol from the first */
} GnuHash;

Dynamic dynamic_of(const struct dl_phdr_info *info)
{
    Dynamic dynamic = {.bias = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            dynamic.entries = (const Elf64_Dyn *)(dynamic.bias + info->dlpi_phdr[i].p_vaddr);
    return dynamic;
}

uint64_t dynamic_value(Dynamic dynamic, int64_t tag)
{
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these entries, except where the dynamic section is read-only. */
void *dynamic_pointer(Dynamic dynamic, int64_t tag)
{
    uint64_t value = dynamic_value(dynamic, tag);
    return (void *)(value && value < dynamic.bias ? value + dynamic.bias : value);
}

static const uint32_t *buckets_of(const GnuHash *table)
{
    return (const uint32_t *)(table->filter + table->filter_words);
}

/* The symbol after the chain that `index` is in. An empty bucket holds 0. */
static size_t end_of_chain(const GnuHash *table, size_t index)
{
    const uint32_t *hashes = buckets_of(table) + table->bucket_count;
    if (!index || index < table->first_symbol)
        return 0;
    while (!(hashes[index - table->first_symbol] & 1))
        index++;
    return index + 1;
}

/* ELF states the number of symbols only through its hash tables. */
size_t dynamic_symbol_count(Dynamic dynamic)
{
    const uint32_t *old_table = dynamic_pointer(dynamic, DT_HASH);
    if (old_table)
        return old_table[1];
    const GnuHash *table = dynamic_pointer(dynamic, DT_GNU_HASH);
    uint32_t last = 0;
    for (uint32_t i = 0; table && i < table->bucket_count; i++)
        if (buckets_of(table)[i] > last)
            last = buckets_of(table)[i];
    return table ? end_of_chain(table, last) : 0;
}

static bool is_same_name(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    return hash;
}

void *dynamic_find(Dynamic dynamic, const char *name)
{
    const GnuHash *table = dynamic_pointer(dynamic, DT_GNU_HASH);
    const Elf64_Sym *symbols = dynamic_pointer(dynamic, DT_SYMTAB);
    const char *names = dynamic_pointer(dynamic, DT_STRTAB);
    const uint16_t *versions = dynamic_pointer(dynamic, DT_VERSYM);
    if (!symbols || !names || (table && !table->bucket_count))
        return NULL;
    size_t index = table ? buckets_of(table)[gnu_hash(name) % table->bucket_count] : 0;
    size_t end = table ? end_of_chain(table, index) : dynamic_symbol_count(dynamic);
    for (; index < end; index++) {
        const Elf64_Sym *symbol = &symbols[index];
        if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & VERSION_IS_HIDDEN) ||
            !is_same_name(names + symbol->st_name, name))
            continue;
        uintptr_t address = dynamic.bias + symbol->st_value;
        bool is_chooser = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
        return is_chooser ? ((void *(*)(void))address)() : (void *)address;
    }
    return NULL;
}

static const struct link_map *own_link_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

static void *find_between(const struct link_map *map, const struct link_map *end, const char *name)
{
    void *address = NULL;
    for (; map != end && !address; map = map->l_next)
        address = dynamic_find((Dynamic){map->l_addr, map->l_ld}, name);
    return address;
}

void *dynamic_find_next(const char *name)
{
    const struct link_map *own = own_link_map();
    return find_between(own ? own->l_next : _r_debug.r_map, NULL, name);
}

bool dynamic_is_preempted(const char *name)
{
    return find_between(_r_debug.r_map, own_link_map(), name) != NULL;
}
