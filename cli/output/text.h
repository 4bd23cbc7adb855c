/* Lays out text for a terminal. Whatever goes through here is made safe to print. */
#pragma once

#include "base/format.h"
#include "cli/output/result.h"

typedef struct {
    FILE *out;
    int width;
    bool styled; /* bold and colour are welcome */
} Page;

/* As wide as the terminal or $COLUMNS, from 60 to 160; 100 where there is neither. */
Page page_for(FILE *out);

void page_heading(const Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Wraps the text, with `label` before its first line and the rest indented as far. */
void page_paragraph(const Page *page, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* One character for a node: a digit, a letter from 10 on, "+" past those, "?" for -1. */
char node_symbol(int node);

/* Of a row with counters or a weight: "49% (47-51)", or with too few samples "~49%". */
ShortText format_remote_share(json_object *row);

typedef enum {
    CELL_TEXT,
    CELL_NUMBER,
    CELL_COUNT,
    CELL_BYTES,
    CELL_SECONDS,
    CELL_PERCENT,      /* of a fraction */
    CELL_OF_SAMPLES,   /* as a percentage of the row's samples */
    CELL_REMOTE_SHARE, /* with its interval, or marked as having too few samples */
    CELL_BAR,          /* of a fraction */
} CellFormat;

typedef struct {
    const char *heading; /* NULL ends a list of columns */
    const char *field;
    CellFormat format;
    bool optional; /* left out when empty in every row, or, from the right, for lack of room */
} TextColumn;

void page_table(const Page *page, const TextColumn *columns, json_object *rows);
