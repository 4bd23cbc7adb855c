/* --by-alloc-site: the sites that matter as stories, and the rest as a table. */
#include "cli/output/fields.h"
#include "cli/views/site_row.h"
#include "cli/views/view.h"

enum { MOST_STORIES = 8, FEW_ROWS = 3 };

static bool deserves_story(const Result *result, size_t index)
{
    json_object *row = list_at(result->rows, index);
    bool matters = get_number(row, "cost_share") >= 0.02 || get_number(row, "store_share") >= 0.05;
    return index == 0 || list_length(result->rows) <= FEW_ROWS || (matters && index < MOST_STORIES);
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    size_t count = list_length(result->rows);
    size_t told = 0;
    for (; told < count && deserves_story(result, told); told++) {
        g_autoptr(json_object) row = result_full_row(result, told);
        if (told > 0)
            fputc('\n', page->out);
        site_row_print_story(page, row, told + 1);
    }
    if (count == 0)
        page_paragraph(page, "", "There is no allocation site to show.");
    g_autoptr(json_object) rest = json_object_new_array();
    for (size_t i = told; i < count; i++)
        json_object_array_add(rest, json_object_get(list_at(result->rows, i)));
    if (list_length(rest) == 0)
        return;
    fputc('\n', page->out);
    site_rows_print_table(page, rest);
    page_paragraph(page, "", "For the story of one of these:  --site NAME");
}

const View view_alloc_sites = {
    .name = "by-alloc-site",
    .help = "Each array: where it was allocated and placed, and who pays",
    .text_rows = 15,
    .build = site_rows_build,
    .print = print,
};
