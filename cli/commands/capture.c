#include "cli/commands/capture.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/model/time_shares.h"
#include "base/clock.h"
#include "base/format.h"
#include "base/safe_text.h"
#include "cli/commands/command.h"
#include "cli/recording/run_facts.h"

enum { FEW_SAMPLES = 100, DEFAULT_MAX_BYTES = 1000 * 1000 * 1000 };

#define NOTABLE_AGENT_SHARE 0.01

void capture_add_options(Capture *capture, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &capture->file_pattern,
         "Write the profile here; takes %rank%, %pid%, %exe% and %host% "
         "(default: %exe%-%pid%.nprof)",
         "FILE"},
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &capture->duration,
         "Stop recording after this long; the target runs on", "SECONDS"},
        {"max-size", 0, 0, G_OPTION_ARG_STRING, &capture->max_size,
         "Lower the rate so that the profile stays within this size (default: 1G)", "SIZE"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &capture->quiet,
         "Show no status line and no closing summary", NULL},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
    sampling_options_add_to(&capture->sampling, context);
}

bool capture_apply_options(Capture *capture, Np__Start *start, GError **error)
{
    capture->max_bytes = DEFAULT_MAX_BYTES;
    return sampling_options_apply(&capture->sampling, start, error) &&
           options_parse_seconds("--duration", capture->duration, &capture->duration_ns, error) &&
           options_parse_max_size(capture->max_size, &capture->max_bytes, error);
}

bool capture_duration_is_over(const Capture *capture)
{
    uint64_t elapsed_ns = clock_now_ns() - capture->run->start_ns;
    return capture->duration_ns > 0 && elapsed_ns >= capture->delay_ns &&
           elapsed_ns - capture->delay_ns >= capture->duration_ns;
}

bool capture_start(Capture *capture, const Np__Start *start, int fd, GError **error)
{
    g_autofree char *path = run_file_name(capture->run, capture->file_pattern, error);
    if (!path ||
        !profile_output_spares_command(path, capture->run->command, capture->run->n_command,
                                       error) ||
        !(capture->output = profile_output_open(path, capture->max_bytes, error)))
        return false;
    Client *client = command_connect(error);
    if (!client || !recording_start(capture->recording, client, start, fd, error))
        return false;

    Np__Run *run = capture->run;
    run->start_ns = recording_tally(capture->recording)->start_ns;
    run->start_unix_ns = (uint64_t)g_get_real_time() * 1000 - (clock_now_ns() - run->start_ns);
    run->delay_ns = capture->delay_ns;
    recording_set_delay(capture->recording, capture->delay_ns);
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.run = run;
    recording_add_catalog(capture->recording, &catalog);
    return true;
}

static double seconds_until(const RecordingTally *tally, uint64_t time_ns)
{
    return (double)(time_ns - MIN(time_ns, tally->start_ns)) / NS_PER_S;
}

static void draw_status(Capture *capture)
{
    const RecordingTally *tally = recording_tally(capture->recording);
    g_autofree char *size =
        g_format_size(size_budget_file_bytes(profile_output_budget(capture->output)));
    g_autofree char *ascii_size = g_str_to_ascii(size, "C");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "numaprof: %.0f s, %" PRIu64 " samples",
                    seconds_until(tally, clock_now_ns()), tally->samples);
    if (tally->placed > 0)
        g_string_append_printf(text, ", %.0f%% off-node",
                               100.0 * (double)tally->off_node / (double)tally->placed);
    if (recording_tally_lost_records(tally) > 0)
        g_string_append_printf(text, ", %" PRIu64 " lost", recording_tally_lost_records(tally));
    g_string_append_printf(text, ", %s", ascii_size);
    if (capture->run->mode == NP__RUN__MODE__ATTACH)
        g_string_append(text, " (Ctrl-C ends)");
    status_line_draw(&capture->status, text->str);
}

bool capture_step(Capture *capture, struct pollfd *wakers, size_t waker_count, GError **error)
{
    RecordSink sink = profile_output_sink(capture->output);
    if (!recording_step(capture->recording, &sink, wakers, waker_count, error))
        return false;
    /* A launcher merges the terminals of all its ranks into one. */
    bool is_rank = capture->run->has_rank && capture->run->mode == NP__RUN__MODE__RECORD;
    if (!capture->quiet && !is_rank && status_line_due(&capture->status))
        draw_status(capture);
    return true;
}

bool capture_drain(Capture *capture, GError **failure)
{
    status_line_hide(&capture->status);
    RecordSink sink = profile_output_sink(capture->output);
    if (recording_drain(capture->recording, &sink, *failure ? NULL : failure) && !*failure)
        return true;
    GError *cause = *failure;
    char *message = g_strdup_printf("%s\n  %s keeps what was recorded until then.", cause->message,
                                    profile_output_path(capture->output));
    g_free(cause->message);
    cause->message = message;
    return false;
}

static void append_losses(GString *text, const RecordingTally *tally)
{
    const struct {
        uint64_t count;
        const char *of_one;
        const char *of_many;
    } losses[] = {
        {recording_tally_lost_records(tally), "record lost", "records lost"},
        {tally->losses[NP__LOSS__WHAT__PROCESSES], "process not followed",
         "processes not followed"},
        {tally->losses[NP__LOSS__WHAT__THROTTLES], "pause by the kernel", "pauses by the kernel"},
        {tally->losses[NP__LOSS__WHAT__THINNED], "sample thinned out", "samples thinned out"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
        if (losses[i].count > 0)
            g_string_append_printf(text, ", %" PRIu64 " %s", losses[i].count,
                                   losses[i].count == 1 ? losses[i].of_one : losses[i].of_many);
    }
}

/* The agent runs within the target, so its time is moved from the target's to our own. */
static void append_own_cost(GString *text, const Capture *capture)
{
    const RecordingTally *tally = recording_tally(capture->recording);
    double own_ns = (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) +
                             recording_finished(capture->recording)->cpu_ns) +
                    tally->agent_ns;
    double target_ns = tally->user_ns + tally->kernel_ns - tally->agent_ns;
    g_string_append_printf(text, "\n  Recording took %s of CPU time", format_duration(own_ns).text);
    if (target_ns > own_ns)
        g_string_append_printf(text, ", %s of the target's",
                               format_percent(own_ns / target_ns).text);
    g_string_append_c(text, '.');
    if (tally->agent_ns > target_ns * NOTABLE_AGENT_SHARE && tally->samples >= FEW_SAMPLES)
        g_string_append_printf(text, " Following its allocations took %s of that.",
                               format_duration(tally->agent_ns).text);
}

static void say_summary(const Capture *capture, uint64_t end_ns)
{
    const RecordingTally *tally = recording_tally(capture->recording);
    const char *path = profile_output_path(capture->output);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "wrote %s: %" PRIu64 " samples (%s) in %.1f s", path, tally->samples,
                    tally->sampler, seconds_until(tally, end_ns));
    append_losses(text, tally);
    g_string_append_c(text, '.');
    bool has_timer = !tally->is_hardware || tally->sampled_ns > 0;
    if (has_timer && samples_fall_short(tally->sampled_ns, tally->user_ns, tally->kernel_ns))
        g_string_append_printf(text,
                               "\n  They stand for only %.0f%% of the target's CPU time, so the "
                               "shares may be biased. The report's notes say why.",
                               100 * tally->sampled_ns / tally->user_ns);
    else if (tally->samples < FEW_SAMPLES)
        g_string_append(text, "\n  That is too few to judge by: the target hardly ran. "
                              "Record for longer, or raise -F.");
    g_autofree char *thinning = size_budget_describe(profile_output_budget(capture->output));
    if (thinning)
        g_string_append_printf(text, "\n  %s", thinning);
    if (!capture->run->has_rank)
        append_own_cost(text, capture);
    g_autofree char *word = shell_word(path);
    if (!capture->run->has_rank)
        g_string_append_printf(text, "\n  See it with:  numaprof report %s", word);
    command_say("%s", text->str);
}

bool capture_close(Capture *capture, Np__End *end, GError **error)
{
    const Np__Finished *finished = recording_finished(capture->recording);
    end->time_ns = finished->time_ns;
    if (!*end->reason)
        end->reason = finished->reason;
    if (!profile_output_close(capture->output, end, error))
        return false;
    if (!capture->quiet)
        say_summary(capture, end->time_ns);
    return true;
}

void capture_clear(Capture *capture)
{
    status_line_hide(&capture->status);
    g_clear_pointer(&capture->recording, recording_free);
    g_clear_pointer(&capture->output, profile_output_free);
    g_clear_pointer(&capture->run, message_free);
    g_clear_pointer(&capture->file_pattern, g_free);
    g_clear_pointer(&capture->max_size, g_free);
    g_clear_pointer(&capture->duration, g_free);
    sampling_options_clear(&capture->sampling);
    capture->sampling = (SamplingOptions){0};
}
