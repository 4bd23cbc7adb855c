#include "cli/views/site_story.h"

#include <string.h>

#include "analysis/findings/verdict.h"
#include "cli/output/shares.h"
#include "cli/views/breakdowns.h"
#include "cli/views/site_lines.h"
#include "cli/views/spread.h"

#define LABEL(text) "   " text
#define NO_LABEL LABEL("             ")

/* A line with less than this share of the bytes or the samples is not worth a mention. */
#define NOTABLE_SHARE 0.05

enum { MOST_LINES = 3, MOST_CALLERS = 4, LONGEST_FUNCTION = 60 };

static char *describe_source(const char *name, const ModelFrame *frame)
{
    if (!frame->function || g_str_equal(frame->function, name))
        return g_strdup(name);
    g_autofree char *function = g_utf8_make_valid(frame->function, -1);
    bool is_long = g_utf8_strlen(function, -1) > LONGEST_FUNCTION;
    g_autofree char *start = is_long ? g_utf8_substring(function, 0, LONGEST_FUNCTION) : NULL;
    return g_strdup_printf("%s in %s%s", name, is_long ? start : function, is_long ? ".." : "");
}

static void add_file_and_line(GString *text, const char *separator, const char *prefix,
                              const ModelFrame *frame)
{
    g_autofree char *file = g_path_get_basename(frame->file ? frame->file : "?");
    phrase_add(text, separator, "%s%s:%u", prefix, file, frame->line);
}

static void print_allocation(const Page *page, const ModelSite *site)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (site->bytes > 0)
        phrase_add(text, " ", "%s", format_bytes(site->bytes).text);
    if (site->allocations > 1)
        phrase_add(text, " ", "in %s blocks", format_count(site->allocations).text);
    if (site->allocator)
        phrase_add(text, " ", "by %s", site->container ? site->container : site->allocator);
    if (site->peak_bytes > 0 && site->peak_bytes < site->bytes * 0.9 && !site->has_small_blocks)
        phrase_add(text, ", ", "at most %s at once", format_bytes(site->peak_bytes).text);
    if (site->kind == SITE_BEFORE_ATTACH || site->is_remembered)
        phrase_add(text, ", ", "before the recording");
    else if (site->kind == SITE_UNKNOWN)
        phrase_add(text, ", ", "at no known site");
    else if (site->kind == SITE_GLOBAL)
        phrase_add(text, ", ", "%s", site->is_per_thread ? "thread-local" : "static");
    if (site->is_shared)
        phrase_add(text, ", ", "shared between processes");
    if (site->frame.line > 0 && !strchr(site->label, ':'))
        add_file_and_line(text, ", ", "at ", &site->frame);
    if (site->stacks.count > 1)
        phrase_add(text, ", ", "on %zu call paths", site->stacks.count);
    if (text->len > 0)
        page_paragraph(page, LABEL("allocated    "), "%s", text->str);
}

static void print_wrappers(const Page *page, const ModelSite *site)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(site->through.count, MOST_CALLERS); i++) {
        const char *function = site->through.at[i].function;
        phrase_add(text, " < ", "%s", function ? function : "?");
    }
    if (site->through.count > MOST_CALLERS)
        phrase_add(text, " ", "and %zu more", site->through.count - MOST_CALLERS);
    if (text->len > 0)
        page_paragraph(page, LABEL("through      "), "%s", text->str);
}

static void print_callers(const Page *page, const ModelSite *site)
{
    g_autoptr(GArray) callers = site_callers(site);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(callers->len, MOST_CALLERS); i++)
        add_file_and_line(text, " < ", "", &g_array_index(callers, ModelFrame, i));
    if (text->len > 0)
        page_paragraph(page, LABEL("called from  "), "%s%s", text->str,
                       site->stacks.count > 1 ? " (the costliest path)" : "");
}

static void print_toucher(const Page *page, const char *label, const TouchingLine *toucher,
                          NodeMeasure measure)
{
    g_autofree char *source = describe_source(toucher->line->name, &toucher->line->frame);
    g_autofree char *nodes = node_sums_describe(toucher->nodes, measure);
    g_autoptr(GString) who = g_string_new(NULL);
    if (g_hash_table_size(toucher->threads) == 1)
        g_string_printf(who, "thread %u alone", toucher->thread->tid);
    else
        g_string_printf(who, "%u threads", g_hash_table_size(toucher->threads));
    if (toucher->unpinned_bytes > toucher->bytes / 2)
        g_string_append(who, ", unpinned,");
    page_paragraph(page, label, "%s: %s by %s on %s", source,
                   measure == BY_BYTES ? format_bytes(toucher->bytes).text
                                       : "pages that it took over,",
                   who->str, nodes);
}

static bool causes_much(const ModelSite *site, double remote_cost)
{
    return remote_cost > site->counters.value[COUNTER_REMOTE_COST] * NOTABLE_SHARE;
}

static void print_first_touches(const Page *page, const ModelSite *site)
{
    g_autoptr(GArray) lines = site_touching_lines(site);
    double bytes = site->counters.value[COUNTER_FIRST_TOUCH_BYTES];
    double samples = site->counters.value[COUNTER_SAMPLES];
    size_t printed = 0;
    for (guint i = 0; i < lines->len && printed < MOST_LINES; i++) {
        const TouchingLine *toucher = &g_array_index(lines, TouchingLine, i);
        bool placed_much = i == 0 || toucher->bytes > bytes * NOTABLE_SHARE;
        if (placed_much || toucher->inherited_samples > samples * NOTABLE_SHARE ||
            causes_much(site, toucher->remote_cost))
            print_toucher(page, printed++ ? NO_LABEL : LABEL("first touch  "), toucher,
                          placed_much && toucher->bytes > 0 ? BY_BYTES : BY_SAMPLES);
    }
    double unseen = site->counters.value[COUNTER_HISTORY_UNKNOWN];
    if (printed == 0 && samples > 0)
        page_paragraph(page, LABEL("first touch  "), "not seen");
    else if (unseen > samples * NOTABLE_SHARE)
        page_paragraph(page, NO_LABEL, "not seen for the pages of %s of the samples",
                       format_percent(unseen / samples).text);
}

static char *describe_margin(const ModelSite *site, MatrixAxis axis)
{
    g_autoptr(GArray) sums = node_sums_of_matrix(&site->matrix, axis);
    return node_sums_describe(sums, BY_SAMPLES);
}

static void print_pages(const Page *page, const ModelSite *site)
{
    g_autofree char *nodes = describe_margin(site, BY_PAGE_NODE);
    if (!*nodes)
        return;
    if (site->policies.count == 0)
        page_paragraph(page, LABEL("lives on     "), "%s", nodes);
    else
        page_paragraph(page, LABEL("lives on     "), "%s, under the policy %s %s", nodes,
                       site->policies.at[0].policy.mode_name, site->policies.at[0].policy.nodes);
}

static void print_users(const Page *page, const ModelSite *site)
{
    g_autoptr(GArray) lines = site_using_lines(site);
    g_autofree char *nodes = describe_margin(site, BY_CPU_NODE);
    Weight all = counters_weight(&site->counters);
    double threads = (double)site->threads.count;
    if (threads > 0)
        page_paragraph(page, LABEL("used from    "), "%s, by %s thread%s", nodes,
                       format_count(threads).text, plural(threads));
    for (guint i = 0, printed = 0; i < lines->len && printed < MOST_LINES; i++) {
        const UsingLine *user = &g_array_index(lines, UsingLine, i);
        double share =
            all.cost > 0 ? user->weight.cost / all.cost : user->weight.samples / all.samples;
        if (i > 0 && share < NOTABLE_SHARE && !causes_much(site, user->weight.remote_cost))
            continue;
        g_autofree char *source = describe_source(user->line->name, &user->line->frame);
        g_autoptr(GString) text = g_string_new(format_percent(share).text);
        if (user->weight.remote_cost > 0 && remote_share_is_figure(&user->weight))
            phrase_add(text, ", ", "%s remote", format_weight_remote_share(&user->weight).text);
        page_paragraph(page, printed++ ? NO_LABEL : LABEL("used at      "), "%s (%s)", source,
                       text->str);
    }
}

static void print_cost(const Page *page, const Model *model, const Counters *counters)
{
    Weight weight = counters_weight(counters);
    double whole = model->total.value[COUNTER_COST];
    if (weight.cost == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s of all", format_percent(weight.cost / whole).text);
    if (weight.memory_cost < weight.cost)
        phrase_add(text, ": ", "%s memory", format_percent(weight.memory_cost / whole).text);
    if (weight_cached_cost(&weight) > 0)
        phrase_add(text, ", ", "%s cached",
                   format_percent(weight_cached_cost(&weight) / whole).text);
    if (weight.waiting_cost > 0)
        phrase_add(text, ", ", "%s waiting", format_percent(weight.waiting_cost / whole).text);
    if (!weight_hardly_uses_memory(&weight))
        phrase_add(text, "; ", "remote share %s", format_remote_share(counters).text);
    page_paragraph(page, LABEL("cost         "), "%s", text->str);
}

void site_story_print(const Page *page, const Model *model, const ModelSite *site, size_t number)
{
    static const HardwareLabels hardware_labels = {LABEL("served by    "), LABEL("latency      "),
                                                   LABEL("stores       ")};
    const Counters *counters = &site->counters;
    g_autofree char *source = describe_source(site->label, &site->frame);
    page_heading(page, "%zu. %s", number, source);
    print_cost(page, model, counters);
    print_allocation(page, site);
    print_wrappers(page, site);
    print_callers(page, site);
    print_first_touches(page, site);
    print_pages(page, site);
    print_users(page, site);
    print_places(page, LABEL("samples      "), counters);
    print_unpinned(page, LABEL("unpinned     "), counters);
    print_hardware(page, &hardware_labels, model, counters);
    print_site_spread(page, LABEL("ranks        "), model, site);
}
