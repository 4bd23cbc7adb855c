#include "analysis/findings/fix.h"

#include <string.h>

#include "analysis/findings/run_setup.h"
#include "analysis/findings/source_call.h"
#include "base/id_list.h"

#define MOST_CALLS 64
#define MOST_LEFT_OUT_NAMED 3

CallList *call_list_new(void)
{
    CallList *calls = g_new0(CallList, 1);
    calls->lines = g_ptr_array_new_with_free_func(g_free);
    calls->left_out = g_string_new(NULL);
    return calls;
}

void call_list_free(CallList *calls)
{
    if (!calls)
        return;
    g_ptr_array_unref(calls->lines);
    g_string_free(calls->left_out, true);
    g_free(calls);
}

void call_list_add(CallList *calls, const ModelSite *site, const char *function, const char *nodes)
{
    char *line = calls->lines->len < MOST_CALLS && !site_is_short_lived(site)
                     ? source_call(site, function, nodes)
                     : NULL;
    if (!line) {
        if (calls->left_out_count++ < MOST_LEFT_OUT_NAMED)
            phrase_add(calls->left_out, ", ", "%s", site->label);
        return;
    }
    const char *release = source_release(site);
    calls->release =
        calls->lines->len == 0 || g_strcmp0(release, calls->release) == 0 ? release : NULL;
    calls->languages |= 1U << site->language;
    calls->needs_openmp |= g_str_equal(function, "partition");
    g_ptr_array_add(calls->lines, line);
}

static bool has_placeholder(const CallList *calls)
{
    for (size_t i = 0; i < calls->lines->len; i++) {
        if (g_regex_match_simple(", " SIZE_PLACEHOLDER "[,)]", calls->lines->pdata[i], G_REGEX_RAW,
                                 0))
            return true;
    }
    return false;
}

static void list_calls(Finding *finding, const CallList *calls)
{
    bool is_one = calls->lines->len == 1;
    finding_fix(finding, "Add %s on a line of its own, where its comment says%s:",
                is_one ? "this call" : "each call",
                calls->needs_openmp ? ". Compile that file with OpenMP" : "");
    const char *last_import = "";
    for (Language language = LANGUAGE_C; language <= LANGUAGE_PYTHON; language++) {
        if (calls->languages >> language & 1 && !g_str_equal(source_import(language), last_import))
            finding_fix_code(finding, "%s", last_import = source_import(language));
    }
    for (size_t i = 0; i < calls->lines->len; i++)
        finding_fix_code(finding, "%s", (const char *)calls->lines->pdata[i]);
    if (has_placeholder(calls))
        finding_fix(finding, "For " SIZE_PLACEHOLDER ", write the size of the block in bytes.");
    for (Language language = LANGUAGE_C; language <= LANGUAGE_PYTHON; language++) {
        if (calls->languages >> language & 1 && source_requirement(language))
            finding_fix(finding, "%s", source_requirement(language));
    }
    finding_fix(finding,
                "Such a call never reads or writes the data, and the block is freed as before%s%s.",
                calls->release ? ", by " : "", calls->release ? calls->release : "");
}

void fix_with_calls(Finding *finding, const CallList *calls)
{
    if (calls->lines->len == 0)
        return;
    list_calls(finding, calls);
    if (calls->left_out_count > MOST_LEFT_OUT_NAMED)
        finding_fix(finding, "No call is given for %s and %zu more.", calls->left_out->str,
                    calls->left_out_count - MOST_LEFT_OUT_NAMED);
    else if (calls->left_out_count > 0)
        finding_fix(finding, "No call is given for %s.", calls->left_out->str);
}

void fix_with_plan(Finding *finding, const Model *model)
{
    finding_fix(finding, "A plan does it without a change to the source:");
    finding_fix_code(
        finding, "numaprof plan PROFILE -o app.plan%s",
        model->prediction ? short_text(" --emulate-nodes %zu", model->topology->n_nodes).text : "");
    finding_fix_code(finding, "numaprof run --plan app.plan -- COMMAND");
}

void fix_cpuset(Finding *finding, const ModelThread *thread, uint16_t node)
{
    const Confinement *confinement = &thread->confinement;
    g_autofree char *folder = g_shell_quote(confinement->cpuset ? confinement->cpuset : "CGROUP");
    g_autofree char *nodes = g_strdup_printf("%s,%u", confinement->nodes, node);
    finding_evidence(finding, "The process's cpuset allows memory on node %s only.",
                     confinement->nodes);
    finding_add_run_action(finding, ACTION_ALLOW_NODE, short_text("%u", node).text);
    finding_fix(finding,
                "No policy overrides a cpuset. Add node %u to it where it is set up (Docker's "
                "--cpuset-mems, systemd's AllowedMemoryNodes, the batch system) or, as root:",
                node);
    finding_fix_code(finding, "echo %s > %s/cpuset.mems", nodes, folder);
}

bool fix_is_ruled_out(Finding *finding, const SiteGroup *group)
{
    const ModelSite *site = site_group_at(group, 0)->site;
    for (size_t i = 0; i < site->threads.count; i++) {
        const ModelThread *user = site->threads.at[i].thread;
        if (user->main_node != NODE_UNKNOWN && shares_includes(&group->users, user->main_node) &&
            !thread_may_use_node(user, user->main_node)) {
            fix_cpuset(finding, user, user->main_node);
            return true;
        }
    }
    return false;
}

/* numactl refuses a list with a node that the cpuset lacks. */
static bool run_may_use_nodes(const Model *model, const char *list)
{
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    id_list_parse(list, ADVICE_MAX_NODES, nodes);
    for (guint i = 0; i < nodes->len; i++) {
        if (!run_may_use_node(model, (uint16_t)g_array_index(nodes, uint32_t, i)))
            return false;
    }
    return true;
}

void fix_with_interleaved_run(Finding *finding, const Model *model, const char *nodes)
{
    if (run_has_policy(model, NP__POLICY__MODE__INTERLEAVE) || !run_may_use_nodes(model, nodes))
        return;
    finding_add_run_action(finding, ACTION_INTERLEAVE, nodes);
    finding_fix(finding, "This spreads all of the program's memory, which evens the load on the "
                         "nodes but does not lower the remote share:");
    finding_fix_code(finding, "numactl --interleave=%s COMMAND", nodes);
}
