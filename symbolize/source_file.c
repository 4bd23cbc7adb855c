#include "symbolize/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

bool source_maps_check(char *const *maps, GError **error)
{
    for (; maps && *maps; maps++) {
        if (!strchr(*maps, '=') || **maps == '=')
            return error_set(error, ERROR_USAGE,
                             "a source map is OLD=NEW, not '%s'.\n"
                             "  For example:  --source-map /build/app=$HOME/app",
                             *maps);
    }
    return true;
}

static char *apply_map(const char *path, const char *map)
{
    const char *equals = strchr(map, '=');
    if (!equals)
        return NULL;
    size_t length = (size_t)(equals - map);
    while (length > 0 && map[length - 1] == '/')
        length--;
    if (strncmp(path, map, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return g_build_filename(equals[1] ? equals + 1 : ".", path + length, NULL);
}

/* Reads no more than the size that stat() gave, which is 0 for the endless files of /proc. */
static char *read_text(const char *path, size_t bytes, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    g_autofree char *text = g_malloc(bytes + 1);
    size_t filled = 0;
    ssize_t got = fd < 0 ? -1 : 1;
    while (got > 0 && filled < bytes && (got = read(fd, text + filled, bytes - filled)) > 0)
        filled += (size_t)got;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    text[filled] = '\0';
    if (got < 0)
        error_set_errno(error, cause, "cannot read %s", path);
    else if (strlen(text) != filled)
        error_set(error, ERROR_DAMAGED, "%s is not a text file", path);
    else
        return g_steal_pointer(&text);
    return NULL;
}

static SourceFile *read_file(const char *path, uint64_t built_unix_ns, GError **error)
{
    struct stat status;
    char *text = NULL;
    if (stat(path, &status) != 0)
        error_set_errno(error, errno, "cannot read %s", path);
    else if (!S_ISREG(status.st_mode))
        error_set(error, ERROR_UNSUPPORTED, "%s is not a regular file", path);
    else if (status.st_size > SOURCE_FILE_MAX_BYTES)
        error_set(error, ERROR_LIMIT, "%s is over the limit of %d MiB for a source file", path,
                  SOURCE_FILE_MAX_BYTES >> 20);
    else
        text = read_text(path, (size_t)status.st_size, error);
    if (!text)
        return NULL;
    uint64_t modified_ns =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    SourceFile *file = g_new(SourceFile, 1);
    *file = (SourceFile){g_strdup(path), text, built_unix_ns && modified_ns > built_unix_ns};
    return file;
}

SourceFile *source_file_read(const char *path, char *const *maps, uint64_t built_unix_ns,
                             GError **error)
{
    g_autofree char *first_mapped = NULL;
    for (; maps && *maps; maps++) {
        g_autofree char *mapped = apply_map(path, *maps);
        if (mapped && access(mapped, F_OK) == 0)
            return read_file(mapped, built_unix_ns, error);
        if (!first_mapped)
            first_mapped = g_steal_pointer(&mapped);
    }
    /* Where neither exists, the user wants to hear what the map made of the path. */
    bool blame_map = first_mapped && access(path, F_OK) != 0;
    return read_file(blame_map ? first_mapped : path, built_unix_ns, error);
}

void source_file_free(SourceFile *file)
{
    if (!file)
        return;
    g_free(file->path);
    g_free(file->text);
    g_free(file);
}
