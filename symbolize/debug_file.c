#include "symbolize/debug_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* The CRC-32 that .gnu_debuglink holds. */
static uint32_t file_checksum(int fd)
{
    uint32_t table[256];
    for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint32_t crc = UINT32_MAX;
    uint8_t buffer[16384];
    ssize_t got;
    for (off_t offset = 0; (got = pread(fd, buffer, sizeof buffer, offset)) > 0; offset += got) {
        for (ssize_t i = 0; i < got; i++)
            crc = table[(crc ^ buffer[i]) & 0xff] ^ (crc >> 8);
    }
    return ~crc;
}

static bool belongs_to(const Binary *debug, const Binary *binary, uint32_t checksum)
{
    if (debug->inode == binary->inode && debug->file_bytes == binary->file_bytes)
        return false;
    if (binary->build_id_bytes > 0)
        return binary_has_build_id(debug, binary->build_id, binary->build_id_bytes);
    return file_checksum(debug->fd) == checksum;
}

static void add_candidates(GPtrArray *paths, const Binary *binary, const char *link,
                           const char *suffix, const char *debug_directory)
{
    if (binary->build_id_bytes > 1) {
        GString *path = g_string_new(debug_directory);
        g_string_append_printf(path, "/.build-id/%02x/", binary->build_id[0]);
        for (size_t i = 1; i < binary->build_id_bytes; i++)
            g_string_append_printf(path, "%02x", binary->build_id[i]);
        g_ptr_array_add(paths, g_string_free(g_string_append(path, suffix), FALSE));
    }
    if (link) {
        g_autofree char *directory = g_path_get_dirname(binary->path);
        g_ptr_array_add(paths, g_build_filename(debug_directory, directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(debug_directory, link, NULL));
    }
}

static GPtrArray *list_candidates(const Binary *binary, const char *link, const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (link) {
        g_autofree char *directory = g_path_get_dirname(binary->path);
        g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
    }
    const char *chosen = g_getenv("NUMAPROF_DEBUG_PATH");
    g_auto(GStrv) directories = g_strsplit(chosen ? chosen : "", ":", -1);
    for (char **directory = directories; *directory; directory++)
        add_candidates(paths, binary, link, suffix, *directory);
    add_candidates(paths, binary, link, suffix, SYSTEM_DEBUG_DIRECTORY);
    return paths;
}

Binary *debug_file_open(const Binary *binary)
{
    g_autoptr(Elf) elf = binary_begin_elf(binary);
    GElf_Word checksum = 0;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
    g_autoptr(GPtrArray) paths = list_candidates(binary, link, ".debug");
    const int roots[] = {-1, binary->root_fd};
    for (size_t root = 0; root < (binary->root_fd >= 0 ? 2 : 1); root++) {
        for (guint i = 0; i < paths->len; i++) {
            g_autoptr(Binary) debug = binary_open(roots[root], paths->pdata[i]);
            if (debug && belongs_to(debug, binary, checksum))
                return g_steal_pointer(&debug);
        }
    }
    return NULL;
}

/* A package of another build does no harm: its units have other ids. */
int debug_file_open_package(const Binary *binary, const Binary *debug_file)
{
    g_autofree char *name = g_path_get_basename(binary->path);
    g_autofree char *link = g_strconcat(name, ".dwp", NULL);
    g_autoptr(GPtrArray) paths = list_candidates(binary, link, ".dwp");
    if (debug_file)
        g_ptr_array_add(paths, g_strconcat(debug_file->path, ".dwp", NULL));
    int fd = -1;
    for (guint i = 0; fd < 0 && i < paths->len; i++) {
        fd = regular_file_open(binary->root_fd, paths->pdata[i]);
        if (fd < 0 && binary->root_fd >= 0)
            fd = regular_file_open(-1, paths->pdata[i]);
    }
    return fd;
}
