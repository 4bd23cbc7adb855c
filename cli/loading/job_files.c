#include "cli/loading/job_files.h"

#include <glob.h>

#include "base/error.h"
#include "proto/message.h"
#include "proto/profile_reader.h"

GPtrArray *job_files_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static int by_name(const void *a, const void *b)
{
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

static bool add_folder(GPtrArray *job, const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (!folder)
        return false;
    guint before = job->len;
    for (const char *name; (name = g_dir_read_name(folder));) {
        if (g_str_has_suffix(name, ".nprof"))
            g_ptr_array_add(job, g_build_filename(path, name, NULL));
    }
    g_ptr_array_sort(job, by_name);
    return job->len > before ||
           error_set(error, ERROR_NOT_FOUND, "the folder %s has no *.nprof file.", path);
}

bool job_files_add(GPtrArray *job, const char *word, GError **error)
{
    if (g_file_test(word, G_FILE_TEST_IS_DIR))
        return add_folder(job, word, error);
    glob_t matches = {0};
    if (g_file_test(word, G_FILE_TEST_EXISTS) || glob(word, 0, NULL, &matches) != 0)
        g_ptr_array_add(job, g_strdup(word));
    for (size_t i = 0; i < matches.gl_pathc; i++)
        g_ptr_array_add(job, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return true;
}

/* Replaces the last match, as the number of a run usually comes before that of a rank. */
static void blank_last(GString *name, const char *pattern)
{
    g_autofree char *last = g_strdup_printf("(?s)^.*(?<![0-9])(%s)(?![0-9])", pattern);
    g_autoptr(GRegex) regex = g_regex_new(last, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int begin = 0, end = 0;
    if (g_regex_match(regex, name->str, 0, &match) &&
        g_match_info_fetch_pos(match, 1, &begin, &end))
        g_string_insert_c(g_string_erase(name, begin, end - begin), begin, '*');
}

static void blank_run(GString *name, const Np__Run *run)
{
    if (*run->host)
        g_string_replace(name, run->host, "*", 0);
    g_autofree char *pid = g_strdup_printf("%u", run->pid);
    g_autofree char *rank = run->has_rank ? g_strdup_printf("0*%u", run->rank) : g_strdup("[0-9]+");
    gsize length = name->len;
    blank_last(name, pid);
    if (run->has_rank || name->len == length)
        blank_last(name, rank);
}

static bool keep_run(void *context, const Np__Catalog *catalog, G_GNUC_UNUSED GError **error)
{
    Np__Run **run = context;
    if (catalog->run) {
        message_free(*run);
        *run = message_copy(&catalog->run->base);
    }
    return true;
}

/* The path without what differs between ranks. A file that cannot be read is reported later. */
static char *job_name(const char *path)
{
    GString *name = g_string_new(path);
    g_autoptr(ProfileReader) reader = profile_reader_open(path, NULL);
    Np__Run *run = NULL;
    if (reader)
        profile_reader_read(reader, &(RecordSink){keep_run, NULL, (void *)&run}, NULL);
    if (run)
        blank_run(name, run);
    message_free(run);
    return g_string_free(name, FALSE);
}

size_t job_files_gather(GPtrArray *job, GPtrArray *others)
{
    g_autofree char *wanted = job_name(job->pdata[0]);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GHashTable) other_jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < others->len; i++) {
        g_autofree char *name = job_name(others->pdata[i]);
        if (g_str_equal(name, wanted))
            g_ptr_array_add(members, others->pdata[i]);
        else
            g_hash_table_add(other_jobs, g_steal_pointer(&name));
    }
    guint count = g_hash_table_size(other_jobs);
    for (guint i = 0; count > 0 && i < members->len; i++) {
        g_ptr_array_add(job, g_strdup(members->pdata[i]));
        g_ptr_array_remove(others, members->pdata[i]);
    }
    return count;
}

bool job_check_ranks(const Model *model, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < model->profiles.count; i++) {
        const ModelProfile *profile = &model->profiles.at[i];
        if (!profile->run->has_rank)
            continue;
        void *rank = GUINT_TO_POINTER(profile->run->rank);
        const char *other = g_hash_table_lookup(paths, rank);
        if (other)
            return error_set(
                error, ERROR_USAGE,
                "%s and %s are both rank %u, so they cannot be one job.\n"
                "  Name each job by a folder, or by a pattern in quotes:  'old-*.nprof'",
                other, profile->path, profile->run->rank);
        g_hash_table_insert(paths, rank, (char *)profile->path);
    }
    return true;
}
