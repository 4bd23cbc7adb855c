#include "cli/commands/tune_page.h"

#include <math.h>

#include "cli/commands/page_source.h"
#include "cli/placing/tune/tuning_output.h"

static int fastest_first(const void *left, const void *right)
{
    double a = fmax(((const WebCandidate *)left)->speedup, 0);
    double b = fmax(((const WebCandidate *)right)->speedup, 0);
    return (a < b) - (a > b);
}

/* All but the baseline. */
static GArray *describe_candidates(const Tuning *tuning)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(WebCandidate));
    for (guint i = 1; i < tuning->candidates->len; i++) {
        const Candidate *candidate = tuning->candidates->pdata[i];
        WebCandidate row = {.name = candidate->name,
                            .verdict = tuned_verdict_name(candidate->verdict),
                            .failure = candidate->failure,
                            .seconds = candidate_seconds(candidate),
                            .speedup = candidate->speedup.value,
                            .speedup_low = candidate->speedup.low,
                            .speedup_high = candidate->speedup.high};
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, fastest_first);
    return rows;
}

bool tune_page_save(const Tuning *tuning, const Candidate *best, const char *path, GError **error)
{
    const char *profile = trial_runner_profile_path(tuning->runner);
    g_autoptr(LoadOptions) load = load_options_new();
    g_auto(WebOptions) web = {0};
    g_auto(PageSource) source = {0};
    if (!page_source_load(&source, load, &web, (char *const *)&profile, 1, error))
        return false;
    g_autoptr(GArray) rows = describe_candidates(tuning);
    g_autofree char *conclusion = tuning_conclusion(tuning, best);
    g_autofree char *plan = best ? plan_format(best->plan, "-") : NULL;
    WebTuning results = {conclusion, candidate_seconds(tuning->candidates->pdata[0]),
                         SPEEDUP_CONFIDENCE, (const WebCandidate *)rows->data, rows->len};
    source.content.tuning = &results;
    source.content.plan = plan;
    return page_source_save(&source, path, error);
}
