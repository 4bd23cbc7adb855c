#include "base/format.h"

#include <string.h>

void phrase_add(GString *list, const char *separator, const char *format, ...)
{
    if (list->len > 0)
        g_string_append(list, separator);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

ShortText short_text(const char *format, ...)
{
    ShortText result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

ShortText format_count(double count)
{
    if (!(count >= 0 && count < 1e15))
        return short_text("%.3g", count);
    ShortText digits = short_text("%.0f", count);
    ShortText result = {0};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits.text[from];
    }
    return result;
}

ShortText format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1023.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    return short_text("%.*f %s", unit > 0 && bytes < 9.95, bytes, units[unit]);
}

ShortText format_percent(double fraction)
{
    double percent = 100 * fraction;
    if (percent > 0 && percent < 0.05)
        return short_text("<0.1%%");
    return short_text("%.*f%%", percent > 0 && percent < 0.95, percent);
}

ShortText format_duration(double ns)
{
    if (ns >= 999.5e9 || ns == 0)
        return short_text("%.0f s", ns / 1e9);
    if (ns >= 999.5e6)
        return short_text("%.3g s", ns / 1e9);
    if (ns >= 999.5e3)
        return short_text("%.3g ms", ns / 1e6);
    return ns >= 999.5 ? short_text("%.3g us", ns / 1e3) : short_text("%.0f ns", ns);
}
