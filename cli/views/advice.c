/* report --advice: the findings as rows, and as text. */

#include <math.h>

#include "analysis/findings/advice.h"
#include "base/safe_text.h"
#include "cli/output/fields.h"
#include "cli/views/view.h"

static void put_sites(json_object *row, const Finding *finding)
{
    json_object *sites = put_list(row, "sites");
    for (size_t i = 0; i < finding->sites->len; i++) {
        const FindingSite *member = &g_array_index(finding->sites, FindingSite, i);
        json_object *entry = append_object(sites);
        put_source(entry, member->site->name, &member->site->frame);
        put_text(entry, "variable", member->site->variable);
        put_number(entry, "site", member->site->index);
        put_number(entry, "cost", member->cost);
    }
}

static void put_actions(json_object *row, const Finding *finding)
{
    json_object *actions = put_list(row, "actions");
    for (size_t i = 0; i < finding->actions->len; i++) {
        const Action *action = &g_array_index(finding->actions, Action, i);
        json_object *entry = append_object(actions);
        put_text(entry, "kind", action_kind_name(action->kind));
        put_text(entry, "scope", action->is_for_whole_run ? "run" : "sites");
        put_text(entry, "nodes", action->nodes);
    }
}

static void put_finding(json_object *row, const Model *model, const Finding *finding)
{
    const ModelSite *site = finding->site;
    put_text(row, "rule", finding->rule);
    put_text(row, "title", finding->title->str);
    put_source(row, site ? site->name : NULL, site ? &site->frame : &(ModelFrame){0});
    put_number(row, "site", site ? (double)site->index : NAN);
    put_number(row, "cost", finding->cost);
    put_number(row, "cost_share", finding->cost / model->total.value[COUNTER_COST]);
    put_text(row, "evidence", finding->evidence->str);
    put_text(row, "fix", finding->fix->str);
    json_object *lines = put_list(row, "lines");
    for (size_t i = 0; i < finding->lines->len; i++) {
        const FindingLine *line = &g_array_index(finding->lines, FindingLine, i);
        json_object *entry = append_object(lines);
        put_text(entry, "role", line->role);
        put_source(entry, line->name, &line->frame);
    }
    put_sites(row, finding);
    put_actions(row, finding);
}

static void build(const Model *model, Result *result)
{
    g_autoptr(Advice) advice = advice_new(model);
    for (size_t i = 0; i < advice->findings->len; i++)
        put_finding(result_add_row(result), model, advice->findings->pdata[i]);
    json_object *list = put_list(result->summary, "unchecked");
    for (size_t i = 0; i < advice->unchecked->len; i++) {
        const UncheckedRule *unchecked = &g_array_index(advice->unchecked, UncheckedRule, i);
        json_object *entry = append_object(list);
        put_text(entry, "rule", unchecked->rule);
        put_text(entry, "reason", unchecked->reason);
    }
}

static void print_lines(const Page *page, json_object *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *role = NULL;
    for (size_t i = 0; i < list_length(lines); i++) {
        json_object *line = list_at(lines, i);
        if (g_strcmp0(role, get_text(line, "role")) == 0)
            g_string_append(text, ", ");
        else
            g_string_append_printf(text, "%s%s at ", role ? "; " : "", get_text(line, "role"));
        role = get_text(line, "role");
        const char *file = get_text(line, "file");
        g_autofree char *base = file ? g_path_get_basename(file) : NULL;
        if (base && get_number(line, "line") > 0)
            g_string_append_printf(text, "%s:%.0f", base, get_number(line, "line"));
        else
            g_string_append(text, get_text(line, "name"));
    }
    if (text->len)
        page_paragraph(page, "   Lines     ", "%s", text->str);
}

/* Code is never wrapped, so that it can be copied. */
static void print_fix(const Page *page, const char *fix)
{
    const char *indent = "             ";
    g_auto(GStrv) lines = g_strsplit(fix, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *safe = safe_text_line(lines[i]);
        if (lines[i][0] == ' ')
            fprintf(page->out, "%s%s\n", indent, safe);
        else
            page_paragraph(page, i ? indent : "   Fix       ", "%s", lines[i]);
    }
}

static void print_finding(const Page *page, size_t number, json_object *row)
{
    const char *name = get_text(row, "name");
    double share = get_number(row, "cost_share");
    if (number > 1)
        fputc('\n', page->out);
    page_heading(page, "%zu. %s%s%s", number, get_text(row, "title"), name ? ": " : "",
                 name ? name : "");
    if (share >= 0.005)
        page_paragraph(page, "   At stake  ", "%s of the cost (%s)", format_percent(share).text,
                       get_text(row, "rule"));
    else
        page_paragraph(page, "   At stake  ", "nothing beyond the other findings, in this run (%s)",
                       get_text(row, "rule"));
    page_paragraph(page, "   Evidence  ", "%s", get_text(row, "evidence"));
    print_lines(page, get_field(row, "lines"));
    print_fix(page, get_text(row, "fix"));
}

/* Rules that follow each other with one reason share a line. */
static void print_unchecked(const Page *page, json_object *unchecked)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (size_t i = 0, count = list_length(unchecked); i < count; i++) {
        json_object *entry = list_at(unchecked, i);
        const char *reason = get_text(entry, "reason");
        if (!i) {
            fputc('\n', page->out);
            page_heading(page, "Not checked, or only in part");
        }
        g_string_append_printf(rules, "%s%s", rules->len ? ", " : "", get_text(entry, "rule"));
        if (i + 1 < count && g_str_equal(reason, get_text(list_at(unchecked, i + 1), "reason")))
            continue;
        page_paragraph(page, "   ", "%s: %s.", rules->str, reason);
        g_string_truncate(rules, 0);
    }
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    json_object *unchecked = get_field(result->summary, "unchecked");
    for (size_t i = 0; i < list_length(result->rows); i++)
        print_finding(page, i + 1, list_at(result->rows, i));
    if (!list_length(result->rows) && !result->omitted)
        page_heading(page, "%s",
                     list_length(unchecked) ? "No findings, but not all rules could be checked"
                                            : "No findings: every rule was checked");
    print_unchecked(page, unchecked);
}

const View view_advice = {
    .name = "advice",
    .help = "Findings ranked by cost, each with its evidence and a fix",
    .details = ADVICE_DETAILS,
    .text_rows = 10,
    .build = build,
    .print = print,
};
