/* pprof's protobuf format. Messages that follow each other merge, so it is written piecemeal. */
#include "base/safe_text.h"
#include "cli/export/export.h"
#include "cli/export/pprof.pb-c.h"
#include "proto/message.h"

typedef struct {
    FILE *out;
    GHashTable *strings; /* each from a text to its number */
    GHashTable *functions;
    GHashTable *places;
} Writer;

static void emit(Writer *writer, const Pprof__Profile *piece)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    message_append(bytes, &piece->base);
    fwrite(bytes->data + MESSAGE_PREFIX_BYTES, 1, bytes->len - MESSAGE_PREFIX_BYTES, writer->out);
}

#define EMIT_ONE(writer, list, element)              \
    do {                                             \
        Pprof__Profile piece = PPROF__PROFILE__INIT; \
        __typeof__(*piece.list) only = (element);    \
        piece.n_##list = 1;                          \
        piece.list = &only;                          \
        emit(writer, &piece);                        \
    } while (0)

/* Numbers the keys from 1, and returns whether this one is new. */
static bool number_key(GHashTable *table, const char *key, uint64_t *number)
{
    *number = GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
    if (*number)
        return false;
    *number = g_hash_table_size(table) + 1;
    return g_hash_table_insert(table, g_strdup(key), GSIZE_TO_POINTER(*number));
}

static int64_t string_index(Writer *writer, const char *text)
{
    uint64_t number;
    if (number_key(writer->strings, text ? text : "", &number)) {
        g_autofree char *safe = safe_text_line(text ? text : "");
        EMIT_ONE(writer, strings, safe);
    }
    return (int64_t)number - 1;
}

static uint64_t place_id(Writer *writer, const ModelFrame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = string_index(writer, frame->function);
    function.file = string_index(writer, frame->file);
    function.first_line = frame->function_line;
    char key[64];
    g_snprintf(key, sizeof(key), "%ld %ld", (long)function.name, (long)function.file);
    if (number_key(writer->functions, key, &function.id))
        EMIT_ONE(writer, functions, &function);

    Pprof__Line line = PPROF__LINE__INIT;
    line.function = function.id;
    line.number = frame->line;
    Pprof__Place place = PPROF__PLACE__INIT;
    place.line = &line;
    g_snprintf(key, sizeof(key), "%lu %u", (unsigned long)function.id, frame->line);
    if (number_key(writer->places, key, &place.id))
        EMIT_ONE(writer, places, &place);
    return place.id;
}

static void write_path(void *context, const ModelFrame *frames, size_t depth, const Weight *weight)
{
    g_autofree uint64_t *places = g_new(uint64_t, depth);
    for (size_t i = 0; i < depth; i++)
        places[i] = place_id(context, &frames[depth - 1 - i]);
    int64_t values[PATH_METRIC_COUNT];
    for (size_t i = 0; i < PATH_METRIC_COUNT; i++)
        values[i] = path_metric_value(&path_metrics[i], weight);

    Pprof__Path path = PPROF__PATH__INIT;
    path.n_places = depth;
    path.places = places;
    path.n_values = PATH_METRIC_COUNT;
    path.values = values;
    EMIT_ONE(context, paths, &path);
}

static void write_pprof(const Model *model, const ExportOptions *options, FILE *out)
{
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Writer writer = {out, strings, functions, places};
    string_index(&writer, "");

    const char *cost_unit =
        model->cost_unit == COST_NS ? "nanoseconds" : cost_unit_name(model->cost_unit);
    for (size_t i = 0; i < PATH_METRIC_COUNT; i++) {
        Pprof__Metric metric = PPROF__METRIC__INIT;
        metric.name = string_index(&writer, path_metrics[i].name);
        metric.unit = string_index(&writer, path_metrics[i].is_cost ? cost_unit : "count");
        EMIT_ONE(&writer, metrics, &metric);
    }
    if (model->prediction)
        EMIT_ONE(&writer, comments, string_index(&writer, model->prediction));
    Pprof__Profile head = PPROF__PROFILE__INIT;
    head.start_unix_ns = (int64_t)model->run->start_unix_ns;
    head.duration_ns = export_integer((double)model->duration_ns);
    head.default_metric = string_index(&writer, options->metric->name);
    emit(&writer, &head);
    export_paths(model, options, write_path, &writer);
}

const Exporter exporter_pprof = {
    .name = "pprof", .uses_paths = true, .is_binary = true, .write = write_pprof};
