#include "symbolize/debug_info.h"

#include <string.h>

#include "symbolize/demangle.h"

struct DebugInfo {
    const Binary *binary;
    bool was_overwritten;
    Elf *elf;
    Binary *debug_file;
    Elf *debug_elf;
    SymbolTable *symbols;
    Elf *unread_dwarf; /* one of the two above, until its DWARF is needed */
    DwarfIndex *dwarf;
};

static bool has_dwarf(Elf *elf)
{
    return elf && (elf_has_section(elf, ".debug_info") || elf_has_section(elf, ".zdebug_info"));
}

/* Call it after reading: what was read before the file changed is still good. */
static bool check_overwritten(DebugInfo *info)
{
    info->was_overwritten = binary_changed(info->debug_file ? info->debug_file : info->binary);
    return info->was_overwritten;
}

DebugInfo *debug_info_new(const Binary *binary, bool with_lines)
{
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->binary = binary;
    info->elf = binary_begin_elf(binary);
    if (!has_dwarf(info->elf) && (info->debug_file = binary_open_debug_file(binary)))
        info->debug_elf = binary_begin_elf(info->debug_file);
    bool symbols_apart = info->debug_elf && elf_has_section(info->debug_elf, ".symtab");
    info->symbols = symbol_table_new(symbols_apart ? info->debug_elf : info->elf);
    Elf *holder = info->debug_elf ? info->debug_elf : info->elf;
    if (check_overwritten(info)) {
        symbol_table_free(info->symbols);
        info->symbols = symbol_table_new(NULL);
    } else if (with_lines && has_dwarf(holder)) {
        info->unread_dwarf = holder;
    }
    return info;
}

DwarfIndex *debug_info_dwarf(DebugInfo *info)
{
    if (info->unread_dwarf) {
        info->dwarf = dwarf_index_new(g_steal_pointer(&info->unread_dwarf));
        if (check_overwritten(info))
            g_clear_pointer(&info->dwarf, dwarf_index_free);
    }
    return info->dwarf;
}

bool debug_info_was_overwritten(const DebugInfo *info)
{
    return info->was_overwritten;
}

SourceFrame debug_info_line(DebugInfo *info, uint64_t address)
{
    return debug_info_dwarf(info) ? dwarf_index_line(info->dwarf, address) : (SourceFrame){0};
}

GArray *debug_info_frames(DebugInfo *info, uint64_t address)
{
    GArray *frames = source_frames_new();
    const char *symbol = symbol_table_function(info->symbols, address);
    if (debug_info_dwarf(info))
        dwarf_index_frames(info->dwarf, address, symbol, frames);
    if (frames->len == 0 && symbol) {
        SourceFrame frame = {.name = demangle(symbol)};
        g_array_append_val(frames, frame);
    }
    return frames;
}

SymbolTable *debug_info_symbols(DebugInfo *info)
{
    return info->symbols;
}

/* Compilers add ".3" to the name of a static local, and "_" to that of a common block. */
static bool is_decorated(const char *symbol, const char *name)
{
    if (!name || !g_str_has_prefix(symbol, name))
        return false;
    const char *rest = symbol + strlen(name);
    return *rest == '.' || g_str_equal(rest, "_");
}

SourceFrame debug_info_variable(DebugInfo *info, const ElfSymbol *symbol, bool per_thread)
{
    SourceFrame variable = {0};
    if (debug_info_dwarf(info))
        dwarf_index_variable(info->dwarf, symbol->address, per_thread, &variable);
    if (!is_decorated(symbol->name, variable.name)) {
        g_free(variable.name);
        variable.name = demangle(symbol->name);
    }
    return variable;
}

void debug_info_free(DebugInfo *info)
{
    if (!info)
        return;
    dwarf_index_free(info->dwarf);
    symbol_table_free(info->symbols);
    elf_end(info->debug_elf);
    binary_free(info->debug_file);
    elf_end(info->elf);
    g_free(info);
}
