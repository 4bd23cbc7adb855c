#include "cli/placing/tune/tuning_output.h"

#include <math.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/safe_text.h"
#include "cli/output/result.h"

char *speedup_describe(Speedup speedup)
{
    return g_strdup_printf("%.2fx (%.2f to %.2f)", speedup.value, speedup.low, speedup.high);
}

char *tuning_command_text(const Tuning *tuning)
{
    GString *text = g_string_new(NULL);
    for (char **word = tuning->command; *word; word++) {
        g_autofree char *quoted = shell_word(*word);
        phrase_add(text, " ", "%s", quoted);
    }
    return g_string_free(text, FALSE);
}

static void put_candidate(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Candidate *candidate = item;
    put_text(row, "name", candidate->name);
    put_number(row, "speedup", candidate->speedup.value);
    put_number(row, "speedup_low", candidate->speedup.low);
    put_number(row, "speedup_high", candidate->speedup.high);
    put_text(row, "verdict", tuned_verdict_name(candidate->verdict));
    put_number(row, "time_s", candidate_seconds(candidate));
    put_number(row, "runs", (double)candidate_runs(candidate));
    put_flag(row, "is_plan", candidate->is_whole_plan);
    put_text(row, "failure", candidate->failure);
}

/* All but the baseline, the fastest first. */
static Result *result_of(const Tuning *tuning)
{
    Result *result = result_new(NULL, (RowWriter){put_candidate});
    for (guint i = 1; i < tuning->candidates->len; i++) {
        const Candidate *candidate = tuning->candidates->pdata[i];
        result_add_weighted(result, candidate,
                            &(Weight){.cost = fmax(candidate->speedup.value, 0)});
    }
    result_sort_by_cost(result);
    return result;
}

void tuning_write_json(const Tuning *tuning, const Candidate *best, const char *plan_path,
                       FILE *out)
{
    const Candidate *baseline = tuning->candidates->pdata[0];
    g_autoptr(Result) result = result_of(tuning);
    g_autoptr(json_object) summary = json_object_new_object();
    put_text(summary, "best", best ? best->name : NULL);
    put_text(summary, "plan", plan_path);
    put_number(summary, "baseline_s", candidate_seconds(baseline));
    put_number(summary, "runs", (double)candidate_runs(baseline));
    put_number(summary, "confidence", SPEEDUP_CONFIDENCE);
    put_flag(summary, "complete", tuning->stop == TRIAL_ENDED);
    result_write_json(result, summary, out);
}

static void add_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Candidate *candidate = item;
    Speedup speedup = candidate->speedup;
    g_autofree char *name =
        g_strconcat(candidate->name, candidate->is_whole_plan ? " (the plan)" : "", NULL);
    text_table_add(table, "candidate", cell_text(name));
    text_table_add(table, "time", cell_duration(candidate_seconds(candidate) * NS_PER_S));
    text_table_add(table, "speed-up",
                   isnan(speedup.value) ? cell_number(NAN)
                                        : cell_figure(short_text("%.2fx", speedup.value)));
    text_table_add(table, "99% interval",
                   isnan(speedup.low)
                       ? cell_number(NAN)
                       : cell_figure(short_text("%.2f to %.2f", speedup.low, speedup.high)));
    text_table_add(table, "verdict", cell_text(tuned_verdict_name(candidate->verdict)));
}

char *tuning_conclusion(const Tuning *tuning, const Candidate *best)
{
    const Candidate *baseline = tuning->candidates->pdata[0];
    if (best) {
        g_autofree char *speedup = speedup_describe(best->speedup);
        return g_strdup_printf("The best is %s, which runs %s as fast.", best->name, speedup);
    }
    if (isnan(baseline->speedup.low))
        return g_strdup("No winner: that takes two whole rounds of sound candidates.");
    return g_strdup_printf("No candidate is faster beyond the noise, which is %s here. More --runs "
                           "would show a smaller gain.",
                           format_percent(baseline->speedup.high - 1).text);
}

static void print_conclusion(const Tuning *tuning, const Candidate *best, const char *plan_path,
                             const Page *page)
{
    g_autofree char *conclusion = tuning_conclusion(tuning, best);
    page_paragraph(page, "", "%s", conclusion);
    if (plan_path) {
        g_autofree char *word = shell_word(plan_path);
        g_autofree char *command = tuning_command_text(tuning);
        g_autofree char *line = g_strdup_printf("numaprof run --plan %s -- %s", word, command);
        g_autofree char *safe = safe_text_line(line);
        fprintf(page->out, "Use it with:  %s\n", safe);
    }
}

void tuning_print(const Tuning *tuning, const Candidate *best, const char *plan_path,
                  const Page *page)
{
    const Candidate *baseline = tuning->candidates->pdata[0];
    size_t runs = candidate_runs(baseline);
    if (runs == 0) {
        page_paragraph(page, "", "Nothing was timed.");
        return;
    }
    page_paragraph(page, "", "The baseline takes %s, in %zu run%s.",
                   format_duration(candidate_seconds(baseline) * NS_PER_S).text, runs,
                   plural((double)runs));
    fputc('\n', page->out);
    g_autoptr(Result) result = result_of(tuning);
    result_print_table(result, 0, add_cells, page);
    fputc('\n', page->out);
    print_conclusion(tuning, best, plan_path, page);
}
