/* --by-alloc-site: the sites that matter as stories, and the rest as a table. */
#include "cli/views/site_row.h"
#include "cli/views/site_story.h"
#include "cli/views/view.h"

enum { MOST_STORIES = 8, FEW_ROWS = 3 };

static bool deserves_story(const Result *result, size_t index)
{
    const ModelSite *site = result_item(result, index);
    bool matters =
        site->counters.value[COUNTER_MEMORY_COST] / result->model->total.value[COUNTER_COST] >=
            0.02 ||
        store_share(result->model, &site->counters) >= 0.05;
    return index == 0 || result_count(result) <= FEW_ROWS || (matters && index < MOST_STORIES);
}

static void print(const Result *result, const Page *page)
{
    size_t count = result_count(result);
    size_t told = 0;
    for (; told < count && deserves_story(result, told); told++) {
        if (told > 0)
            fputc('\n', page->out);
        site_story_print(page, result->model, result_item(result, told), told + 1);
    }
    if (count == 0)
        page_paragraph(page, "", "There is no allocation site to show.");
    if (told == count)
        return;
    fputc('\n', page->out);
    result_print_table(result, told, site_row_add_cells, page);
    page_paragraph(page, "", "For the story of one of these:  --site NAME");
}

const View view_alloc_sites = {
    .name = "by-alloc-site",
    .help = "Each array: where it was allocated and placed, and who pays",
    .text_rows = 15,
    .build = site_rows_build,
    .writer = {site_row_put, site_row_put_details},
    .is_trivial = site_row_is_trivial,
    .print = print,
};
