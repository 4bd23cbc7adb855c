/* An allocation site as a row of a result, and as a story in text. */
#pragma once

#include "cli/output/text.h"

/* One row a site, whose bulky fields come when it is written. */
void site_rows_build(const Model *model, Result *result);

void site_rows_print_table(const Page *page, json_object *rows);

/* Of a full row. */
void site_row_print_story(const Page *page, json_object *row, size_t number);

/* Each prints one paragraph from a row's counters, or nothing where there is nothing to say. */
void print_places(const Page *page, const char *label, json_object *row);
void print_intents(const Page *page, const char *label, json_object *row);
void print_hardware(const Page *page, const char *const labels[3], json_object *row);

/* "node 0 (75%), node 1 (25%)" from objects with `node` and the field, for g_free(). */
char *describe_nodes(json_object *nodes, const char *field);
