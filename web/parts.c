#include "web/parts.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "symbolize/source_file.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 9

static json_object *part_slices(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    return tables_to_json(parts->slices->run);
}

static size_t count_files(const Parts *parts)
{
    return parts->code->files->len;
}

static size_t count_routines(const Parts *parts)
{
    return parts->code->routines->len;
}

static size_t count_sites(const Parts *parts)
{
    return parts->model->sites.count;
}

const PartKind part_kinds[] = {
    {"profile", part_profile},
    {"slices", part_slices},
    {"histories", part_histories},
    {"diff", part_diff},
    {"source", part_source, count_files, 0.4},
    {"assembly", part_assembly, count_routines, 0.3},
    {"site", part_site, count_sites, 1},
    {0},
};

/* Gzip, because it is what every browser can unpack from a script. */
GBytes *part_pack(json_object *value)
{
    size_t length = 0;
    const char *text = json_object_to_json_string_length(
        value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    z_stream stream = {.next_in = (const Bytef *)text, .avail_in = (uInt)length};
    if (!text || deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                              GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory for the web page");
    stream.avail_out = (uInt)deflateBound(&stream, length);
    Bytef *packed = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    json_object_put(value);
    return g_bytes_new_take(packed, stream.total_out);
}

static bool parse_name(const Parts *parts, const PartKind *kind, const char *name, guint64 *index)
{
    if (!g_str_has_prefix(name, kind->name))
        return false;
    const char *rest = name + strlen(kind->name);
    if (!kind->count)
        return *rest == '\0';
    return *rest == '/' && g_ascii_string_to_unsigned(rest + 1, 10, 0, SIZE_MAX, index, NULL) &&
           *index < kind->count(parts);
}

GBytes *parts_get(const Parts *parts, const char *name)
{
    for (const PartKind *kind = part_kinds; kind->name; kind++) {
        guint64 index = 0;
        if (parse_name(parts, kind, name, &index))
            return part_pack(kind->build(parts, index));
    }
    return NULL;
}

Parts *parts_new(const WebContent *content, GError **error)
{
    if (!source_maps_check(content->options->source_maps, error))
        return NULL;
    g_autoptr(Parts) parts = g_new(Parts, 1);
    *parts = (Parts){content->model, content};
    parts->code = code_index_new(content->model);
    parts->assembly = assembly_index_new(content->model);
    parts->slices = slices_new(content->model, parts->code, &content->analysis, error);
    return parts->slices ? g_steal_pointer(&parts) : NULL;
}

void parts_free(Parts *parts)
{
    if (!parts)
        return;
    slices_free(parts->slices);
    assembly_index_free(parts->assembly);
    code_index_free(parts->code);
    g_free(parts);
}
