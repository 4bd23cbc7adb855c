#include "cli/commands/inherited_fds.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/owned_fd.h"

#define OWN_STDERR "/proc/self/fd/2"
#define LOOK_EVERY_NS (150 * NS_PER_MS)

/* Many programs close stderr as their last act. Looking twice keeps it for our closing summary. */
enum { LOOKS_BEFORE_CLOSING = 2 };

struct InheritedFds {
    GArray *numbers;   /* of int, without stderr */
    char *stderr_name; /* as /proc shows it; NULL where nobody waits for its end */
    int stderr_path;   /* an O_PATH descriptor, which does not count as a writer */
    unsigned looks_without_stderr;
    uint64_t next_look_ns;
};

InheritedFds *inherited_fds_list(void)
{
    InheritedFds *fds = g_new0(InheritedFds, 1);
    fds->numbers = g_array_new(false, false, sizeof(int));
    fds->stderr_path = -1;
    g_autoptr(GDir) entries = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            g_array_append_val(fds->numbers, fd);
    }
    return fds;
}

void inherited_fds_release(InheritedFds *fds)
{
    for (guint i = 0; i < fds->numbers->len; i++) {
        int fd = g_array_index(fds->numbers, int, i);
        if (fd < STDERR_FILENO)
            fd_replace_with_null(fd);
        else
            close(fd);
    }
    g_array_set_size(fds->numbers, 0);
    if (fd_has_waiting_reader(STDERR_FILENO)) {
        fds->stderr_name = g_file_read_link(OWN_STDERR, NULL);
        fds->stderr_path = open(OWN_STDERR, O_PATH | O_CLOEXEC);
    }
}

static bool links_to(const char *folder, const char *entry, const char *target)
{
    g_autofree char *path = g_build_filename(folder, entry, NULL);
    g_autofree char *found = g_file_read_link(path, NULL);
    return g_strcmp0(found, target) == 0;
}

/* False also where that cannot be told, and for a process that is exiting. */
static bool has_closed(pid_t pid, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    if (links_to(folder, "2", name))
        return false;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        if (links_to(folder, entry, name))
            return false;
    }
    /* An exiting process loses its program before it loses its descriptors. */
    g_autofree char *program_link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(program_link, NULL);
    return entries && program;
}

void inherited_fds_follow(InheritedFds *fds, pid_t command)
{
    uint64_t now_ns = clock_now_ns();
    if (!fds->stderr_name || fds->looks_without_stderr == LOOKS_BEFORE_CLOSING ||
        now_ns < fds->next_look_ns)
        return;
    fds->next_look_ns = now_ns + LOOK_EVERY_NS;
    if (!has_closed(command, fds->stderr_name))
        fds->looks_without_stderr = 0;
    else if (++fds->looks_without_stderr == LOOKS_BEFORE_CLOSING)
        fd_replace_with_null(STDERR_FILENO);
}

void inherited_fds_reopen_stderr(InheritedFds *fds)
{
    if (fds->looks_without_stderr < LOOKS_BEFORE_CLOSING)
        return;
    fds->looks_without_stderr = 0;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fds->stderr_path);
    /* Without O_NONBLOCK, opening a named pipe would wait for a reader. */
    g_auto(OwnedFd) reopened = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (reopened >= 0 && fcntl(reopened, F_SETFL, 0) == 0)
        dup2(reopened, STDERR_FILENO);
}

void inherited_fds_free(InheritedFds *fds)
{
    if (!fds)
        return;
    g_array_unref(fds->numbers);
    g_free(fds->stderr_name);
    owned_fd_close(&fds->stderr_path);
    g_free(fds);
}
