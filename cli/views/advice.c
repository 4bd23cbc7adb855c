/* report --advice: the findings as rows, and as text. */

#include <math.h>

#include "analysis/findings/advice.h"
#include "base/safe_text.h"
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

static void put_finding(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Finding *finding = item;
    const ModelSite *site = finding->site;
    put_text(row, "rule", finding->rule);
    put_text(row, "title", finding->title->str);
    put_source(row, site ? site->name : NULL, site ? &site->frame : &(ModelFrame){0});
    put_number(row, "site", site ? (double)site->index : NAN);
    put_number(row, "cost", finding->cost);
    put_number(row, "cost_share", finding->cost_share);
    put_number(row, "gain_high", finding->gain.share);
    put_number(row, "gain_high_s", finding->gain.seconds);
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
    Advice *advice = advice_new(model);
    result_own(result, advice, (GDestroyNotify)advice_free);
    for (guint i = 0; i < advice->findings->len; i++) {
        const Finding *finding = advice->findings->pdata[i];
        ResultRow *row = result_add(result, finding);
        if (finding->site)
            result_row_name_site(row, finding->site);
    }
}

static void put_summary(json_object *summary, const Result *result)
{
    const Advice *advice = result->data;
    json_object *list = put_list(summary, "unchecked");
    for (size_t i = 0; i < advice->unchecked->len; i++) {
        const UncheckedRule *unchecked = &g_array_index(advice->unchecked, UncheckedRule, i);
        json_object *entry = append_object(list);
        put_text(entry, "rule", unchecked->rule);
        put_text(entry, "reason", unchecked->reason);
    }
}

static void print_sites(const Page *page, const Finding *finding)
{
    const guint most_named = 12;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(finding->sites->len, most_named); i++)
        phrase_add(text, ", ", "%s", g_array_index(finding->sites, FindingSite, i).site->label);
    if (finding->sites->len > most_named)
        phrase_add(text, ", ", "and %u more, which JSON lists", finding->sites->len - most_named);
    if (finding->sites->len > 1)
        page_paragraph(page, "   Sites     ", "%s", text->str);
}

static void print_lines(const Page *page, const Finding *finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *role = NULL;
    for (guint i = 0; i < finding->lines->len; i++) {
        const FindingLine *line = &g_array_index(finding->lines, FindingLine, i);
        if (g_strcmp0(role, line->role) == 0)
            g_string_append(text, ", ");
        else
            phrase_add(text, "; ", "%s at ", line->role);
        role = line->role;
        g_autofree char *base = line->frame.file ? g_path_get_basename(line->frame.file) : NULL;
        if (base && line->frame.line > 0)
            g_string_append_printf(text, "%s:%u", base, line->frame.line);
        else
            g_string_append(text, line->name);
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

static void print_finding(const Page *page, size_t number, const Finding *finding)
{
    double share = finding->cost_share;
    if (number > 1)
        fputc('\n', page->out);
    page_heading(page, "%zu. %s%s%s%s", number, finding->title->str, finding->site ? ": " : "",
                 finding->site ? finding->site->label : "",
                 finding->sites->len > 1 ? short_text(" and %u more", finding->sites->len - 1).text
                                         : "");
    if (finding_has_stake(finding))
        page_paragraph(page, "   At stake  ", "%s of the %s (%s)", format_percent(share).text,
                       finding_share_basis(finding), finding->rule);
    else
        page_paragraph(page, "   At stake  ", "nothing beyond the other findings, in this run (%s)",
                       finding->rule);
    if (finding_has_stake(finding) && !isnan(finding->gain.share)) {
        g_autofree char *gain = gain_describe(finding->gain);
        page_paragraph(page, "   Gain      ", "at most %s, by a model and not measured", gain);
    }
    page_paragraph(page, "   Evidence  ", "%s", finding->evidence->str);
    print_sites(page, finding);
    print_lines(page, finding);
    print_fix(page, finding->fix->str);
}

/* Rules that follow each other with one reason share a line. */
static void print_unchecked(const Page *page, const GArray *unchecked)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (guint i = 0; i < unchecked->len; i++) {
        const UncheckedRule *entry = &g_array_index(unchecked, UncheckedRule, i);
        if (!i) {
            fputc('\n', page->out);
            page_heading(page, "Not checked, or only in part");
        }
        phrase_add(rules, ", ", "%s", entry->rule);
        if (i + 1 < unchecked->len && g_str_equal(entry->reason, entry[1].reason))
            continue;
        page_paragraph(page, "   ", "%s: %s.", rules->str, entry->reason);
        g_string_truncate(rules, 0);
    }
}

static void print(const Result *result, const Page *page)
{
    const Advice *advice = result->data;
    for (size_t i = 0; i < result_count(result); i++)
        print_finding(page, i + 1, result_item(result, i));
    if (!result_count(result) && !result->omitted)
        page_heading(page, "%s",
                     advice->unchecked->len ? "No findings, but not all rules could be checked"
                                            : "No findings: every rule was checked");
    print_unchecked(page, advice->unchecked);
}

const View view_advice = {
    .name = "advice",
    .help = "Findings ranked by cost, each with its evidence and a fix",
    .details = ADVICE_DETAILS,
    .text_rows = 10,
    .build = build,
    .writer = {put_finding},
    .put_summary = put_summary,
    .print = print,
};
