/* The text of one source file. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "symbolize/source_file.h"
#include "web/parts.h"

#define MAX_SHOWN_BYTES (4 << 20)

/* A profile from someone else can name any path, and the page may be mailed on: so keys and
 * password files must not pass for sources. The C++ library's headers have no suffix. */
static bool looks_like_source(const char *path)
{
    static const char pattern[] =
        "\\.([ch](c|h|pp|xx|\\+\\+|p|u|uh)?|[it](pp|cc|xx)|inl|inc|def|i|ii|hip|cl|ispc|upc|cppm|"
        "ixx"
        "|f(or|tn|pp|ypp|[0-9]{2})?|rs|go|s|asm|d|zig|ad[abs]|jl|pyx|pxd|m|mm|chpl|[ly]|ll|yy)\\z"
        "|/include/c\\+\\+/[^/]+/([a-z0-9_]+/)*[a-z0-9_]+\\z";
    return g_regex_match_simple(pattern, path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool check_source(const SourceFile *file, GError **error)
{
    /* By where a link leads, not by what it is called. */
    char *real = realpath(file->path, NULL);
    bool is_source = real && looks_like_source(real);
    free(real);
    if (!is_source)
        return error_set(error, ERROR_UNSUPPORTED, "%s is not named like a source file.",
                         file->path);
    if (strlen(file->text) > MAX_SHOWN_BYTES)
        return error_set(error, ERROR_LIMIT,
                         "%s is over the page's limit of %d MiB. numaprof annotate can show it.",
                         file->path, MAX_SHOWN_BYTES >> 20);
    return true;
}

static SourceFile *read_source(const CodeFile *named, const WebOptions *options, GError **error)
{
    if (options->omits_sources) {
        error_set(error, ERROR_UNSUPPORTED, "the page was made with --no-sources.");
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(SourceFile) file =
        source_file_read(named->path, options->source_maps, named->built_unix_ns, &cause);
    if (!file)
        error_set(error, cause->code, "%s.\nIf it has moved, add --source-map OLD=NEW.",
                  cause->message);
    return file && check_source(file, error) ? g_steal_pointer(&file) : NULL;
}

json_object *part_source(const Parts *parts, size_t index)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(SourceFile) file = read_source(&g_array_index(parts->code->files, CodeFile, index),
                                             parts->content->options, &error);
    g_autofree char *text = file ? g_utf8_make_valid(file->text, -1) : NULL;

    json_object *part = json_object_new_object();
    json_object_object_add(part, "text", text ? json_object_new_string(text) : NULL);
    put_safe_lines(part, "problem", error ? error->message : NULL);
    put_flag(part, "is_newer", file && file->is_newer);
    return part;
}
