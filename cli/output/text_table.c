#include "cli/output/text_table.h"

#include <math.h>

#include "base/safe_text.h"

enum { COLUMN_GAP = 2, COMFORTABLE_TEXT = 22, BAR_WIDTH = 20 };

typedef struct {
    GPtrArray *cells; /* the heading first */
    TextCellKind kind;
    bool is_optional;
    bool has_content;
    int width; /* 0 for a column that is left out */
} TextColumn;

struct TextTable {
    GArray *columns;
    guint next_column;
};

TextCell cell_text(const char *text)
{
    return (TextCell){safe_text_line(text ? text : ""), TEXT_CELL_WORDS, !text || !*text};
}

TextCell cell_figure(ShortText figure)
{
    return (TextCell){g_strdup(figure.text), TEXT_CELL_FIGURE};
}

static TextCell cell_amount(double amount, ShortText (*format)(double))
{
    return (TextCell){g_strdup(isfinite(amount) ? format(amount).text : "-"), TEXT_CELL_FIGURE,
                      !isfinite(amount) || amount == 0};
}

TextCell cell_number(double number)
{
    return (TextCell){isfinite(number) ? g_strdup_printf("%.0f", number) : g_strdup("-"),
                      TEXT_CELL_FIGURE, !isfinite(number)};
}

TextCell cell_count(double count)
{
    return cell_amount(count, format_count);
}

TextCell cell_bytes(double bytes)
{
    return cell_amount(bytes > 0 ? bytes : NAN, format_bytes);
}

TextCell cell_duration(double ns)
{
    return cell_amount(ns, format_duration);
}

TextCell cell_percent(double fraction)
{
    return cell_amount(fraction, format_percent);
}

TextCell cell_bar(double fraction)
{
    const char *block = g_get_charset(NULL) ? "\u2588" : "#";
    GString *text = g_string_new(NULL);
    for (long i = fraction > 0 ? lround(MIN(fraction, 1) * BAR_WIDTH) : 0; i > 0; i--)
        g_string_append(text, block);
    return (TextCell){g_string_free(text, FALSE), TEXT_CELL_BAR, !(fraction > 0)};
}

static void column_clear(void *column)
{
    g_ptr_array_unref(((TextColumn *)column)->cells);
}

TextTable *text_table_new(void)
{
    TextTable *table = g_new0(TextTable, 1);
    table->columns = g_array_new(FALSE, FALSE, sizeof(TextColumn));
    g_array_set_clear_func(table->columns, column_clear);
    return table;
}

void text_table_free(TextTable *table)
{
    if (!table)
        return;
    g_array_unref(table->columns);
    g_free(table);
}

void text_table_begin_row(TextTable *table)
{
    table->next_column = 0;
}

static void add_cell(TextTable *table, const char *heading, TextCell cell, bool is_optional)
{
    if (table->next_column == table->columns->len) {
        TextColumn added = {g_ptr_array_new_with_free_func(g_free), cell.kind, is_optional,
                            .width = MAX(text_width(heading), 1)};
        g_ptr_array_add(added.cells, g_strdup(heading));
        g_array_append_val(table->columns, added);
    }
    TextColumn *column = &g_array_index(table->columns, TextColumn, table->next_column++);
    g_ptr_array_add(column->cells, cell.text);
    column->has_content |= !cell.is_empty;
    column->width = MAX(column->width, text_width(cell.text));
}

void text_table_add(TextTable *table, const char *heading, TextCell cell)
{
    add_cell(table, heading, cell, false);
}

void text_table_add_optional(TextTable *table, const char *heading, TextCell cell)
{
    add_cell(table, heading, cell, true);
}

static int total_width(const TextColumn *columns, size_t count, int widest_text)
{
    int total = -COLUMN_GAP;
    for (size_t i = 0; i < count; i++) {
        bool is_text = columns[i].kind == TEXT_CELL_WORDS;
        if (columns[i].width > 0)
            total += COLUMN_GAP + (is_text ? MIN(columns[i].width, widest_text) : columns[i].width);
    }
    return total;
}

static void fit(TextColumn *columns, size_t count, int width)
{
    for (size_t i = 0; i < count; i++) {
        if (columns[i].is_optional && !columns[i].has_content)
            columns[i].width = 0;
    }
    for (size_t i = count; i-- > 0 && total_width(columns, count, COMFORTABLE_TEXT) > width;) {
        if (columns[i].is_optional)
            columns[i].width = 0;
    }
    int widest = width;
    while (widest > NARROWEST_TEXT && total_width(columns, count, widest) > width)
        widest--;
    for (size_t i = 0; i < count; i++) {
        if (columns[i].kind == TEXT_CELL_WORDS)
            columns[i].width = MIN(columns[i].width, widest);
    }
}

static void print_line(const Page *page, const TextColumn *columns, size_t count, size_t index)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (columns[i].width == 0)
            continue;
        g_autofree char *text = text_shortened(columns[i].cells->pdata[index], columns[i].width);
        int padding = columns[i].width - text_width(text);
        int before = columns[i].kind == TEXT_CELL_FIGURE ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s", before, "", text, padding - before + COLUMN_GAP,
                               "");
    }
    fprintf(page->out, page->styled && index == 0 ? "\033[1m%s\033[0m\n" : "%s\n",
            g_strchomp(line->str));
}

void text_table_print(TextTable *table, const Page *page)
{
    TextColumn *columns = (TextColumn *)table->columns->data;
    size_t count = table->columns->len;
    fit(columns, count, page->width);
    for (size_t index = 0; count > 0 && index < columns[0].cells->len; index++)
        print_line(page, columns, count, index);
}
