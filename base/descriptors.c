#include "base/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/owned_fd.h"

#ifndef SYS_close_range
#define SYS_close_range 436 /* the same on every architecture */
#endif

void fd_replace_with_null(int fd)
{
    g_auto(OwnedFd) null = open("/dev/null", O_RDWR);
    if (null == fd)
        null = -1;
    else
        dup2(null, fd);
}

bool fd_has_waiting_reader(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

/* closefrom() needs glibc 2.34, and close_range needs Linux 5.9. */
void fd_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
        close((int)fd);
}
