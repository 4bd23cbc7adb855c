#include "cli/recording/profile_output.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "proto/profile_format.h"
#include "proto/profile_writer.h"

struct ProfileOutput {
    char *path;
    char *real_path;      /* past symbolic links */
    char *temporary_path; /* NULL once committed, and for a pipe or a device */
    SizeBudget *budget;
};

/* Signals are blocked by now, so the wait for a FIFO's reader must end by itself. */
static int open_special(const char *path)
{
    enum { TRIES = 200, PAUSE_US = 10000 };
    int fd, tries = TRIES;
    while ((fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)) < 0 && errno == ENXIO &&
           --tries > 0)
        g_usleep(PAUSE_US);
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

static int open_file(ProfileOutput *output)
{
    struct stat status;
    bool exists = stat(output->path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return open_special(output->path);
    if (exists ? access(output->path, W_OK) != 0 : errno != ENOENT)
        return -1;
    char *real = realpath(output->path, NULL);
    output->real_path = g_strdup(real ? real : output->path);
    free(real);
    g_autofree char *directory = g_path_get_dirname(output->real_path);
    char *temporary = g_build_filename(directory, ".numaprof-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, exists ? status.st_mode & 0666 : 0666);
    if (fd >= 0)
        output->temporary_path = g_steal_pointer(&temporary);
    g_free(temporary);
    return fd;
}

/* Whether a regular file starts with that text. */
static bool starts_with(const char *path, const char *magic)
{
    char start[16] = {0};
    g_auto(OwnedFd) fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && g_str_has_prefix(start, magic);
}

bool profile_output_spares_command(const char *path, char *const *words, size_t count,
                                   GError **error)
{
    struct stat output, input;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode) || output.st_size == 0 ||
        starts_with(path, PROFILE_MAGIC))
        return true;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *file = i == 0 ? g_find_program_in_path(words[0]) : g_strdup(words[i]);
        if (file && stat(file, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return error_set(error, ERROR_USAGE,
                             "the profile would replace %s, which the command %s.\n"
                             "  Choose another file with -o.",
                             path, i == 0 ? "runs" : "names");
    }
    return true;
}

ProfileOutput *profile_output_open(const char *path, uint64_t max_bytes, GError **error)
{
    if (!*path || g_str_has_suffix(path, "/") || g_str_equal(path, "-")) {
        error_set(error, ERROR_USAGE, "-o takes the name of a file, not '%s'.", path);
        return NULL;
    }
    if (starts_with(path, ELFMAG) || starts_with(path, "#!")) {
        error_set(
            error, ERROR_USAGE,
            "the profile would replace %s, which is a program.\n  Choose another file with -o.",
            path);
        return NULL;
    }
    g_autoptr(ProfileOutput) output = g_new0(ProfileOutput, 1);
    output->path = g_strdup(path);
    int fd = open_file(output);
    if (fd < 0) {
        error_set(error, ERROR_IO, "cannot write %s: %s.\n  Choose another file with -o.", path,
                  g_strerror(errno));
        return NULL;
    }
    ProfileWriter *writer = profile_writer_new(fd, path, error);
    if (!writer)
        return NULL;
    output->budget =
        size_budget_new(writer, output->real_path ? output->real_path : path, max_bytes);
    return g_steal_pointer(&output);
}

bool profile_output_commit(ProfileOutput *output, GError **error)
{
    if (output->temporary_path && rename(output->temporary_path, output->real_path) != 0)
        return error_set_errno(error, errno, "cannot replace %s", output->path);
    g_clear_pointer(&output->temporary_path, g_free);
    return true;
}

RecordSink profile_output_sink(ProfileOutput *output)
{
    return size_budget_sink(output->budget);
}

bool profile_output_close(ProfileOutput *output, const Np__End *end, GError **error)
{
    return size_budget_close(output->budget, end, error);
}

const char *profile_output_path(const ProfileOutput *output)
{
    return output->path;
}

const SizeBudget *profile_output_budget(const ProfileOutput *output)
{
    return output->budget;
}

void profile_output_free(ProfileOutput *output)
{
    if (!output)
        return;
    size_budget_free(output->budget);
    if (output->temporary_path)
        unlink(output->temporary_path);
    g_free(output->temporary_path);
    g_free(output->real_path);
    g_free(output->path);
    g_free(output);
}
