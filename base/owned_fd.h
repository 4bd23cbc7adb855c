/* A descriptor that is closed at the end of its scope: g_auto(OwnedFd) fd = open(...). */
#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

typedef int OwnedFd;

static inline void owned_fd_close(OwnedFd *fd)
{
    int saved_errno = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwnedFd, owned_fd_close)
