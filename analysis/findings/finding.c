#include "analysis/findings/finding.h"

#include "analysis/findings/run_setup.h"

#define MOST_LINES_OF_A_ROLE 3

static void action_clear(void *action)
{
    g_free(((Action *)action)->nodes);
}

Finding *finding_add(Inquiry *inquiry, double cost, const char *title, ...)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .rule = inquiry->rule,
        .sites = g_array_new(false, false, sizeof(FindingSite)),
        .actions = g_array_new(false, false, sizeof(Action)),
        .cost = MAX(cost, 0),
        .title = g_string_new(NULL),
        .evidence = g_string_new(NULL),
        .fix = g_string_new(NULL),
        .lines = g_array_new(false, false, sizeof(FindingLine)),
    };
    g_array_set_clear_func(finding->actions, action_clear);
    va_list arguments;
    va_start(arguments, title);
    g_string_append_vprintf(finding->title, title, arguments);
    va_end(arguments);
    g_ptr_array_add(inquiry->findings, finding);
    return finding;
}

void finding_free(Finding *finding)
{
    g_string_free(finding->title, true);
    g_string_free(finding->evidence, true);
    g_string_free(finding->fix, true);
    g_array_unref(finding->lines);
    g_array_unref(finding->sites);
    g_array_unref(finding->actions);
    g_free(finding);
}

void finding_add_site(Finding *finding, const ModelSite *site, double cost, const Sharing *sharing)
{
    FindingSite member = {site, cost};
    size_t pieces = sharing ? sharing->piece_count : 0;
    for (size_t part = 0; part < SITE_PARTS; part++)
        member.split[part] =
            pieces ? sharing->pieces[(2 * part + 1) * pieces / 2 / SITE_PARTS] : NODE_UNKNOWN;
    g_array_append_val(finding->sites, member);
}

static int costliest_site_first(const void *a, const void *b)
{
    double left = ((const FindingSite *)a)->cost;
    double right = ((const FindingSite *)b)->cost;
    return (left < right) - (left > right);
}

void finding_finish(Finding *finding)
{
    g_array_sort(finding->sites, costliest_site_first);
    for (size_t i = MIN(finding->sites->len, MOST_LINES_OF_A_ROLE); i-- > 0;) {
        const ModelSite *site = g_array_index(finding->sites, FindingSite, i).site;
        FindingLine line = {"allocated", site->name, site->frame};
        if (site->frame.file)
            g_array_prepend_val(finding->lines, line);
        finding->site = site;
    }
}

char *finding_subject(const Finding *finding)
{
    if (finding->sites->len == 1)
        return g_strdup(g_array_index(finding->sites, FindingSite, 0).site->label);
    return g_strdup_printf("these %u sites", finding->sites->len);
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
        if (known->name == line->name || ++in_role == MOST_LINES_OF_A_ROLE)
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

static void add_touchers(Finding *finding, const SiteGroup *group, bool by_processes)
{
    const SiteUse *first = NULL;
    double by_first_thread = 0;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        if (!use->toucher)
            continue;
        finding_add_line(finding, "first-touched", use->toucher->location->line);
        first = first ? first : use;
        if (use->main_toucher == first->main_toucher)
            by_first_thread += use->main_toucher_share * use->bytes;
    }
    if (!first)
        return;
    double share = group->bytes > 0 ? by_first_thread / group->bytes : first->main_toucher_share;
    if (share > 0.6)
        finding_evidence(
            finding, "%s %u first touched %s of the data%s; the costliest pages at %s.",
            by_processes ? "Process" : "Thread", first->main_toucher->tid,
            format_percent(share).text,
            first->site->profiles.count > 1 ? ", with one thread of each other rank" : "",
            first->toucher->location->line->name);
}

static void add_users(Finding *finding, const SiteGroup *group)
{
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        for (size_t u = 0; u < use->site->users.count; u++) {
            const SiteUser *user = &use->site->users.at[u];
            if (user->weight.remote_cost > use->weight.remote_cost / 50)
                finding_add_line(finding, "used", user->location->line);
        }
    }
}

Finding *finding_add_placement(Inquiry *inquiry, const SiteGroup *group, const char *title)
{
    Finding *finding = finding_add(inquiry, group->weight.remote_cost, "%s", title);
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        finding_add_site(finding, use->site, use->weight.remote_cost, &use->sharing);
    }
    g_autofree char *subject = finding_subject(finding);
    g_autofree char *homes = shares_describe(&group->homes);
    g_autofree char *users = shares_describe(&group->users);
    g_autoptr(GPtrArray) threads = site_group_threads(group);
    bool by_processes = threads_are_processes(threads);
    finding_evidence(
        finding, "%s of the memory cost of %s (%s) is remote (%s to %s, in %s samples).",
        format_percent(group->remote.value).text, subject, format_bytes(group->bytes).text,
        format_percent(group->remote.low).text, format_percent(group->remote.high).text,
        format_count(group->weight.samples).text);
    finding_evidence(finding, "The pages live on %s, and %u %s them from %s.", homes, threads->len,
                     threads->len == 1 ? "thread uses"
                     : by_processes    ? "processes use"
                                       : "threads use",
                     users);
    add_touchers(finding, group, by_processes);
    add_users(finding, group);
    return finding;
}
