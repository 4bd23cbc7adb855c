#include "symbolize/debug_sources.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "symbolize/debug_file.h"
#include "symbolize/dwarf_repair.h"
#include "symbolize/elf_sections.h"

struct DebugSources {
    const Binary *binary;
    Debuginfod *servers;
    GPtrArray *buffers;
    Elf *elf;
    Binary *debug_file;
    Elf *debug_elf;
    Elf *mini_elf;
    Dwarf *dwarf;
    int shared_fd; /* the downloaded file of dwz, or -1 */
    Dwarf *shared_dwarf;
    DwarfPackage *package;
    char *problem;
};

G_GNUC_PRINTF(2, 3) static void set_problem(DebugSources *sources, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!sources->problem)
        sources->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static bool has_dwarf(Elf *elf)
{
    return elf_has_section(elf, ".debug_info") || elf_has_section(elf, ".zdebug_info");
}

static char *download(DebugSources *sources, const uint8_t *build_id, size_t bytes)
{
    g_autoptr(GError) error = NULL;
    char *path =
        sources->servers ? debuginfod_fetch(sources->servers, build_id, bytes, &error) : NULL;
    if (error)
        set_problem(sources, "%s", error->message);
    return path;
}

static Binary *find_debug_file(DebugSources *sources)
{
    const Binary *binary = sources->binary;
    Binary *local = debug_file_open(binary);
    if (local)
        return local;
    g_autofree char *path = download(sources, binary->build_id, binary->build_id_bytes);
    g_autoptr(Binary) fetched = path ? binary_open(-1, path) : NULL;
    if (fetched && binary_has_build_id(fetched, binary->build_id, binary->build_id_bytes))
        return g_steal_pointer(&fetched);
    if (path)
        set_problem(sources, "the downloaded %s is not its debug file. Delete it", path);

    /* Every file of a distribution names a debug file, which few people install. */
    bool is_packaged = (g_str_has_prefix(binary->path, "/usr/") &&
                        !g_str_has_prefix(binary->path, "/usr/local/")) ||
                       g_str_has_prefix(binary->path, "/lib");
    GElf_Word checksum;
    const char *link = sources->elf ? dwelf_elf_gnu_debuglink(sources->elf, &checksum) : NULL;
    if (link && !is_packaged)
        set_problem(sources,
                    "its debug file %s is missing, or is of another build. Put it beside the "
                    "binary, or name its folder in NUMAPROF_DEBUG_PATH",
                    link);
    return NULL;
}

DebugSources *debug_sources_open(const Binary *binary, Debuginfod *servers)
{
    DebugSources *sources = g_new(DebugSources, 1);
    *sources = (DebugSources){binary, servers, g_ptr_array_new_with_free_func(g_free),
                              binary_begin_elf(binary), .shared_fd = -1};
    if (!has_dwarf(sources->elf) && (sources->debug_file = find_debug_file(sources)))
        sources->debug_elf = binary_begin_elf(sources->debug_file);
    return sources;
}

SymbolTable *debug_sources_read_symbols(DebugSources *sources)
{
    if (elf_has_section(sources->debug_elf, ".symtab"))
        return symbol_table_new(sources->debug_elf);
    SymbolTable *table = symbol_table_new(sources->elf);
    if (!elf_has_section(sources->elf, ".gnu_debugdata"))
        return table;
    /* It has only the functions that the binary does not export. */
    sources->mini_elf = elf_mini_debug_info(sources->elf, sources->buffers);
    if (!sources->mini_elf)
        set_problem(sources, "its section .gnu_debugdata is damaged");
    symbol_table_add(table, sources->mini_elf);
    return table;
}

static void find_shared_entries(DebugSources *sources)
{
    const char *name;
    const void *build_id;
    ssize_t bytes = dwelf_dwarf_gnu_debugaltlink(sources->dwarf, &name, &build_id);
    if (bytes <= 0 || dwarf_getalt(sources->dwarf))
        return;
    g_autofree char *path = download(sources, build_id, (size_t)bytes);
    if (path && (sources->shared_fd = regular_file_open(-1, path)) >= 0)
        sources->shared_dwarf = dwarf_begin(sources->shared_fd, DWARF_C_READ);
    if (sources->shared_dwarf)
        dwarf_setalt(sources->dwarf, sources->shared_dwarf);
    else
        set_problem(sources, "a part of it is in %s, which is missing", name);
}

DwarfIndex *debug_sources_read_index(DebugSources *sources)
{
    Elf *holder = sources->debug_elf ? sources->debug_elf : sources->elf;
    if (!has_dwarf(holder))
        return NULL;
    if (!elf_unpack_sections(holder, sources->buffers))
        set_problem(sources, "a section is damaged, or compressed with neither zlib nor zstd");
    sources->dwarf = dwarf_begin_repaired(holder, sources->buffers);
    Dwarf_CU *first;
    if (!sources->dwarf ||
        dwarf_get_units(sources->dwarf, NULL, &first, NULL, NULL, NULL, NULL) < 0) {
        set_problem(sources, "libdw says: %s", dwarf_errmsg(-1));
        return NULL;
    }
    find_shared_entries(sources);
    int package = debug_file_open_package(sources->binary, sources->debug_file);
    if (package >= 0)
        sources->package = dwarf_package_new(package, sources->dwarf);
    return dwarf_index_new(sources->dwarf, sources->package);
}

bool debug_sources_changed(const DebugSources *sources)
{
    return binary_changed(sources->debug_file ? sources->debug_file : sources->binary);
}

const char *debug_sources_problem(const DebugSources *sources)
{
    return sources->problem;
}

void debug_sources_free(DebugSources *sources)
{
    if (!sources)
        return;
    dwarf_package_free(sources->package);
    dwarf_end(sources->dwarf);
    dwarf_end(sources->shared_dwarf);
    if (sources->shared_fd >= 0)
        close(sources->shared_fd);
    elf_end(sources->mini_elf);
    elf_end(sources->debug_elf);
    binary_free(sources->debug_file);
    elf_end(sources->elf);
    g_ptr_array_unref(sources->buffers);
    g_free(sources->problem);
    g_free(sources);
}
