#include "daemon/access/settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "proto/message.h"

#define SETTINGS_MAX_BYTES 65536
#define NO_BREAK_SPACE "\xc2\xa0"      /* which comes with text from a web page */
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* which editors on Windows put before UTF-8 */

typedef struct {
    const char *name;
    size_t offset;
    uint32_t initial;
    uint32_t least;
    uint32_t most; /* 1 makes it a yes or no */
} Setting;

#define FIELD(name) #name, offsetof(Settings, name)

static const Setting SETTINGS[] = {
    {FIELD(max_clients), 4096, 1, 65536},
    {FIELD(max_clients_per_user), 1024, 1, 65536},
    {FIELD(max_processes), 65536, 1, 4194304},
    {FIELD(max_processes_per_user), 16384, 1, 4194304},
    {FIELD(max_frequency_hz), 5000, 1, 100000},
    {FIELD(max_request_bytes), 4096, 256, 1048576},
    {FIELD(idle_client_seconds), 60, 1, 86400},
    {FIELD(buffer_mib), 1024, 1, 1048576},
    {FIELD(buffer_mib_per_user), 256, 1, 1048576},
    {FIELD(buffer_mib_per_recording), 32, 1, 2048},
    {FIELD(remember_mappings), true, 0, 1},
};

static uint32_t *value_of(Settings *settings, const Setting *setting)
{
    return G_STRUCT_MEMBER_P(settings, setting->offset);
}

Settings settings_for_service(void)
{
    Settings settings = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++)
        *value_of(&settings, &SETTINGS[i]) = SETTINGS[i].initial;
    return settings;
}

Settings settings_for_private_daemon(void)
{
    Settings settings = settings_for_service();
    settings.max_processes = settings.max_processes_per_user = UINT32_MAX;
    settings.max_frequency_hz = UINT32_MAX;
    settings.max_request_bytes = MESSAGE_MAX_BYTES;
    settings.idle_client_seconds = 0;
    settings.remember_mappings = false;
    return settings;
}

static bool set_value(Settings *settings, const Setting *setting, const char *text, GError **error)
{
    guint64 value = g_ascii_strcasecmp(text, "yes") == 0;
    if (setting->most == 1) {
        if (!value && g_ascii_strcasecmp(text, "no") != 0)
            return error_set(error, ERROR_FAILED, "%s is \"%s\", and must be yes or no",
                             setting->name, text);
    } else if (!g_ascii_string_to_unsigned(text, 10, setting->least, setting->most, &value, NULL)) {
        return error_set(error, ERROR_FAILED, "%s is \"%s\", and must be a number from %u to %u",
                         setting->name, text, setting->least, setting->most);
    }
    *value_of(settings, setting) = (uint32_t)value;
    return true;
}

/* Without the quotes that other configuration files allow around a value. */
static char *unquoted(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || (value[0] != '"' && value[0] != '\'') || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool parse_line(Settings *settings, char *line, GError **error)
{
    line[strcspn(line, "#")] = '\0';
    if (!*g_strstrip(line))
        return true;
    char *equals = strchr(line, '=');
    if (!equals)
        return error_set(error, ERROR_FAILED, "\"%s\" is not of the form name = value", line);
    *equals = '\0';
    g_strchomp(line);
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++)
        if (strcmp(SETTINGS[i].name, line) == 0)
            return set_value(settings, &SETTINGS[i], unquoted(g_strchug(equals + 1)), error);
    return error_set(error, ERROR_FAILED, "there is no setting \"%s\"; numaprofd(8) lists them",
                     line);
}

bool settings_parse(Settings *settings, const char *text, const char *path, GError **error)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n|\\r|\\n", plain->str, G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++) {
        if (!parse_line(settings, lines[i], error)) {
            g_prefix_error(error, "%s:%zu: ", path, i + 1);
            return false;
        }
    }
    return true;
}

bool settings_load(Settings *settings, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(error, errno, "cannot read %s", path);
    g_autofree char *text = g_malloc0(SETTINGS_MAX_BYTES + 2);
    size_t size = fread(text, 1, SETTINGS_MAX_BYTES + 1, file);
    int read_errno = ferror(file) ? errno : 0;
    fclose(file);

    if (read_errno)
        return error_set_errno(error, read_errno, "cannot read %s", path);
    if (size > SETTINGS_MAX_BYTES)
        return error_set(error, ERROR_LIMIT, "%s is not a text file of at most %d bytes", path,
                         SETTINGS_MAX_BYTES);
    if (strlen(text) != size)
        return error_set(error, ERROR_DAMAGED,
                         "%s is not a text file in UTF-8: it has zero bytes, as UTF-16 does. "
                         "Save it as UTF-8.",
                         path);
    return settings_parse(settings, text, path, error);
}
