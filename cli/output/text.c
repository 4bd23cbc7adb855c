#include "cli/output/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/safe_text.h"
#include "cli/output/fields.h"

enum { COLUMN_GAP = 2, NARROWEST_TEXT = 14, COMFORTABLE_TEXT = 22, BAR_WIDTH = 20 };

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

static int width_of(const char *text)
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

/* Cuts the middle of a name, whose end holds its line number, and the start of a path. */
static char *shortened(const char *text, int width)
{
    int excess = width_of(text) - width;
    if (excess <= 0)
        return g_strdup(text);
    int head = *text == '/' ? 0 : (width - 2) / 2;
    const char *cut = advance(text, head);
    const char *tail = advance(cut, excess + 2);
    while (*tail && width_of(tail) > width - 2 - head)
        tail = g_utf8_next_char(tail);
    return g_strdup_printf("%.*s..%s", (int)(cut - text), text, tail);
}

void page_heading(const Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = safe_text_line(raw);
    g_autofree char *text = shortened(safe, page->width);
    fprintf(page->out, page->styled ? "\033[1m%s\033[0m\n" : "%s\n", text);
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

void page_paragraph(const Page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = safe_text_line(raw);
    g_autofree char *safe_label = safe_text_line(label);
    int indent = width_of(safe_label);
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

ShortText format_remote_share(json_object *row)
{
    double cost = get_number(row, "cost");
    double share = get_number(row, "remote_share");
    if (cost == 0)
        return short_text("-");
    if (get_number(row, "unplaced_cost") > cost / 2)
        return short_text("unknown");
    if (get_flag(row, "too_few_samples") || get_number(row, "samples") < ENOUGH_SAMPLES)
        return short_text("~%s", format_percent(share).text);
    /* An interval that narrow adds nothing, nor does one around "not a single sample". */
    if (get_number(row, "remote_share_high") - get_number(row, "remote_share_low") < 0.02 ||
        share == 0)
        return format_percent(share);
    return short_text("%s (%.0f-%.0f)", format_percent(share).text,
                      100 * get_number(row, "remote_share_low"),
                      100 * get_number(row, "remote_share_high"));
}

static char *bar(double fraction)
{
    const char *block = g_get_charset(NULL) ? "\u2588" : "#";
    GString *text = g_string_new(NULL);
    for (long i = lround(CLAMP(fraction, 0, 1) * BAR_WIDTH); i > 0; i--)
        g_string_append(text, block);
    return g_string_free(text, FALSE);
}

static ShortText format_number_cell(const TextColumn *column, json_object *row, double number)
{
    switch (column->format) {
    case CELL_COUNT:
        return format_count(number);
    case CELL_BYTES:
        return number > 0 ? format_bytes(number) : short_text("-");
    case CELL_SECONDS:
        return format_duration(number * 1e9);
    case CELL_PERCENT:
        return format_percent(number);
    case CELL_OF_SAMPLES:
        return format_percent(number / MAX(get_number(row, "samples"), 1));
    case CELL_REMOTE_SHARE:
        return format_remote_share(row);
    default:
        return short_text("%.0f", number);
    }
}

static char *format_cell(const TextColumn *column, json_object *row)
{
    json_object *value = get_field(row, column->field);
    if (!value)
        return g_strdup(column->format == CELL_TEXT || column->format == CELL_BAR ? "" : "-");
    if (column->format == CELL_TEXT)
        return safe_text_line(json_object_get_string(value));
    if (column->format == CELL_BAR)
        return bar(json_object_get_double(value));
    return g_strdup(format_number_cell(column, row, json_object_get_double(value)).text);
}

typedef struct {
    const TextColumn *column;
    GPtrArray *cells; /* the heading first */
    int width;        /* 0 for a column that is left out */
} Layout;

static Layout lay_out(const TextColumn *column, json_object *rows)
{
    Layout layout = {column, g_ptr_array_new_with_free_func(g_free), 1};
    g_ptr_array_add(layout.cells, safe_text_line(column->heading));
    bool is_empty = true;
    for (size_t i = 0; i < list_length(rows); i++) {
        json_object *row = list_at(rows, i);
        json_object *value = get_field(row, column->field);
        g_ptr_array_add(layout.cells, format_cell(column, row));
        is_empty &= column->format == CELL_NUMBER ? !value : !json_object_get_boolean(value);
    }
    for (guint i = 0; i < layout.cells->len; i++)
        layout.width = MAX(layout.width, width_of(layout.cells->pdata[i]));
    if (is_empty && column->optional)
        layout.width = 0;
    return layout;
}

static int total_width(const Layout *layouts, size_t count, int widest_text)
{
    int total = -COLUMN_GAP;
    for (size_t i = 0; i < count; i++) {
        bool is_text = layouts[i].column->format == CELL_TEXT;
        if (layouts[i].width > 0)
            total += COLUMN_GAP + (is_text ? MIN(layouts[i].width, widest_text) : layouts[i].width);
    }
    return total;
}

static void fit(Layout *layouts, size_t count, int width)
{
    for (size_t i = count; i-- > 0 && total_width(layouts, count, COMFORTABLE_TEXT) > width;) {
        if (layouts[i].column->optional)
            layouts[i].width = 0;
    }
    int widest = width;
    while (widest > NARROWEST_TEXT && total_width(layouts, count, widest) > width)
        widest--;
    for (size_t i = 0; i < count; i++) {
        if (layouts[i].column->format == CELL_TEXT)
            layouts[i].width = MIN(layouts[i].width, widest);
    }
}

static void print_line(const Page *page, const Layout *layouts, size_t count, size_t index)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (layouts[i].width == 0)
            continue;
        g_autofree char *text = shortened(layouts[i].cells->pdata[index], layouts[i].width);
        CellFormat format = layouts[i].column->format;
        int padding = layouts[i].width - width_of(text);
        int before = format == CELL_TEXT || format == CELL_BAR ? 0 : padding;
        g_string_append_printf(line, "%*s%s%*s", before, "", text, padding - before + COLUMN_GAP,
                               "");
    }
    fprintf(page->out, page->styled && index == 0 ? "\033[1m%s\033[0m\n" : "%s\n",
            g_strchomp(line->str));
}

void page_table(const Page *page, const TextColumn *columns, json_object *rows)
{
    size_t count = 0;
    while (columns[count].heading)
        count++;
    g_autofree Layout *layouts = g_new(Layout, count);
    for (size_t i = 0; i < count; i++)
        layouts[i] = lay_out(&columns[i], rows);
    fit(layouts, count, page->width);
    for (size_t index = 0; index <= list_length(rows); index++)
        print_line(page, layouts, count, index);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_unref(layouts[i].cells);
}
