/* numaprof tune: tries the fixes on a command, and measures what each wins. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands/command.h"
#include "cli/commands/tune_page.h"
#include "cli/output/result.h"
#include "cli/output/status_line.h"
#include "cli/placing/tune/tuning_output.h"
#include "cli/recording/options.h"
#include "web/web.h"

enum { DEFAULT_RUNS = 5, LEAST_RUNS = 2, MOST_RUNS = 1000 };

typedef struct {
    int runs;
    char *check;
    char *budget;
    char *output;
    char *format;
    char *html;
} TuneOptions;

static void tune_options_clear(TuneOptions *options)
{
    g_free(options->check);
    g_free(options->budget);
    g_free(options->output);
    g_free(options->format);
    g_free(options->html);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuneOptions, tune_options_clear)

/* A plan that exists may have been edited, so only -o replaces one. */
static char *unused_plan_path(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    char *path = g_strconcat(name, ".plan", NULL);
    for (unsigned number = 2; access(path, F_OK) == 0; number++) {
        g_free(path);
        path = g_strdup_printf("%s-%u.plan", name, number);
    }
    return path;
}

static bool check_writable(const char *what, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_set_errno(error, EISDIR, "cannot write the %s %s", what, path);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           error_set_errno(error, errno, "cannot write the %s %s", what, path);
}

/* Finds out now what would otherwise end an hour of runs. */
static bool check_usable(const char *program, const TuneOptions *options, GError **error)
{
    g_autofree char *found = g_find_program_in_path(program);
    if (!found)
        return error_set(error, ERROR_NOT_FOUND,
                         "cannot run %s: there is no such program.\n"
                         "  For one in this folder, begin its name with ./",
                         program);
    if (options->html &&
        !(web_check_available(error) && check_writable("page", options->html, error)))
        return false;
    return check_writable("plan", options->output, error);
}

static void announce(const Tuning *tuning, int runs)
{
    command_say("%s will run many times: once to profile it, then %d times as it is and %d times "
                "with each candidate.\n  Its output is not shown. Ctrl-C keeps the results so far.",
                tuning->command[0], runs, runs);
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        command_say("a pipe cannot be read twice, so the command gets no input.\n"
                    "  If it needs some, redirect it from a file.");
}

static void say_outcome(const Candidate *candidate)
{
    g_autofree char *problems = candidate->run && candidate_runs(candidate) == 1
                                    ? planned_run_outcome(candidate->run)
                                    : NULL;
    if (candidate->failure)
        command_say("%s has failed: %s", candidate->name, candidate->failure);
    else if (problems)
        command_say("%s: %s", candidate->name, problems);
}

static bool run_round(Tuning *tuning, int round, int rounds, GError **error)
{
    StatusLine status = {0};
    uint64_t start_ns = clock_now_ns();
    g_autoptr(GPtrArray) order = tuning_begin_round(tuning);
    for (guint i = 0; i < order->len && tuning->stop == TRIAL_ENDED; i++) {
        Candidate *candidate = order->pdata[i];
        g_autofree char *text = g_strdup_printf("numaprof: round %d of %d, run %u of %u: %s", round,
                                                rounds, i + 1, order->len, candidate->name);
        if (isatty(STDERR_FILENO))
            status_line_draw(&status, text);
        bool ok = tuning_run(tuning, candidate, error);
        status_line_hide(&status);
        if (!ok)
            return false;
        say_outcome(candidate);
    }
    if (round == 1 && tuning->wait_status != 0) {
        g_autofree char *ending = trial_describe_status(tuning->wait_status);
        command_say("the command ends with %s. That is taken for its success.", ending);
    }
    if (tuning->stop == TRIAL_ENDED && round < rounds)
        command_say("round %d of %d is done; about %s to go.", round, rounds,
                    format_duration((double)(clock_now_ns() - start_ns) * (rounds - round)).text);
    return true;
}

static bool write_best(const Tuning *tuning, const Candidate *best, const char *path,
                       GError **error)
{
    g_autofree char *speedup = speedup_describe(best->speedup);
    g_autofree char *command = tuning_command_text(tuning);
    best->plan->comment = g_strdup_printf("numaprof tune measured a speed-up of %s for:  %s\n"
                                          "Use it with:  numaprof run --plan THIS-FILE -- COMMAND",
                                          speedup, command);
    return plan_write(best->plan, path, error);
}

static bool tune(Tuning *tuning, const TuneOptions *options, ResultFormat format, GError **error)
{
    const char *path = options->output;
    int runs = options->runs;
    g_autofree char *warning = NULL;
    if (!(tuning->runner = trial_runner_new(error)))
        return false;
    announce(tuning, runs);
    if (!tuning_profile(tuning, &warning, error))
        return false;
    if (warning)
        command_say("%s", warning);
    for (int round = 1; round <= runs && tuning->stop == TRIAL_ENDED; round++)
        if (!run_round(tuning, round, runs, error))
            return false;
    if (tuning->stop != TRIAL_ENDED)
        command_say("%s, so these are the results so far.",
                    tuning->stop == TRIAL_TIMED_OUT ? "the time budget is spent" : "interrupted");

    const Candidate *best = candidates_judge(tuning->candidates);
    bool is_written = best && write_best(tuning, best, path, error);
    Page page = page_for(stdout);
    if (format == FORMAT_JSON)
        tuning_write_json(tuning, best, is_written ? path : NULL, stdout);
    else
        tuning_print(tuning, best, is_written ? path : NULL, &page);
    return (!best || is_written) &&
           (!options->html || tune_page_save(tuning, best, options->html, error));
}

static bool check_options(const TuneOptions *options, int argc, ResultFormat *format,
                          GError **error)
{
    if (options->format &&
        (!result_parse_format(options->format, format, NULL) || *format == FORMAT_CSV))
        return error_set(error, ERROR_USAGE, "--format takes text or json, not '%s'.",
                         options->format);
    if (options->runs < LEAST_RUNS || options->runs > MOST_RUNS)
        return error_set(error, ERROR_USAGE, "--runs takes %d to %d: one run shows no noise.",
                         LEAST_RUNS, MOST_RUNS);
    return argc >= 2 ||
           error_set(error, ERROR_USAGE,
                     "tune needs a command to run.\n  For example:  numaprof tune -- ./app");
}

int command_tune(int argc, char **argv, GError **error)
{
    g_auto(TuneOptions) options = {.runs = DEFAULT_RUNS};
    const GOptionEntry entries[] = {
        {"runs", 0, 0, G_OPTION_ARG_INT, &options.runs,
         "Run the baseline and each candidate this often (default: 5)", "N"},
        {"check", 0, 0, G_OPTION_ARG_FILENAME, &options.check,
         "After each run, give its output to this shell command, which must succeed and print the "
         "same each time",
         "COMMAND"},
        {"budget", 0, 0, G_OPTION_ARG_STRING, &options.budget,
         "Stop after this long, and show the results so far", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
         "Write the best plan here (default: PROGRAM.plan)", "FILE"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &options.format, "text or json", "NAME"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options.html,
         "Write a web page of the profile and the results", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND [ARGUMENT...]");
    g_option_context_set_summary(
        context, "Profiles a command, runs it many times with and without each fix, prints the\n"
                 "measured speed-ups, and writes the best plan.");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);
    ResultFormat format = FORMAT_TEXT;
    uint64_t budget_ns = 0;
    if (!command_parse(context, &argc, &argv, error) ||
        !check_options(&options, argc, &format, error) ||
        !options_parse_seconds("--budget", options.budget, &budget_ns, error))
        return 1;
    if (!options.output)
        options.output = unused_plan_path(argv[1]);
    g_auto(Tuning) tuning = {argv + 1, options.check,
                             budget_ns ? clock_now_ns() + budget_ns : UINT64_MAX};
    return !(check_usable(argv[1], &options, error) && tune(&tuning, &options, format, error));
}
