/* Small questions to /proc about a process and its threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* While this holds, the pid has not been reused, so what was just read by pid was this process. */
bool proc_is_running(int pidfd);

/* Opens a thread's file for reading, or returns -1 with errno set. */
int proc_open(pid_t pid, pid_t tid, const char *name);

/* At most `limit` bytes of a thread's file and a final 0, or NULL with errno set. The kernel
 * produces only as much of a file as is asked for. */
GString *proc_read(pid_t pid, pid_t tid, const char *name, size_t limit);

/* The tids, as rising uint32_t. */
GArray *proc_threads(pid_t pid);

/* A thread through which the process's memory can be seen: the first, unless that has exited. */
pid_t proc_memory_thread(pid_t pid);
