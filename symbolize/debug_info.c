#include "symbolize/debug_info.h"

#include <string.h>

#include "symbolize/debug_sources.h"
#include "symbolize/demangle.h"

struct DebugInfo {
    DebugSources *sources;
    bool was_overwritten;
    SymbolTable *symbols;
    bool dwarf_is_unread; /* it is read when it is first needed */
    DwarfIndex *dwarf;
};

/* Call it after reading: what was read before the file changed is still good. */
static bool check_overwritten(DebugInfo *info)
{
    info->was_overwritten = debug_sources_changed(info->sources);
    return info->was_overwritten;
}

DebugInfo *debug_info_fetch(const Binary *binary, bool with_lines, Debuginfod *servers)
{
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->sources = debug_sources_open(binary, servers);
    info->symbols = debug_sources_read_symbols(info->sources);
    if (check_overwritten(info)) {
        symbol_table_free(info->symbols);
        info->symbols = symbol_table_new(NULL);
    }
    info->dwarf_is_unread = with_lines && !info->was_overwritten;
    return info;
}

DebugInfo *debug_info_new(const Binary *binary, bool with_lines)
{
    return debug_info_fetch(binary, with_lines, NULL);
}

DwarfIndex *debug_info_dwarf(DebugInfo *info)
{
    if (info->dwarf_is_unread) {
        info->dwarf_is_unread = false;
        info->dwarf = debug_sources_read_index(info->sources);
        if (check_overwritten(info))
            g_clear_pointer(&info->dwarf, dwarf_index_free);
    }
    return info->dwarf;
}

char *debug_info_problem(const DebugInfo *info)
{
    const char *problem = debug_sources_problem(info->sources);
    const char *unit = info->dwarf ? dwarf_index_missing_unit(info->dwarf) : NULL;
    if (problem || !unit)
        return g_strdup(problem);
    return g_strdup_printf("%s is missing, or is of another build. Keep the .dwo files where they "
                           "were built, or put the .dwp file beside the binary",
                           unit);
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
    debug_sources_free(info->sources);
    g_free(info);
}
