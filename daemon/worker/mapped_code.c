#include "daemon/worker/mapped_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/owned_fd.h"
#include "base/proc_maps.h"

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
    g_autofree char *maps = proc_maps_read(pid);
    MapsEntry entry;
    for (char *cursor = maps; proc_maps_next(&cursor, &entry);) {
        if (entry.path[0] == '/' && address >= entry.start && address < entry.end)
            return read_file(pid, entry.path, entry.inode, entry.offset + (address - entry.start),
                             buffer, size);
    }
    return 0;
}
