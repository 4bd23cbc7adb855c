#include "cli/recording/budget/compaction.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "proto/profile_reader.h"

struct Compaction {
    char *path;
    char *temporary_path; /* NULL once the copy has its name */
    int original;         /* for reading */
    GThread *thread;
    _Atomic bool is_ready;
    _Atomic bool is_cancelled;
    /* These are the thread's until it has ended. */
    ProfileReader *reader;
    Thinner *thinner;
    ProfileWriter *writer;
    GError *failure;
};

static bool copy_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    RecordSink sink = thinner_sink(((Compaction *)context)->thinner);
    return sink.catalog(sink.context, catalog, error);
}

static bool copy_batch(void *context, const Batch *batch, GError **error)
{
    Compaction *compaction = context;
    RecordSink sink = thinner_sink(compaction->thinner);
    return compaction->is_cancelled ? error_set(error, ERROR_FAILED, "the copy was stopped")
                                    : sink.batch(sink.context, batch, error);
}

static void *copy(void *data)
{
    Compaction *compaction = data;
    ProfileReader *reader = compaction->reader;
    GError **error = &compaction->failure;
    if (profile_reader_read(reader, &(RecordSink){copy_catalog, copy_batch, compaction}, error) &&
        thinner_flush(compaction->thinner, error) &&
        profile_writer_flush(compaction->writer, error) &&
        profile_reader_position(reader) != profile_reader_bytes(reader))
        error_set(error, ERROR_DAMAGED, "%s", profile_reader_damage(reader));
    compaction->is_ready = true;
    return NULL;
}

/* The user may have moved the profile, or another program replaced it. */
static bool check_name(const char *path, const ProfileWriter *original, struct stat *file,
                       GError **error)
{
    struct stat named;
    if (fstat(profile_writer_fd(original), file) != 0 || !S_ISREG(file->st_mode))
        return error_set(error, ERROR_UNSUPPORTED, "it is not a regular file");
    if (stat(path, &named) != 0 || named.st_dev != file->st_dev || named.st_ino != file->st_ino)
        return error_set(error, ERROR_NOT_FOUND, "it has been moved or replaced");
    return true;
}

static bool open_files(Compaction *compaction, const ProfileWriter *original, GError **error)
{
    struct stat file;
    if (!check_name(compaction->path, original, &file, error) ||
        !(compaction->reader = profile_reader_open(compaction->path, error)))
        return false;
    compaction->original = open(compaction->path, O_RDONLY | O_CLOEXEC);
    if (compaction->original < 0)
        return error_set_errno(error, errno, "cannot read it");
    g_autofree char *directory = g_path_get_dirname(compaction->path);
    g_autofree char *temporary = g_build_filename(directory, ".numaprof-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set_errno(error, errno, "cannot make a file in %s", directory);
    compaction->temporary_path = g_steal_pointer(&temporary);
    fchmod(fd, file.st_mode & 0666);
    compaction->writer = profile_writer_new(fd, compaction->path, error);
    return compaction->writer != NULL;
}

Compaction *compaction_start(const ProfileWriter *original, const char *path, uint32_t one_in,
                             uint64_t window_ns, GError **error)
{
    g_autoptr(Compaction) compaction = g_new0(Compaction, 1);
    compaction->path = g_strdup(path);
    compaction->original = -1;
    if (!open_files(compaction, original, error))
        return NULL;
    compaction->thinner = thinner_new(profile_writer_sink(compaction->writer));
    thinner_set(compaction->thinner, one_in, window_ns);
    compaction->thread = g_thread_try_new("compaction", copy, compaction, error);
    return compaction->thread ? g_steal_pointer(&compaction) : NULL;
}

bool compaction_is_ready(const Compaction *compaction)
{
    return compaction->is_ready;
}

ProfileWriter *compaction_finish(Compaction *compaction, const ProfileWriter *original,
                                 uint64_t *copied, GError **error)
{
    g_thread_join(g_steal_pointer(&compaction->thread));
    if (compaction->failure) {
        g_propagate_error(error, g_steal_pointer(&compaction->failure));
        return NULL;
    }
    struct stat file;
    if (!profile_writer_copy_chunks(compaction->writer, compaction->original,
                                    profile_reader_bytes(compaction->reader),
                                    profile_writer_bytes(original), error) ||
        !check_name(compaction->path, original, &file, error))
        return NULL;
    if (rename(compaction->temporary_path, compaction->path) != 0) {
        error_set_errno(error, errno, "cannot replace it");
        return NULL;
    }
    g_clear_pointer(&compaction->temporary_path, g_free);
    *copied = thinner_record_count(compaction->thinner);
    return g_steal_pointer(&compaction->writer);
}

void compaction_free(Compaction *compaction)
{
    if (!compaction)
        return;
    compaction->is_cancelled = true;
    if (compaction->thread)
        g_thread_join(compaction->thread);
    if (compaction->temporary_path)
        unlink(compaction->temporary_path);
    profile_reader_free(compaction->reader);
    thinner_free(compaction->thinner);
    profile_writer_free(compaction->writer);
    owned_fd_close(&compaction->original);
    g_clear_error(&compaction->failure);
    g_free(compaction->temporary_path);
    g_free(compaction->path);
    g_free(compaction);
}
