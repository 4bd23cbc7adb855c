/* Reads /proc/PID/status, which unlike stat and maps takes no lock that a process can hold. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t tgid;
    pid_t parent;
    uid_t uids[3]; /* real, effective, saved */
    gid_t gids[3];
    uint64_t permitted_capabilities;
    uint64_t effective_capabilities;
    bool has_memory; /* false for a kernel thread, and from early in an exit */
} ProcStatus;

/* An O_PATH descriptor of /proc/PID, which stays with that process whoever gets its pid next. */
int proc_directory_open(pid_t pid);

/* `directory` is that of a process or of a thread. Sets errno on failure. */
bool proc_status_read(int directory, ProcStatus *status);

/* The directory of a thread that still has memory, which the first one need not. Or -1. */
int proc_living_thread_open(int directory);
