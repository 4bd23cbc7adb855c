#include "collector/placement/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/owned_fd.h"
#include "collector/topology/sysfs.h"

#define MAX_MAPS_BYTES (256 << 20) /* over a million areas */

bool proc_is_running(int pidfd)
{
    struct pollfd exited = {.fd = pidfd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&exited, 1, 0)) == 0;
}

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[96];
    if (tid == 0)
        snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    else
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

GString *proc_read(pid_t pid, pid_t tid, const char *name, size_t limit)
{
    g_auto(OwnedFd) fd = proc_open(pid, tid, name);
    if (fd < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char piece[16384];
    ssize_t got = 0;
    while (text->len < limit &&
           (got = TEMP_FAILURE_RETRY(read(fd, piece, MIN(sizeof piece, limit - text->len)))) > 0)
        g_string_append_len(text, piece, got);
    int cause = errno;
    if (got >= 0)
        return text;
    g_string_free(text, true);
    errno = cause;
    return NULL;
}

bool proc_read_stat(pid_t pid, pid_t tid, ProcStat *stat)
{
    /* The fields as proc(5) numbers them. The name may hold spaces and parentheses. */
    enum {
        STATE = 3,
        PARENT = 4,
        MINOR_FAULTS = 10,
        MAJOR_FAULTS = 12,
        USER = 14,
        KERNEL = 15,
        STACK_START = 28
    };
    g_autoptr(GString) text = proc_read(pid, tid, "stat", 4096);
    char *name = text ? strchr(text->str, '(') : NULL;
    char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || !name_end[1])
        return false;
    *name_end = 0;
    g_auto(GStrv) words = g_strsplit(name_end + 2, " ", -1);
    if (g_strv_length(words) <= STACK_START - STATE)
        return false;
    uint64_t field[STACK_START + 1];
    for (int i = STATE; i <= STACK_START; i++)
        field[i] = strtoull(words[i - STATE], NULL, 10);
    *stat = (ProcStat){.parent_pid = (uint32_t)field[PARENT],
                       .page_faults = field[MINOR_FAULTS] + field[MAJOR_FAULTS],
                       .user_ticks = field[USER],
                       .kernel_ticks = field[KERNEL],
                       .stack_start = field[STACK_START]};
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    return true;
}

GArray *proc_threads(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return sysfs_list(path, "");
}

static bool has_memory(pid_t pid, pid_t tid)
{
    g_autoptr(GString) size = proc_read(pid, tid, "statm", 1);
    return size && size->len && size->str[0] != '0';
}

pid_t proc_memory_thread(pid_t pid)
{
    if (has_memory(pid, pid))
        return pid;
    g_autoptr(GArray) tids = proc_threads(pid);
    for (unsigned i = 0; i < tids->len; i++)
        if (has_memory(pid, g_array_index(tids, pid_t, i)))
            return g_array_index(tids, pid_t, i);
    return pid;
}

GString *proc_read_memory_file(pid_t pid, const char *name)
{
    return proc_read(pid, proc_memory_thread(pid), name, MAX_MAPS_BYTES);
}

uint64_t proc_bytes_after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? strtoull(found + strlen(key), NULL, 10) * 1024 : 0;
}
