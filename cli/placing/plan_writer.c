/* Writes a plan file. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/safe_text.h"
#include "cli/placing/plan.h"

/* A name from a profile may hold anything. Made visible, a newline cannot begin another entry. */
static void append_word(GString *text, const char *word)
{
    g_autofree char *safe = safe_text_line(word);
    g_autofree char *quoted = shell_word(safe);
    g_string_append(text, quoted);
}

static void append_pair(GString *text, const char *key, const char *value, uint32_t line)
{
    if (!value || !*value)
        return;
    g_string_append_printf(text, " %s=", key);
    append_word(text, value);
    if (line)
        g_string_append_printf(text, ":%u", line);
}

static void append_comment(GString *text, const char *comment)
{
    g_auto(GStrv) lines = g_strsplit(comment, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = safe_text_line(*line);
        g_string_append_printf(text, "# %s\n", safe);
    }
}

static void append_parts(GString *text, const PlanEntry *entry)
{
    bool is_split = entry->action == PLAN_PARTITION;
    for (uint32_t i = 0; i < entry->parts.count; i++) {
        g_string_append(text, i ? "," : is_split ? " split=" : " nodes=");
        g_string_append_printf(text, "%u", entry->parts.at[i].node);
        if (is_split)
            g_string_append_printf(text, ":%u", entry->parts.at[i].weight);
    }
}

static void append_entry(GString *text, const PlanEntry *entry)
{
    static const char *const site_keys[] = {
        [TARGET_CODE] = "at", [TARGET_GLOBAL] = "global", [TARGET_SCRIPT] = "script"};
    const PlanSite *site = &entry->site;
    if (entry->comment) {
        g_string_append_c(text, '\n');
        append_comment(text, entry->comment);
    }
    g_string_append(text, plan_action_name(entry->action));
    append_parts(text, entry);
    append_pair(text, "variable", site->variable, 0);
    append_pair(text, site_keys[site->kind], site->name, site->line);
    if (site->kind == TARGET_CODE && !site->line)
        g_string_append_printf(text, "+0x%" PRIx64, site->address);
    append_pair(text, "build", site->build_id, 0);
    append_pair(text, "function", site->function, site->function_line);
    append_pair(text, "statement", site->statement, 0);
    g_string_append_c(text, '\n');
}

char *plan_format(const PlacementPlan *plan, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    size_t folder_bytes = (size_t)(strrchr(absolute, '/') + 1 - absolute);
    GString *text = g_string_new(NULL);
    if (plan->comment)
        append_comment(text, plan->comment);
    g_string_append_printf(text, "numaprof-plan %d\n", PLAN_VERSION);
    for (guint i = 0; i < plan->binaries->len; i++) {
        /* A relative path lets the plan move with its project. */
        const char *binary = plan->binaries->pdata[i];
        g_string_append(text, "binary ");
        append_word(text, binary + (strncmp(binary, absolute, folder_bytes) ? 0 : folder_bytes));
        g_string_append_c(text, '\n');
    }
    for (guint i = 0; i < plan->entries->len; i++)
        append_entry(text, plan_entry(plan, i));
    return g_string_free(text, FALSE);
}

bool plan_write(const PlacementPlan *plan, const char *path, GError **error)
{
    g_autofree char *text = plan_format(plan, path);
    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) >= 0;
    return (file && fclose(file) == 0 && written) ||
           error_set_errno(error, errno, "cannot write the plan %s", path);
}
