/* report --html: the page with its parts inside, as one file. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/work_queue.h"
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

typedef struct {
    const PartKind *kind;
    size_t index;
    json_object *value;
} BuiltPart;

/* One thread builds the parts, while another compresses them and adds them to this. */
typedef struct {
    GString *html;
    size_t limit;   /* on its length, for the present kind */
    size_t misfits; /* of that kind */
    size_t added;   /* of all kinds */
    _Atomic(const PartKind *) full_kind;
} Draft;

static void add_part(void *data, void *context)
{
    const BuiltPart *part = data;
    const PartKind *kind = part->kind;
    Draft *draft = context;
    if (kind == draft->full_kind) {
        json_object_put(part->value);
        return;
    }
    size_t length = draft->html->len;
    if (part->index == 0) {
        draft->limit = length + (size_t)(kind->share * MAX(0, PAGE_BUDGET_BYTES - (double)length));
        draft->misfits = 0;
    }
    g_autofree char *name =
        kind->count ? g_strdup_printf("%s/%zu", kind->name, part->index) : g_strdup(kind->name);
    g_autoptr(GBytes) content = part_pack(part->value);
    html_add_part(draft->html, name, content);
    if (draft->html->len <= draft->limit || part->index < MIN_PARTS_OF_A_KIND) {
        draft->added++;
        return;
    }
    g_string_truncate(draft->html, length);
    if (++draft->misfits == MAX_MISFITS)
        draft->full_kind = kind;
}

static GBytes *build_page(const Parts *parts, size_t *left_out)
{
    Draft draft = {html_begin()};
    WorkQueue *queue = work_queue_new(sizeof(BuiltPart), (GFunc[]){add_part}, 1, NULL, &draft);
    size_t total = 0;
    for (const PartKind *kind = part_kinds; kind->name; kind++) {
        size_t count = kind->count ? kind->count(parts) : 1;
        total += count;
        for (size_t i = 0; i < count && kind != draft.full_kind; i++) {
            BuiltPart *part = work_queue_take(queue);
            *part = (BuiltPart){kind, i, kind->build(parts, i)};
            work_queue_submit(queue, part);
        }
    }
    work_queue_free(queue);
    *left_out = total - draft.added;
    return html_end(draft.html);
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
