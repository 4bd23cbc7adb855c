/* Small questions to /proc about a process and its threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* While this holds, the pid has not been reused, so what was just read by pid was this process. */
bool proc_is_running(int pidfd);

/* Opens a thread's file for reading, or the whole process's where `tid` is 0. Returns -1 with errno
 * set on failure. */
int proc_open(pid_t pid, pid_t tid, const char *name);

/* At most `limit` bytes of a thread's file and a final 0, or NULL with errno set. The kernel
 * produces only as much of a file as is asked for. */
GString *proc_read(pid_t pid, pid_t tid, const char *name, size_t limit);

/* The size that follows a key such as "VmRSS:" in a text that counts in kB. 0 where either is
 * missing. */
uint64_t proc_bytes_after(const char *text, const char *key);

/* The fields of a stat file that are of use. */
typedef struct {
    char name[64];
    uint32_t parent_pid;
    uint64_t page_faults; /* minor and major */
    uint64_t user_ticks;
    uint64_t kernel_ticks;
    uint64_t stack_start;
} ProcStat;

/* Of one thread or, where `tid` is 0, of all that the process has had. */
bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat);

/* The tids, as rising uint32_t. */
GArray *proc_threads(pid_t pid);

/* A thread through which the process's memory can be seen: the first, unless that has exited. */
pid_t proc_memory_thread(pid_t pid);

/* A whole file that describes the process's memory, read through that thread. */
GString *proc_read_memory_file(pid_t pid, const char *name);
