/* numaprof top: a recording that goes straight into the analysis, and onto the screen. */
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/clock.h"
#include "base/duration.h"
#include "cli/commands/command.h"
#include "cli/commands/live_recording.h"
#include "cli/recording/options.h"
#include "cli/recording/own_process.h"
#include "cli/top/top_terminal.h"

#define DEFAULT_INTERVAL_NS (2 * NS_PER_S)
#define THREAD_LIMIT 2048 /* each refresh goes through all of them */
#define MIN_INTERVAL_S 1.0
#define MAX_INTERVAL_S 3600.0

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0};

static bool watch(Recording *recording, TopTerminal *terminal, double interval_s, int signal_fd,
                  GError **error)
{
    const AnalysisOptions options = {.thread_limit = THREAD_LIMIT};
    g_autoptr(Analysis) analysis = analysis_new(&options);
    RecordSink sink = analysis_sink(analysis);
    struct pollfd wakers[] = {{signal_fd, POLLIN}, {STDIN_FILENO, POLLIN}};
    uint64_t interval_ns = (uint64_t)(interval_s * NS_PER_S);
    uint64_t due_ns = clock_now_ns() + MIN(interval_ns, NS_PER_S);
    while (!recording_finished(recording)) {
        if (!recording_step(recording, &sink, wakers, G_N_ELEMENTS(wakers), error))
            return false;
        if (wakers[0].revents || (wakers[1].revents & ~POLLIN) || !top_terminal_take_keys(terminal))
            break;
        if (clock_now_ns() < due_ns)
            continue;
        due_ns = clock_now_ns() + interval_ns;
        if (!recording_flush(recording, &sink, error))
            return false;
        if (!top_terminal_is_paused(terminal))
            top_terminal_show(terminal, analysis_model(analysis));
        if (!top_terminal_is_cumulative(terminal))
            analysis_reset_counters(analysis);
    }
    return true;
}

static bool top(const Np__Start *start, double interval_s, GError **error)
{
    Inheritance unused;
    own_process_prepare(&unused);
    int signal_fd = own_process_catch(stopping_signals, error);
    g_autoptr(Recording) recording = signal_fd < 0 ? NULL : live_recording_start(start, error);
    if (!recording)
        return false;
    TopTerminal *terminal = top_terminal_new(start->pid, interval_s, error);
    bool ok = terminal && watch(recording, terminal, interval_s, signal_fd, error);
    top_terminal_free(terminal);
    if (ok && recording_finished(recording))
        command_say("the recording has ended: %s", recording_finished(recording)->reason);
    return ok;
}

int command_top(int argc, char **argv, GError **error)
{
    g_auto(SamplingOptions) sampling = {0};
    g_autofree char *interval = NULL;
    const GOptionEntry entries[] = {
        {"interval", 'd', 0, G_OPTION_ARG_STRING, &interval,
         "Time between updates, from 1 (default: 2)", "SECONDS"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[PID]");
    g_option_context_set_summary(
        context, "Shows live where your processes, or one and its children, find their memory.");
    g_option_context_add_main_entries(context, entries, NULL);
    sampling_options_add_to(&sampling, context);
    Np__Start start = NP__START__INIT;
    if (!command_parse(context, &argc, &argv, error) ||
        !sampling_options_apply(&sampling, &start, error))
        return 1;
    if (argc > 2)
        return !error_set(error, ERROR_USAGE, "top takes one process id, or none.");
    uint64_t interval_ns = DEFAULT_INTERVAL_NS;
    bool is_time = !interval || duration_parse(interval, &interval_ns);
    double interval_s = (double)interval_ns / NS_PER_S;
    if (!is_time || interval_s < MIN_INTERVAL_S || interval_s > MAX_INTERVAL_S)
        return !error_set(error, ERROR_USAGE, "--interval takes %g to %g seconds.", MIN_INTERVAL_S,
                          MAX_INTERVAL_S);
    start.target = argc == 2 ? NP__START__TARGET__TREE : NP__START__TARGET__OWN;
    bool ok = (argc == 1 || options_parse_pid(argv[1], &start.pid, error)) &&
              top_terminal_check(error) && top(&start, interval_s, error);
    return ok ? 0 : 1;
}
