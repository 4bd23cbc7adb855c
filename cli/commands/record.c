/* numaprof record: runs a command, and profiles it and all that it starts. */
#include <string.h>
#include <sys/wait.h>

#include "cli/commands/capture.h"
#include "cli/commands/command.h"
#include "cli/commands/job.h"
#include "cli/commands/plan_option.h"
#include "cli/recording/run_facts.h"

/* A server that makes itself a daemon does its work in a child, after the command has ended. */
static void mention_remaining_processes(Capture *capture)
{
    uint32_t count = recording_finished(capture->recording)->running_processes;
    if (count == 0)
        return;
    Np__Note note = NP__NOTE__INIT, *notes[] = {&note};
    g_autofree char *text = g_strdup_printf(
        "The command ended, but %u %s that it started ran on unrecorded.\n"
        "  If the program makes itself a daemon, run it in the foreground, or use numaprof attach.",
        count, count == 1 ? "process" : "processes");
    note.code = "children-ran-on";
    note.text = text;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.notes = notes;
    catalog.n_notes = 1;
    recording_add_catalog(capture->recording, &catalog);
    if (!capture->quiet) {
        status_line_hide(&capture->status);
        command_say("%s", text);
    }
}

static bool follow_command(Capture *capture, Job *job, GError **error)
{
    job_take_signals(job);
    while (!recording_finished(capture->recording)) {
        if (job->ended || capture_duration_is_over(capture))
            recording_stop(capture->recording);
        if (!capture_step(capture, &job->signals, 1, error))
            break;
        job_take_signals(job);
    }
    inherited_fds_reopen_stderr(job->inherited);
    if (!*error && job->ended)
        mention_remaining_processes(capture);
    return capture_drain(capture, error);
}

static Np__End end_of(const Job *job, bool outlived_recording)
{
    Np__End end = NP__END__INIT;
    if (!outlived_recording)
        end.reason = "the command ended";
    end.has_exit_status = WIFEXITED(job->wait_status);
    if (end.has_exit_status)
        end.exit_status = WEXITSTATUS(job->wait_status);
    else
        end.signal = WTERMSIG(job->wait_status);
    return end;
}

/* The daemon can hear of the command's exit a moment before we do. */
static bool runs_on(Job *job)
{
    enum { GRACE_MS = 1000 };
    if (!job->ended && poll(&job->signals, 1, GRACE_MS) > 0)
        job_take_signals(job);
    return !job->ended;
}

/* The profile can be read at once, and the command's agent turns itself off. */
static void let_run_on(Capture *capture, Job *job)
{
    g_autoptr(GError) error = NULL;
    Np__End end = NP__END__INIT;
    end.reason = "the duration was over";
    if (!capture_close(capture, &end, &error))
        command_say("%s", error->message);
    g_clear_pointer(&capture->recording, recording_free);
    job_wait(job);
}

/* From here on our own failures are only told: the exit status is the command's. */
static void see_through(Capture *capture, Job *job)
{
    g_autoptr(GError) error = NULL;
    if (!profile_output_commit(capture->output, &error) || !follow_command(capture, job, &error)) {
        command_say("%s%s", error->message, job->ended ? "" : "\n  The command runs on.");
        g_clear_pointer(&capture->recording, recording_free);
        job_wait(job);
        return;
    }
    if (!job->ended && capture_duration_is_over(capture)) {
        let_run_on(capture, job);
        return;
    }
    bool outlived = runs_on(job);
    if (outlived && !capture->quiet)
        command_say("the recording has ended before the command: %s",
                    recording_finished(capture->recording)->reason);
    job_wait(job);
    Np__End end = end_of(job, outlived);
    if (end.signal && !capture->quiet)
        command_say("%s was killed by signal %u (%s).", capture->run->command[0], end.signal,
                    strsignal((int)end.signal));
    if (!capture_close(capture, &end, &error))
        command_say("%s", error->message);
}

static int record(Capture *capture, PlanOption *plan, Np__Start *start, char **command,
                  bool with_agent, GError **error)
{
    Inheritance inheritance;
    g_auto(Job) job = {.status = &capture->status, .inherited = inherited_fds_list()};
    own_process_prepare(&inheritance);
    capture->recording = recording_new();
    capture->status.shares_terminal = true;
    g_autofree char *warning = NULL;
    g_auto(GStrv) environment = g_get_environ();
    if (with_agent)
        environment = recording_add_agent(capture->recording, environment, &warning);
    else
        recording_do_without_agent(capture->recording);
    if (warning)
        command_say("%s", warning);
    if (!plan_option_prepare(plan, command, &environment, error) ||
        !job_prepare(&job, command, environment, &inheritance, error))
        return 1;
    start->target = NP__START__TARGET__COMMAND;
    start->pid = (uint32_t)launch_pid(job.launch);
    capture->run = run_of_command(command, environment, start->pid);
    start->is_rank = capture->run->has_rank;
    if (!capture_start(capture, start, -1, error))
        return 1;

    int status;
    if (!job_release(&job, &status))
        return status;
    see_through(capture, &job);
    capture_clear(capture);
    plan_option_report(plan);
    return job_end_likewise(&job);
}

int command_record(int argc, char **argv, GError **error)
{
    g_auto(Capture) capture = {0};
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND [ARGUMENT...]");
    g_option_context_set_summary(
        context, "Runs a command and profiles it, with the threads and processes that it starts.\n"
                 "The command's output and exit status stay as they are.");
    g_option_context_set_strict_posix(context, TRUE);
    capture_add_options(&capture, context);
    g_auto(PlanOption) plan = {0};
    plan_option_add_to(&plan, context);
    gboolean no_agent = false;
    g_autofree char *delay = NULL;
    const GOptionEntry entries[] = {
        {"delay", 0, 0, G_OPTION_ARG_STRING, &delay,
         "Keep no samples of this first stretch; its allocations and first touches count",
         "SECONDS"},
        {"no-agent", 0, 0, G_OPTION_ARG_NONE, &no_agent,
         "Preload nothing into the command; most heap blocks then have no site", NULL},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
    Np__Start start = NP__START__INIT;
    if (!command_parse(context, &argc, &argv, error) ||
        !capture_apply_options(&capture, &start, error) ||
        !options_parse_seconds("--delay", delay, &capture.delay_ns, error))
        return 1;
    if (argc < 2)
        return error_set(
            error, ERROR_USAGE,
            "record needs a command to run.\n  For example:  numaprof record -- ./app");
    if (no_agent && plan.path)
        return error_set(error, ERROR_USAGE,
                         "--plan needs the agent, which carries it out.\n  Leave out --no-agent.");
    return record(&capture, &plan, &start, argv + 1, !no_agent, error);
}
