/* Lays out text for a terminal. Whatever goes through here is made safe to print. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/format.h"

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

/* The columns that valid UTF-8 takes on a terminal. */
int text_width(const char *text);

/* Text is never squeezed into fewer columns than this. */
#define NARROWEST_TEXT 14

/* A copy that fits, for g_free(). A name loses its middle, since its end holds its line number,
 * and a path loses its start. */
char *text_shortened(const char *text, int width);
