#include "cli/recording/agent/shared_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/owned_fd.h"

int shared_file_create(const char *name, uint64_t bytes)
{
    g_auto(OwnedFd) fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* The seals keep anyone from shrinking it, which would be SIGBUS for all who map it. */
    if (fd < 0 || fchmod(fd, 0600) < 0 || ftruncate(fd, (off_t)bytes) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return -1;
    return g_steal_fd(&fd);
}

char *shared_file_locator(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return g_strdup_printf("%d:%d:%" PRIu64, getpid(), fd, (uint64_t)status.st_ino);
}
