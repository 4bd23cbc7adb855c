#include "cli/recording/heap_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "base/proc_maps.h"

#define WAY_OUT "\n  Attach without --heap-probes, or start the program under numaprof record."

static const struct {
    const char *name;
    Np__HeapFunction__Kind kind;
} known_functions[] = {
    {"malloc", NP__HEAP_FUNCTION__KIND__MALLOC},
    {"free", NP__HEAP_FUNCTION__KIND__FREE},
    {"calloc", NP__HEAP_FUNCTION__KIND__CALLOC},
    {"realloc", NP__HEAP_FUNCTION__KIND__REALLOC},
    {"posix_memalign", NP__HEAP_FUNCTION__KIND__POSIX_MEMALIGN},
    {"aligned_alloc", NP__HEAP_FUNCTION__KIND__MEMALIGN},
    {"memalign", NP__HEAP_FUNCTION__KIND__MEMALIGN},
    {"valloc", NP__HEAP_FUNCTION__KIND__MALLOC},
};

#define KNOWN_COUNT G_N_ELEMENTS(known_functions)

typedef struct {
    bool is_go;
    uint64_t offsets[KNOWN_COUNT]; /* 0 for a function that the file lacks */
} Findings;

static uint64_t file_offset(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        section.sh_type != SHT_PROGBITS)
        return 0;
    return symbol->st_value - section.sh_addr + section.sh_offset;
}

static void read_symbols(Elf *elf, Elf_Scn *table, const GElf_Shdr *header, Findings *found)
{
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        for (size_t i = 0; name && i < KNOWN_COUNT; i++)
            if (g_str_equal(name, known_functions[i].name))
                found->offsets[i] = file_offset(elf, &symbol);
    }
}

/* A library can take the name malloc only through its dynamic symbols. */
static Findings examine(int fd, bool is_program)
{
    Findings found = {0};
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t names;
    if (elf && gelf_getclass(elf) == ELFCLASS64 && elf_getshdrstrndx(elf, &names) == 0) {
        GElf_Shdr header;
        for (Elf_Scn *section = NULL;
             (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
            const char *name = elf_strptr(elf, names, header.sh_name);
            if (name && (strstr(name, ".go.build") || strstr(name, ".gopclntab")))
                found.is_go = true;
            if (header.sh_type == SHT_DYNSYM || (is_program && header.sh_type == SHT_SYMTAB))
                read_symbols(elf, section, &header, &found);
        }
    }
    elf_end(elf);
    return found;
}

static bool is_allocator(const Findings *found)
{
    return found->offsets[0] && found->offsets[1];
}

static char *read_proc(pid_t pid, const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    if (access(path, R_OK) != 0 || !g_file_get_contents(path, &text, NULL, NULL))
        error_set_errno(error, errno == ENOENT ? ESRCH : errno,
                        "cannot find the allocator of process %d", pid);
    return text;
}

static bool check_status(pid_t pid, GError **error)
{
    g_autofree char *status = read_proc(pid, "status", error);
    if (!status)
        return false;
    if (g_regex_match_simple("^Seccomp:\\s*[12]", status, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return error_set(error, ERROR_UNSUPPORTED,
                         "process %d runs under a seccomp filter, which on some kernels kills it "
                         "at its first return probe." WAY_OUT,
                         pid);
    if (g_regex_match_simple("^x86_Thread_features:.*shstk", status,
                             G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return error_set(error, ERROR_UNSUPPORTED,
                         "process %d has a shadow stack, which on some kernels crashes it at its "
                         "first return probe." WAY_OUT,
                         pid);
    return true;
}

/* In the order in which they would win the name malloc: the program first, the C library last. */
static GPtrArray *list_modules(pid_t pid, GError **error)
{
    g_autofree char *maps = read_proc(pid, "maps", error);
    if (!maps)
        return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup_printf("/proc/%d/exe", pid));
    MapsEntry entry;
    for (char *cursor = maps; proc_maps_next(&cursor, &entry);) {
        if (entry.path[0] != '/' || !entry.executable || entry.writable)
            continue;
        const char *name = strrchr(entry.path, '/') + 1;
        bool is_libc = g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-") ||
                       g_str_has_prefix(name, "ld-musl");
        if (!g_str_has_prefix(name, "ld-") || is_libc)
            g_ptr_array_insert(paths, is_libc ? -1 : 1,
                               g_strdup_printf("/proc/%d/root%s", pid, entry.path));
    }
    return paths;
}

static void take_functions(HeapFunctions *functions, int fd, const Findings *found)
{
    functions->fd = fd;
    functions->items = g_new(Np__HeapFunction *, KNOWN_COUNT);
    for (size_t i = 0; i < KNOWN_COUNT; i++) {
        bool is_new = found->offsets[i] != 0;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= found->offsets[earlier] != found->offsets[i];
        if (!is_new)
            continue;
        Np__HeapFunction *function = g_new(Np__HeapFunction, 1);
        np__heap_function__init(function);
        function->kind = known_functions[i].kind;
        function->offset = found->offsets[i];
        functions->items[functions->count++] = function;
    }
}

bool heap_functions_find(pid_t pid, HeapFunctions *functions, GError **error)
{
    *functions = (HeapFunctions){.fd = -1};
    g_autoptr(GPtrArray) paths = check_status(pid, error) ? list_modules(pid, error) : NULL;
    if (!paths)
        return false;

    elf_version(EV_CURRENT);
    for (size_t i = 0; i < paths->len; i++) {
        g_auto(OwnedFd) fd = open(paths->pdata[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            continue;
        Findings found = examine(fd, i == 0);
        if (!functions->items && is_allocator(&found))
            take_functions(functions, g_steal_fd(&fd), &found);
        if (found.is_go)
            return error_set(error, ERROR_UNSUPPORTED,
                             "process %d runs Go code, whose runtime moves stacks and crashes on "
                             "return probes.\n  Attach without --heap-probes.",
                             pid);
    }
    return functions->items ||
           error_set(error, ERROR_NOT_FOUND,
                     "cannot find malloc and free in process %d: it is static and stripped, or "
                     "its C library has been replaced since it started." WAY_OUT,
                     pid);
}

void heap_functions_clear(HeapFunctions *functions)
{
    if (functions->items)
        owned_fd_close(&functions->fd);
    for (size_t i = 0; functions->items && i < functions->count; i++)
        g_free(functions->items[i]);
    g_free(functions->items);
    *functions = (HeapFunctions){.fd = -1};
}
