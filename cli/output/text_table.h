/* A table for a terminal, built row by row, which gives up columns and shortens names to fit. */
#pragma once

#include "cli/output/text.h"

typedef enum {
    TEXT_CELL_FIGURE, /* aligned right */
    TEXT_CELL_WORDS,  /* aligned left, and shortened where room is short */
    TEXT_CELL_BAR,
} TextCellKind;

/* Pass it to text_table_add() or text_table_add_optional(), which take its text. */
typedef struct {
    char *text;
    TextCellKind kind;
    bool is_empty; /* says nothing that would justify an optional column */
} TextCell;

/* NULL text is blank, and a number that is not finite is a dash. */
TextCell cell_text(const char *text);
TextCell cell_number(double number); /* an id or the like, where 0 is a value like any other */
TextCell cell_count(double count);
TextCell cell_bytes(double bytes);
TextCell cell_duration(double ns);
TextCell cell_percent(double fraction);
TextCell cell_bar(double fraction);
TextCell cell_figure(ShortText figure);

typedef struct TextTable TextTable;

TextTable *text_table_new(void);

/* Every row must add the same columns in the same order. A heading is not copied. */
void text_table_begin_row(TextTable *table);
void text_table_add(TextTable *table, const char *heading, TextCell cell);

/* Such a column is left out when it is empty in every row or, from the right, for lack of room. */
void text_table_add_optional(TextTable *table, const char *heading, TextCell cell);

/* A table without rows prints nothing. */
void text_table_print(TextTable *table, const Page *page);

void text_table_free(TextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)
