#include "cli/doctor/checks.h"

static void check_free(void *data)
{
    Check *check = data;
    g_free(check->name);
    g_free(check->detail);
    g_free(check->fix);
    g_free(check);
}

GPtrArray *checks_new(void)
{
    return g_ptr_array_new_with_free_func(check_free);
}

void checks_add(GPtrArray *checks, const char *name, CheckStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    Check *check = g_new0(Check, 1);
    check->name = g_strdup(name);
    check->status = status;
    check->detail = g_strdup(lines[0] ? lines[0] : "");
    check->fix = lines[0] && lines[1] ? g_strjoinv("\n", lines + 1) : NULL;
    g_ptr_array_add(checks, check);
}

size_t checks_count(const GPtrArray *checks, CheckStatus status)
{
    size_t count = 0;
    for (size_t i = 0; i < checks->len; i++)
        count += ((const Check *)checks->pdata[i])->status == status;
    return count;
}

const char *check_status_name(CheckStatus status)
{
    static const char *const names[] = {"ok", "note", "problem"};
    return names[status];
}
