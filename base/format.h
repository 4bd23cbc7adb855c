/* Puts numbers and lists into words for people to read. */
#pragma once

#include <glib.h>

/* Adds to a list in words, after the separator unless the list is empty. */
void phrase_add(GString *list, const char *separator, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* "" or "s". */
const char *plural(double count);

/* A string that is returned by value, for use within one expression: format_bytes(n).text */
typedef struct {
    char text[32];
} ShortText;

ShortText short_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

ShortText format_count(double count);      /* 12,345 */
ShortText format_bytes(double bytes);      /* 1.5 GiB */
ShortText format_percent(double fraction); /* 49%, 0.3% */
ShortText format_duration(double ns);      /* 1.25 s */
