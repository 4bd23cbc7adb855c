/* numaprof dump: prints a profile's records, one a line, without interpreting them. */
#include <inttypes.h>
#include <stdio.h>

#include "base/safe_text.h"
#include "cli/commands/command.h"
#include "cli/export/record_json.h"
#include "proto/profile_reader.h"

typedef void PrintFn(json_object *record);

static const char *compact(json_object *value)
{
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

static void print_json(json_object *record)
{
    puts(compact(record));
}

static void print_text(json_object *record)
{
    g_autoptr(GString) line = g_string_new(NULL);
    json_object_object_foreach(record, key, value)
    {
        if (!line->len)
            g_string_append_printf(line, "%-12s", json_object_get_string(value));
        else if (g_str_equal(key, "ip") || g_str_has_suffix(key, "address"))
            g_string_append_printf(line, " %s=0x%" PRIx64, key, json_object_get_uint64(value));
        else
            g_string_append_printf(line, " %s=%s", key, compact(value));
    }
    g_autofree char *safe = safe_text_line(line->str);
    puts(safe);
}

typedef struct {
    PrintFn *print;
} Dump;

static void print_record(void *context, json_object *record)
{
    ((Dump *)context)->print(record);
}

static bool dump_catalog(void *context, const Np__Catalog *catalog, GError **error G_GNUC_UNUSED)
{
    record_json_catalog(catalog, print_record, context);
    return true;
}

static bool dump_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    record_json_batch(batch, print_record, context);
    return true;
}

int command_dump(int argc, char **argv, GError **error)
{
    g_autofree char *format = NULL;
    gboolean catalog_only = false;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text, or json for an object a line",
         "NAME"},
        {"catalog", 0, 0, G_OPTION_ARG_NONE, &catalog_only, "Leave out the timed records", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = g_option_context_new("FILE");
    g_option_context_set_summary(options, "Prints a profile's raw records, one a line.");
    g_option_context_add_main_entries(options, entries, NULL);
    if (!command_parse(options, &argc, &argv, error))
        return 1;
    if (argc != 2)
        return !error_set(error, ERROR_USAGE, "dump takes one profile.\n  numaprof dump FILE");
    bool json = g_strcmp0(format, "json") == 0;
    if (format && !json && !g_str_equal(format, "text"))
        return !error_set(error, ERROR_USAGE, "dump has no format '%s'.\n  Choose text or json.",
                          format);

    g_autoptr(ProfileReader) reader = profile_reader_open(argv[1], error);
    Dump dump = {json ? print_json : print_text};
    RecordSink sink = {dump_catalog, catalog_only ? NULL : dump_batch, &dump};
    if (!reader || !profile_reader_read(reader, &sink, error))
        return 1;
    if (profile_reader_damage(reader))
        command_say("warning: %s is incomplete: %s.", argv[1], profile_reader_damage(reader));
    return 0;
}
