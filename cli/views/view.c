#include "cli/views/view.h"

#include "cli/output/fields.h"
#include "cli/views/overview.h"

const View *const views[] = {
    &view_summary,      &view_alloc_sites,
    &view_access_sites, &view_first_touches,
    &view_threads,      &view_regions,
    &view_cache_lines,  &view_ranks,
    &view_matrix,       &view_pinning,
    &view_timeline,     &view_parts,
    &view_advice,       NULL,
};

const View *view_find(const char *name)
{
    for (const View *const *view = views; *view; view++) {
        if (g_str_equal((*view)->name, name))
            return *view;
    }
    return NULL;
}

Result *view_build(const View *view, const Model *model)
{
    Result *result = result_new(model);
    overview_put(result->summary, model);
    put_text(result->summary, "view", view->name);
    view->build(model, result);
    return result;
}

/* Sites that nobody sampled and that hardly placed a page are the runtime's start-up. */
static bool is_idle_site(json_object *row)
{
    const double notable_bytes = 1 << 20;
    return get_field(row, "kind") && get_number(row, "samples") == 0 &&
           get_number(row, "first_touch_bytes") < notable_bytes;
}

size_t view_text_rows(const View *view, const Result *result)
{
    size_t rows = list_length(result->rows);
    if (view->text_rows > 0)
        rows = MIN(rows, view->text_rows);
    size_t busy = rows;
    while (busy > 0 && is_idle_site(list_at(result->rows, busy - 1)))
        busy--;
    return busy > 0 ? busy : rows;
}

static bool has_uncertain_rows(const Result *result)
{
    for (size_t i = 0; i < list_length(result->rows); i++) {
        json_object *row = list_at(result->rows, i);
        if (get_flag(row, "too_few_samples") && get_number(row, "cost") > 0)
            return true;
    }
    return false;
}

static void write_text(const View *view, const Model *model, const Result *result, FILE *out)
{
    Page page = page_for(out);
    overview_print_heading(model, &page);
    view->print(model, result, &page);
    if (has_uncertain_rows(result))
        page_paragraph(&page, "", "~ too few samples to conclude: under %d", ENOUGH_SAMPLES);
    if (result->omitted > 0 && view != &view_summary && view != &view_matrix)
        page_paragraph(&page, "", "%s more row%s; --limit 0 shows all.",
                       format_count((double)result->omitted).text, plural((double)result->omitted));
    overview_print_notes(model, &page);
    if (view == &view_summary && list_length(result->rows) > 0) {
        fputc('\n', out);
        page_paragraph(&page, "Next: ",
                       "--by-alloc-site tells each site's story, and --advice what to change.");
    }
}

void view_write(const View *view, const Model *model, const Result *result, ResultFormat format,
                FILE *out)
{
    if (format == FORMAT_JSON)
        result_write_json(result, out);
    else if (format == FORMAT_CSV)
        result_write_csv(result, out);
    else
        write_text(view, model, result, out);
}
