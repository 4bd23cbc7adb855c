#include "cli/views/view.h"

#include "cli/views/overview.h"

const View *const views[] = {
    &view_summary, &view_alloc_sites, &view_access_sites, &view_first_touches,
    &view_threads, &view_regions,     &view_fields,       &view_cache_lines,
    &view_ranks,   &view_matrix,      &view_pinning,      &view_timeline,
    &view_parts,   &view_advice,      &view_what_if,      NULL,
};

Result *view_build(const View *view, const Model *model)
{
    Result *result = result_new(model, view->writer);
    view->build(model, result);
    return result;
}

size_t view_text_rows(const View *view, const Result *result)
{
    size_t rows = result_count(result);
    if (view->text_rows > 0)
        rows = MIN(rows, view->text_rows);
    size_t notable = rows;
    while (view->is_trivial && notable > 0 && view->is_trivial(result_item(result, notable - 1)))
        notable--;
    return notable > 0 ? notable : rows;
}

static bool has_uncertain_rows(const Result *result)
{
    for (size_t i = 0; i < result_count(result); i++) {
        const ResultRow *row = result_row(result, i);
        if (row->has_too_few_samples && remote_share_is_figure(&row->weight))
            return true;
    }
    return false;
}

static void write_text(const View *view, const Result *result, FILE *out)
{
    Page page = page_for(out);
    overview_print_heading(result->model, &page);
    view->print(result, &page);
    if (has_uncertain_rows(result))
        page_paragraph(&page, "", "~ too few samples to conclude: under %d", ENOUGH_SAMPLES);
    if (result->omitted > 0 && !view->hides_omitted)
        page_paragraph(&page, "", "%s more row%s; --limit 0 shows all.",
                       format_count((double)result->omitted).text, plural((double)result->omitted));
    overview_print_notes(result->model, &page);
    if (view->next_step && result_count(result) > 0) {
        fputc('\n', out);
        page_paragraph(&page, "Next: ", "%s", view->next_step);
    }
}

static void write_json(const View *view, const Result *result, FILE *out)
{
    g_autoptr(json_object) summary = overview_to_json(result->model);
    put_text(summary, "view", view->name);
    if (view->put_summary)
        view->put_summary(summary, result);
    result_write_json(result, summary, out);
}

void view_write(const View *view, const Result *result, ResultFormat format, FILE *out)
{
    if (format == FORMAT_JSON)
        write_json(view, result, out);
    else if (format == FORMAT_CSV)
        result_write_csv(result, out);
    else
        write_text(view, result, out);
}
