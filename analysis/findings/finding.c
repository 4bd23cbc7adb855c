#include "analysis/findings/rule.h"
#include "base/format.h"

#define MOST_USING_LINES 3

static void action_clear(void *action)
{
    g_free(((Action *)action)->nodes);
}

Finding *finding_add(Inquiry *inquiry, const SiteUse *use, double cost, const char *title, ...)
{
    const ModelSite *site = use ? use->site : NULL;
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .rule = inquiry->rule,
        .site = site,
        .sites = g_array_new(false, false, sizeof(FindingSite)),
        .actions = g_array_new(false, false, sizeof(Action)),
        .cost = MAX(cost, 0),
        .title = g_string_new(NULL),
        .evidence = g_string_new(NULL),
        .fix = g_string_new(NULL),
        .lines = g_array_new(false, false, sizeof(FindingLine)),
    };
    g_array_set_clear_func(finding->actions, action_clear);
    if (use) {
        FindingSite entry = {site, cost};
        site_use_split(use, entry.split);
        g_array_append_val(finding->sites, entry);
    }
    va_list arguments;
    va_start(arguments, title);
    g_string_append_vprintf(finding->title, title, arguments);
    va_end(arguments);
    if (site && site->frame.file) {
        FindingLine line = {"allocated", site->name, site->frame};
        g_array_append_val(finding->lines, line);
    }
    g_ptr_array_add(inquiry->findings, finding);
    return finding;
}

void finding_add_action(Finding *finding, ActionKind kind, const char *nodes)
{
    Action action = {kind, false, g_strdup(nodes)};
    g_array_append_val(finding->actions, action);
}

void finding_add_run_action(Finding *finding, ActionKind kind, const char *nodes)
{
    Action action = {kind, true, g_strdup(nodes)};
    g_array_append_val(finding->actions, action);
}

void finding_add_line(Finding *finding, const char *role, const ModelLine *line)
{
    size_t in_role = 0;
    for (size_t i = 0; i < finding->lines->len; i++) {
        const FindingLine *known = &g_array_index(finding->lines, FindingLine, i);
        if (!g_str_equal(known->role, role))
            continue;
        if (known->name == line->name || ++in_role == MOST_USING_LINES)
            return;
    }
    FindingLine added = {role, line->name, line->frame};
    g_array_append_val(finding->lines, added);
}

/* Prose that follows code starts a line; other prose goes on after a space. */
static void begin_sentence(GString *text)
{
    const char *last_break = strrchr(text->str, '\n');
    if (text->len)
        g_string_append_c(text, last_break && last_break[1] == ' ' ? '\n' : ' ');
}

/* A newline in a name must not pass for the start of a command to run. */
G_GNUC_PRINTF(2, 0)
static void append_line(GString *text, const char *format, va_list arguments)
{
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    g_string_append(text, g_strdelimit(line, "\n", ' '));
}

#define APPEND_FORMATTED(text, format)        \
    do {                                      \
        va_list arguments;                    \
        va_start(arguments, format);          \
        append_line(text, format, arguments); \
        va_end(arguments);                    \
    } while (0)

void finding_evidence(Finding *finding, const char *format, ...)
{
    begin_sentence(finding->evidence);
    APPEND_FORMATTED(finding->evidence, format);
}

void finding_fix(Finding *finding, const char *format, ...)
{
    begin_sentence(finding->fix);
    APPEND_FORMATTED(finding->fix, format);
}

void finding_fix_code(Finding *finding, const char *format, ...)
{
    g_string_append(finding->fix, "\n  ");
    APPEND_FORMATTED(finding->fix, format);
}

Finding *finding_add_placement(Inquiry *inquiry, const SiteUse *use, const char *title)
{
    const ModelSite *site = use->site;
    Finding *finding = finding_add(inquiry, use, use->weight.remote_cost, "%s", title);
    g_autofree char *homes = shares_describe(&use->homes);
    g_autofree char *users = shares_describe(&use->users);
    finding_evidence(finding, "%s of the cost of %s (%s) is remote (%s to %s, in %s samples).",
                     format_percent(use->remote.value).text, site->name,
                     format_bytes(use->bytes).text, format_percent(use->remote.low).text,
                     format_percent(use->remote.high).text, format_count(use->weight.samples).text);
    finding_evidence(finding, "Its pages live on %s, and %zu thread%s it from %s.", homes,
                     use->threads, use->threads == 1 ? " uses" : "s use", users);
    if (use->toucher) {
        const ModelLine *line = use->toucher->location->line;
        finding_add_line(finding, "first-touched", line);
        if (use->toucher_thread_share > 0.5)
            finding_evidence(finding, "Thread %u first touched %s of it, mostly at %s.",
                             use->toucher->thread->tid,
                             format_percent(use->toucher_thread_share).text, line->name);
    }
    for (size_t i = 0; i < site->users.count; i++) {
        if (site->users.at[i].weight.remote_cost >= use->weight.remote_cost / 50)
            finding_add_line(finding, "used", site->users.at[i].location->line);
    }
    return finding;
}

void finding_fix_parallel_touch(Finding *finding, const SiteUse *use)
{
    const ModelSite *site = use->site;
    const ModelLocation *toucher = use->toucher ? use->toucher->location : NULL;
    g_autofree char *nodes = shares_node_list(&use->users);
    finding_add_action(finding, ACTION_PARTITION, nodes);
    finding_fix(finding,
                "Let each thread make the first write to the part that it will use, split as in "
                "the loop around %s.",
                site->users.count ? site->users.at[0].location->line->name : "its uses");
    if (toucher && toucher->module && toucher->module->is_system)
        finding_fix(
            finding, "Now a library routine (%s) writes first: put such a loop before that call.",
            toucher->line->frame.function ? toucher->line->frame.function : toucher->line->name);
    else if (toucher)
        finding_fix(finding, "With OpenMP, put this before the outermost loop around %s:",
                    toucher->line->name);
    else
        finding_fix(finding, "With OpenMP, put this before the loop that initialises it:");
    finding_fix_code(finding, "%s",
                     site_is_fortran(site) ? "!$omp parallel do schedule(static)"
                                           : "#pragma omp parallel for schedule(static)");
    if (site_is_cplusplus(site))
        finding_fix(finding, "A std::vector zeroes itself in one thread; new T[n] does not.");
    if (!site_is_fortran(site))
        finding_fix(finding,
                    "Where a call such as memset writes first, replace it by such a loop.");
}

bool model_samples_stores(const Model *model)
{
    return !model->is_hardware || model->total.value[COUNTER_STORES] > 0;
}

bool model_lacks_page_history(const Model *model)
{
    return model->coverage.first_touches == NP__COVERAGE__QUALITY__NONE ||
           model->total.value[COUNTER_HISTORY_UNKNOWN] > model->total.value[COUNTER_SAMPLES] / 10;
}
