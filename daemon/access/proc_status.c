#include "daemon/access/proc_status.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/owned_fd.h"

#define NEEDED_LINES 6

int proc_directory_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Whether it is one of the needed lines. The kernel escapes newlines in the task's name, so a
 * process cannot forge one. */
static bool parse_line(const char *line, ProcStatus *status)
{
    uid_t *uids = status->uids;
    gid_t *gids = status->gids;
    status->has_memory |= g_str_has_prefix(line, "VmSize:");
    return sscanf(line, "Tgid: %d", &status->tgid) == 1 ||
           sscanf(line, "PPid: %d", &status->parent) == 1 ||
           sscanf(line, "Uid: %u %u %u", &uids[0], &uids[1], &uids[2]) == 3 ||
           sscanf(line, "Gid: %u %u %u", &gids[0], &gids[1], &gids[2]) == 3 ||
           sscanf(line, "CapPrm: %" SCNx64, &status->permitted_capabilities) == 1 ||
           sscanf(line, "CapEff: %" SCNx64, &status->effective_capabilities) == 1;
}

bool proc_status_read(int directory, ProcStatus *status)
{
    g_auto(OwnedFd) fd = openat(directory, "status", O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return false;
    fd = -1;

    *status = (ProcStatus){0};
    char *line = NULL;
    size_t capacity = 0;
    int found = 0;
    while (found < NEEDED_LINES && getline(&line, &capacity, file) > 0)
        found += parse_line(line, status);
    free(line);
    fclose(file);
    errno = ESRCH;
    return found == NEEDED_LINES;
}

int proc_living_thread_open(int directory)
{
    g_auto(OwnedFd) fd = openat(directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *threads = fd < 0 ? NULL : fdopendir(fd);
    if (!threads)
        return -1;
    fd = -1;

    int found = -1;
    int failure = ESRCH;
    for (const struct dirent *entry; found < 0 && (entry = readdir(threads));) {
        if (entry->d_name[0] == '.')
            continue;
        g_auto(OwnedFd) thread = openat(dirfd(threads), entry->d_name, O_PATH | O_CLOEXEC);
        ProcStatus status;
        if (thread < 0 || !proc_status_read(thread, &status))
            failure = errno == ENOENT || errno == ESRCH ? failure : errno;
        else if (status.has_memory)
            found = g_steal_fd(&thread);
    }
    closedir(threads);
    errno = failure;
    return found;
}
