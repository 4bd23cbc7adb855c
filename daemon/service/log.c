#include "daemon/service/log.h"

#include <stdio.h>

void log_line(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    for (char *at = line; *at; at++)
        if (!g_ascii_isprint(*at))
            *at = ' ';
    if (g_getenv("JOURNAL_STREAM"))
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "numaprofd: %s\n", line);
}
