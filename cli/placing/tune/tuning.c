#include "cli/placing/tune/tuning.h"

#include <math.h>
#include <sys/wait.h>

#include "analysis/load.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/placing/plan_maker.h"
#include "symbolize/classify.h"

/* A candidate that takes this much longer than the baseline is taken to hang. */
#define PATIENCE_FACTOR 10
#define PATIENCE_S 30

static PlacementPlan *plan_of_profile(const char *path, GError **error)
{
    const AnalysisOptions options = {.details = ADVICE_DETAILS, .classify = classify_sink};
    g_autoptr(Model) model = model_load(&options, (char *const *)&path, 1, NULL, error);
    g_autoptr(Advice) advice = model ? advice_new(model) : NULL;
    return advice ? plan_from_advice(model, advice) : NULL;
}

bool tuning_profile(Tuning *tuning, char **warning, GError **error)
{
    const char *path = trial_runner_profile_path(tuning->runner);
    g_autoptr(GString) pattern = g_string_new(path);
    g_string_replace(pattern, "%", "%%", 0);
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *words[] = {self ? self : "", "record", "-q", "-o", pattern->str, "--"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_strv_builder_add(builder, words[i]);
    for (char **word = tuning->command; *word; word++)
        g_strv_builder_add(builder, *word);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    Trial trial;
    if (!self || !trial_run(tuning->runner, command, NULL, tuning->deadline_ns, &trial, error))
        return false;
    tuning->stop = trial.end;
    g_autoptr(PlacementPlan) plan = trial.end == TRIAL_ENDED ? plan_of_profile(path, NULL) : NULL;
    if (!plan && trial.end == TRIAL_ENDED) {
        g_autofree char *errors = trial_last_errors(tuning->runner);
        *warning =
            g_strconcat("there is no profile, so only the usual settings are tried.", errors, NULL);
    }
    tuning->candidates = candidates_new(plan);
    return true;
}

GPtrArray *tuning_begin_round(Tuning *tuning)
{
    GPtrArray *order = g_ptr_array_new();
    for (guint i = 0; i < tuning->candidates->len; i++) {
        Candidate *candidate = tuning->candidates->pdata[i];
        g_array_append_val(candidate->seconds, (double){NAN});
        int first_place = candidate->seconds->len == 1 && i > 0;
        if (!candidate->failure)
            g_ptr_array_insert(order, g_random_int_range(first_place, (int)order->len + 1),
                               candidate);
    }
    return order;
}

static bool is_first_run(const Tuning *tuning)
{
    return tuning->first_seconds == 0;
}

static void fail(Tuning *tuning, Candidate *candidate, const char *who, int status, int expected)
{
    g_autofree char *got = trial_describe_status(status);
    g_autofree char *wanted = trial_describe_status(expected);
    g_autofree char *errors = trial_last_errors(tuning->runner);
    candidate->failure = g_strdup_printf("%s ended with %s, not %s.%s", who, got, wanted, errors);
}

static bool run_check(Tuning *tuning, Candidate *candidate, GError **error)
{
    Trial trial;
    g_autofree char *digest = NULL;
    if (!trial_check(tuning->runner, tuning->check, tuning->deadline_ns, &trial, &digest, error))
        return false;
    tuning->stop = trial.end;
    if (trial.end != TRIAL_ENDED)
        return true;
    if (trial.wait_status != 0)
        fail(tuning, candidate, "the check", trial.wait_status, 0);
    else if (is_first_run(tuning))
        tuning->check_digest = g_steal_pointer(&digest);
    else if (!g_str_equal(digest, tuning->check_digest))
        candidate->failure = g_strdup("the check printed something else than after the first run.");
    return true;
}

static bool run_command(Tuning *tuning, Candidate *candidate, Trial *trial, GError **error)
{
    if (!candidate->run &&
        !(candidate->run = planned_run_new(candidate->plan, tuning->command, error)))
        return false;
    g_auto(GStrv) environment = g_get_environ();
    if (!planned_run_add_to(candidate->run, &environment, error))
        return false;
    double patience_s = PATIENCE_FACTOR * tuning->first_seconds + PATIENCE_S;
    uint64_t hung_ns = candidate == tuning->candidates->pdata[0]
                           ? UINT64_MAX
                           : clock_now_ns() + (uint64_t)(patience_s * NS_PER_S);
    if (!trial_run(tuning->runner, tuning->command, environment, MIN(hung_ns, tuning->deadline_ns),
                   trial, error))
        return false;
    if (trial->end == TRIAL_TIMED_OUT && hung_ns < tuning->deadline_ns)
        candidate->failure = g_strdup_printf("it had not ended after %.0f s.", trial->seconds);
    else
        tuning->stop = trial->end;
    return true;
}

bool tuning_run(Tuning *tuning, Candidate *candidate, GError **error)
{
    enum { SHELL_CANNOT_RUN = 126 };
    Trial trial;
    if (!run_command(tuning, candidate, &trial, error))
        return false;
    if (trial.end != TRIAL_ENDED)
        return true;
    /* Some programs have a status of their own for success, but none has a crash. */
    if (is_first_run(tuning) && WIFEXITED(trial.wait_status) &&
        WEXITSTATUS(trial.wait_status) < SHELL_CANNOT_RUN)
        tuning->wait_status = trial.wait_status;
    if (trial.wait_status != tuning->wait_status)
        fail(tuning, candidate, "the command", trial.wait_status, tuning->wait_status);
    else if (tuning->check && !run_check(tuning, candidate, error))
        return false;
    if (candidate->failure && candidate == tuning->candidates->pdata[0])
        return error_set(error, ERROR_FAILED,
                         "without any plan, %s\n"
                         "  Tuning needs a command, and a check, that end the same way each time.",
                         candidate->failure);
    if (candidate->failure || tuning->stop != TRIAL_ENDED)
        return true;
    g_array_index(candidate->seconds, double, candidate->seconds->len - 1) = trial.seconds;
    if (is_first_run(tuning))
        tuning->first_seconds = trial.seconds;
    return true;
}

void tuning_clear(Tuning *tuning)
{
    g_clear_pointer(&tuning->candidates, g_ptr_array_unref);
    g_clear_pointer(&tuning->runner, trial_runner_free);
    g_clear_pointer(&tuning->check_digest, g_free);
}
