#include "daemon/worker/mapped_code.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/owned_fd.h"

static size_t read_file(pid_t pid, const char *path, uint64_t inode, uint64_t offset, void *buffer,
                        size_t size)
{
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", pid, path);
    struct stat file;
    if (stat(rooted, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != inode)
        return 0;
    g_auto(OwnedFd) fd = open(rooted, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : pread(fd, buffer, size, (off_t)offset);
    return got < 0 ? 0 : (size_t)got;
}

size_t mapped_code_read(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = NULL;
    if (!g_file_get_contents(maps_path, &maps, NULL, NULL))
        return 0;
    char *rest = maps;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        uint64_t start, end, offset, inode;
        const char *path = strchr(line, '/');
        if (path &&
            sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64, &start, &end,
                   &offset, &inode) == 4 &&
            address >= start && address < end)
            return read_file(pid, path, inode, offset + (address - start), buffer, size);
    }
    return 0;
}
