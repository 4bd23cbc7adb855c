#include "cli/output/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/safe_text.h"

Page page_for(FILE *out)
{
    struct winsize size = {0};
    bool is_terminal = isatty(fileno(out));
    const char *columns = g_getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    if (width <= 0 && is_terminal && ioctl(fileno(out), TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    bool styled = is_terminal && !g_getenv("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (Page){out, width > 0 ? (int)CLAMP(width, 60, 160) : 100, styled};
}

static int character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + (g_unichar_iswide(character) != 0);
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

/* The end of the longest beginning that fits. */
static const char *advance(const char *text, int width)
{
    for (; *text && (width -= character_width(text)) >= 0; text = g_utf8_next_char(text))
        continue;
    return text;
}

char *text_shortened(const char *text, int width)
{
    int excess = text_width(text) - width;
    if (excess <= 0)
        return g_strdup(text);
    int head = *text == '/' ? 0 : (width - 2) / 2;
    const char *cut = advance(text, head);
    const char *tail = advance(cut, excess + 2);
    while (*tail && text_width(tail) > width - 2 - head)
        tail = g_utf8_next_char(tail);
    return g_strdup_printf("%.*s..%s", (int)(cut - text), text, tail);
}

/* Breaks at a space. A word that is too long stays whole, so that a path can be copied. */
static const char *line_end(const char *text, int width)
{
    const char *end = advance(text, width);
    if (!*end)
        return end;
    const char *first_word = text + strspn(text, " ");
    for (const char *at = end; at > first_word; at--) {
        if (*at == ' ')
            return at;
    }
    return strchrnul(MAX(end, first_word), ' ');
}

void page_heading(const Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = safe_text_line(raw);
    for (const char *at = safe; *at; at += strspn(at, " ")) {
        const char *end = line_end(at, MAX(page->width, NARROWEST_TEXT));
        g_autofree char *line = g_strndup(at, (size_t)(end - at));
        g_autofree char *text = text_shortened(line, page->width);
        fprintf(page->out, page->styled ? "\033[1m%s\033[0m\n" : "%s\n", text);
        at = end;
    }
}

void page_paragraph(const Page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = safe_text_line(raw);
    g_autofree char *safe_label = safe_text_line(label);
    int indent = text_width(safe_label);
    fprintf(page->out, page->styled && indent > 0 ? "\033[2m%s\033[0m" : "%s", safe_label);
    for (const char *at = text;;) {
        const char *end = line_end(at, MAX(page->width - indent, NARROWEST_TEXT));
        fprintf(page->out, "%.*s\n", (int)(end - at), at);
        at = end + strspn(end, " ");
        if (!*at)
            return;
        fprintf(page->out, "%*s", indent, "");
    }
}

char node_symbol(int node)
{
    static const char symbols[] = "?0123456789abcdefghijklmnopqrstuvwxyz+";
    return symbols[CLAMP(node + 1, 0, (int)sizeof symbols - 2)];
}
