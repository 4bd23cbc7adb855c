#include "cli/diff/diff.h"
#include "cli/output/fields.h"

static const char *in_words(const char *verdict)
{
    if (g_str_equal(verdict, "unchanged"))
        return "no change beyond sampling noise";
    return g_str_equal(verdict, "too-few-samples") ? "too few placed samples to tell" : verdict;
}

static void print_side(const Page *page, const char *label, json_object *side)
{
    page_paragraph(page, label, "%s: %s remote (%s to %s), %s samples, %s", get_text(side, "name"),
                   format_percent(get_number(side, "remote_share")).text,
                   format_percent(get_number(side, "remote_share_low")).text,
                   format_percent(get_number(side, "remote_share_high")).text,
                   format_count(get_number(side, "samples")).text,
                   format_duration(get_number(side, "duration_s") * 1e9).text);
}

static void print_summary(const Page *page, json_object *summary)
{
    if (get_text(summary, "prediction"))
        page_paragraph(page, "", "%s", get_text(summary, "prediction"));
    print_side(page, "Before        ", get_field(summary, "before"));
    print_side(page, "After         ", get_field(summary, "after"));
    page_paragraph(page, "Remote share  ", "%s (%+.1f points)",
                   in_words(get_text(summary, "verdict")),
                   100 * get_number(summary, "remote_share_change"));
    if (get_text(summary, "cost_verdict"))
        page_paragraph(page, "Cost          ",
                       "%s (%+.0f%%), if both runs did the same work on an equally busy machine",
                       in_words(get_text(summary, "cost_verdict")),
                       100 * get_number(summary, "cost_change"));
    else
        page_paragraph(page, "Cost          ", "not compared: %s",
                       get_text(summary, "prediction")
                           ? "a prediction knows where pages would live, not what that would cost"
                           : "the samplers differ");
}

void diff_print(const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"site", "name", CELL_TEXT, false},
        {"was", "name_before", CELL_TEXT, true},
        {"remote before", "remote_share_before", CELL_PERCENT, false},
        {"after", "remote_share_after", CELL_PERCENT, false},
        {"remote share", "verdict", CELL_TEXT, false},
        {"cost", "cost_verdict", CELL_TEXT, true},
        {"function", "function", CELL_TEXT, true},
        {NULL},
    };
    print_summary(page, result->summary);
    fputc('\n', page->out);
    page_table(page, columns, result->rows);
    if (result->omitted)
        page_paragraph(page, "", "%zu sites that changed less are left out; --limit 0 shows all.",
                       result->omitted);
}
