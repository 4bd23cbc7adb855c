/* report --html: the page with its parts inside, as one file. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "proto/profile_reader.h"
#include "web/html.h"
#include "web/parts.h"

/* With the script, and a third more as an attachment, this passes most mail servers. */
#define PAGE_BUDGET_BYTES 17000000

/* The costliest always get in, and the search for smaller ones that still fit has an end. */
#define MIN_PARTS_OF_A_KIND 3
#define MAX_MISFITS 50

bool web_check_available(G_GNUC_UNUSED GError **error)
{
    return true;
}

/* Returns how many had no room. */
static size_t add_several(GString *html, const Parts *parts, const PartKind *kind)
{
    double room = MAX(0, PAGE_BUDGET_BYTES - (double)html->len);
    size_t limit = html->len + (size_t)(kind->share * room);
    size_t count = kind->count(parts);
    size_t added = 0;

    for (size_t i = 0; i < count && i - added < MAX_MISFITS; i++) {
        g_autofree char *name = g_strdup_printf("%s/%zu", kind->name, i);
        g_autoptr(GBytes) content = parts_get(parts, name);
        size_t length = html->len;
        html_add_part(html, name, content);
        if (html->len > limit && i >= MIN_PARTS_OF_A_KIND)
            g_string_truncate(html, length);
        else
            added++;
    }
    return count - added;
}

static GBytes *build_page(const Parts *parts, size_t *left_out)
{
    GString *html = html_begin();
    *left_out = 0;
    for (const PartKind *kind = part_kinds; kind->name; kind++) {
        if (kind->count) {
            *left_out += add_several(html, parts, kind);
        } else {
            g_autoptr(GBytes) content = parts_get(parts, kind->name);
            html_add_part(html, kind->name, content);
        }
    }
    return html_end(html);
}

/* `report --html run.nprof` is an easy slip, and would cost the profile. */
static bool check_target(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(ProfileReader) reader = profile_reader_open(path, NULL);
    if (!reader)
        return true;
    return error_set(error, ERROR_USAGE,
                     "%s is a profile, and --html would overwrite it.\n"
                     "  Name the page too:  numaprof report %s --html report.html",
                     path, path);
}

static bool write_through(const char *path, const char *data, size_t size, GError **error)
{
    FILE *file = fopen(path, "we");
    bool is_written = file && fwrite(data, 1, size, file) == size;
    int cause = errno;
    if (file && fclose(file) != 0 && is_written)
        return error_set_errno(error, errno, "cannot write %s", path);
    return is_written || error_set_errno(error, cause, "cannot write %s", path);
}

/* An earlier page is replaced whole or not at all. A link, a pipe or a device is left in place. */
static bool write_page(const char *path, GBytes *page, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(page, &size);
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_through(path, data, size, error);

    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(path, data, (gssize)size, &cause) ||
           error_set(error, ERROR_IO, "cannot write %s: %s", path, cause->message);
}

bool web_write_html(const WebContent *content, const char *path, size_t *left_out, GError **error)
{
    if (!check_target(path, error))
        return false;
    g_autoptr(Parts) parts = parts_new(content, error);
    if (!parts)
        return false;
    g_autoptr(GBytes) page = build_page(parts, left_out);
    return write_page(path, page, error);
}
