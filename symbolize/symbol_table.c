#include "symbolize/symbol_table.h"

#include <gelf.h>
#include <string.h>

#include "symbolize/range_index.h"

enum { FUNCTIONS, VARIABLES, THREAD_VARIABLES, KIND_COUNT };

/* A range's value is its name, or 0 once a variable has been handed out. */
struct SymbolTable {
    GArray *ranges[KIND_COUNT];
};

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    }
    return NULL;
}

static int kind_of(const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return -1;
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return FUNCTIONS;
    case STT_OBJECT:
    case STT_COMMON:
        return VARIABLES;
    case STT_TLS:
        return THREAD_VARIABLES;
    default:
        return -1;
    }
}

/* Among aliases, programmers know the plain one: malloc, not __libc_malloc. */
static bool is_plainer(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (!strchr(name, '@') != !strchr(other, '@'))
        return !strchr(name, '@');
    return strlen(name) < strlen(other);
}

static void drop_aliases(GArray *ranges)
{
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const Range *range = &g_array_index(ranges, Range, i);
        Range *last = kept ? &g_array_index(ranges, Range, kept - 1) : NULL;
        if (!last || last->start != range->start || last->end != range->end)
            g_array_index(ranges, Range, kept++) = *range;
        else if (is_plainer((const char *)range->value, (const char *)last->value))
            last->value = range->value;
    }
    g_array_set_size(ranges, kept);
}

SymbolTable *symbol_table_new(Elf *elf)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        table->ranges[kind] = range_index_new();
    symbol_table_add(table, elf);
    return table;
}

void symbol_table_add(SymbolTable *table, Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, SHT_SYMTAB, &header);
    if (!section)
        section = find_section(elf, SHT_DYNSYM, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int kind = kind_of(&symbol);
        const char *name = kind >= 0 ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
        if (name && *name)
            range_index_add(table->ranges[kind], symbol.st_value, symbol.st_value + symbol.st_size,
                            (uintptr_t)name);
    }
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        range_index_sort(table->ranges[kind]);
        drop_aliases(table->ranges[kind]);
    }
}

static ElfSymbol symbol_of(const Range *range)
{
    return (ElfSymbol){(const char *)range->value, range->start, range->end - range->start};
}

bool symbol_table_find_function(const SymbolTable *table, uint64_t address, ElfSymbol *function)
{
    const Range *range = range_index_find(table->ranges[FUNCTIONS], address);
    if (range)
        *function = symbol_of(range);
    return range != NULL;
}

const char *symbol_table_function(const SymbolTable *table, uint64_t address)
{
    ElfSymbol function;
    return symbol_table_find_function(table, address, &function) ? function.name : NULL;
}

uint64_t symbol_table_variable_start(const SymbolTable *table, uint64_t address)
{
    const Range *range = range_index_find(table->ranges[VARIABLES], address);
    return range ? range->start : 0;
}

void symbol_table_take_variables(SymbolTable *table, bool per_thread, uint64_t address,
                                 uint64_t bytes, GArray *found)
{
    GArray *ranges = table->ranges[per_thread ? THREAD_VARIABLES : VARIABLES];
    for (guint i = range_index_rank(ranges, address + bytes - 1); i-- > 0;) {
        Range *range = &g_array_index(ranges, Range, i);
        if (range->reach <= address)
            break;
        if (range->end <= address || !range->value)
            continue;
        ElfSymbol symbol = symbol_of(range);
        g_array_append_val(found, symbol);
        range->value = 0;
    }
}

void symbol_table_free(SymbolTable *table)
{
    if (!table)
        return;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        g_array_unref(table->ranges[kind]);
    g_free(table);
}
