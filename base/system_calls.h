/* System calls for which glibc 2.28 has no function. */
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#ifndef SYS_pidfd_open /* Linux 5.3; the number is the same on every architecture */
#define SYS_pidfd_open 434
#endif

static inline pid_t own_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* A descriptor that stands for the process, or -1 with errno. */
static inline int process_descriptor(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}
