/* numaprof apply: moves the pages of a running process to the nodes that use them. */
#include <errno.h>

#include "base/clock.h"
#include "cli/commands/command.h"
#include "cli/commands/live_recording.h"
#include "cli/output/status_line.h"
#include "cli/placing/apply/preview.h"
#include "cli/placing/apply/undo_file.h"
#include "cli/placing/host_nodes.h"
#include "cli/recording/options.h"
#include "cli/recording/own_process.h"

#define DEFAULT_DURATION_NS (2 * NS_PER_S)
#define DEFAULT_FREQUENCY_HZ 4000
#define DEFAULT_RATE_MIB_S 512

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, 0};

typedef struct {
    gboolean dry_run;
    gboolean undo;
    int rate_mib_s;
    uint64_t duration_ns;
    Np__Start start;
    MovedProcess process;
    struct pollfd signals;
    Page page;
} Applying;

static Observation *observe(Applying *applying, GError **error)
{
    g_autoptr(Observation) observation = observation_new();
    g_autoptr(Recording) recording = live_recording_start(&applying->start, error);
    if (!recording)
        return NULL;
    RecordSink sink = analysis_sink(observation->analysis);
    uint64_t deadline_ns = clock_now_ns() + applying->duration_ns;
    while (!recording_finished(recording)) {
        if (!recording_step(recording, &sink, &applying->signals, 1, error))
            return NULL;
        if (applying->signals.revents) {
            error_set(error, ERROR_FAILED, "interrupted while sampling.");
            return NULL;
        }
        if (clock_now_ns() >= deadline_ns)
            recording_stop(recording);
    }
    if (!recording_drain(recording, &sink, error))
        return NULL;
    observation_finish(observation, applying->process.pid);
    return g_steal_pointer(&observation);
}

static void print_remote_share(Applying *applying, const char *when, const Observation *observation)
{
    g_autofree char *share = preview_remote_share(observation);
    page_paragraph(&applying->page, "", "Remote share %s: %s.", when, share);
}

static bool is_interrupted(Applying *applying)
{
    return poll(&applying->signals, 1, 0) > 0;
}

/* A plan says some things without samples, so with one a failure is only told. */
static Observation *observe_before(Applying *applying, const PlacementPlan *plan, GError **error)
{
    uint32_t pid = applying->process.pid;
    command_say("sampling process %u for %s.", pid,
                format_duration((double)applying->duration_ns).text);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Observation) observation = observe(applying, &cause);
    if (!observation && plan && !is_interrupted(applying)) {
        command_say("going on without samples: %s", cause->message);
        return observation_new();
    }
    if (!observation)
        g_propagate_error(error, g_steal_pointer(&cause));
    else if (plan || observation->accesses->len >= ENOUGH_SAMPLES)
        return g_steal_pointer(&observation);
    else
        error_set(error, ERROR_FAILED,
                  "only %u samples of process %u have a data address, which is too few to move "
                  "pages by.\n  Sample while it is busy, or for longer with --duration.",
                  observation->accesses->len, pid);
    return NULL;
}

static GArray *find_moves(Applying *applying, const GArray *goals, GError **error)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    for (guint i = 0; i < goals->len; i++) {
        if (is_interrupted(applying)) {
            error_set(error, ERROR_FAILED, "interrupted before anything was moved.");
            return NULL;
        }
        if (!moves_add(moves, &applying->process, &g_array_index(goals, Goal, i), error))
            return NULL;
    }
    return g_steal_pointer(&moves);
}

static const char *why_pages_stayed(int refusal)
{
    switch (refusal) {
    case EACCES:
        return "other processes share them";
    case ENOMEM:
        return "the node is full";
    case ENOENT:
    case EFAULT:
        return "they were freed meanwhile";
    default:
        return "they are busy or locked, or the node is full";
    }
}

/* Waits until the bytes so far are within the rate. Returns false if a signal comes first. */
static bool keep_to_rate(Applying *applying, uint64_t start_ns, uint64_t bytes)
{
    double due_ms = (double)bytes / (applying->rate_mib_s * 1024. * 1024.) * 1000;
    double early_ms = due_ms - (double)(clock_now_ns() - start_ns) / NS_PER_MS;
    return poll(&applying->signals, 1, (int)MAX(early_ms, 0)) <= 0;
}

static bool make_moves(Applying *applying, const GArray *moves, GError **error)
{
    double total = (double)moves_bytes(moves);
    uint64_t start_ns = clock_now_ns();
    MoveProgress progress = {0};
    StatusLine status = {0};
    bool ok = true;
    while (ok && progress.move < moves->len &&
           keep_to_rate(applying, start_ns, progress.tried_bytes)) {
        ok = moves_step(moves, &applying->process, &progress, error);
        if (status_line_due(&status)) {
            g_autofree char *text = g_strdup_printf("numaprof: moved %s of %s (Ctrl-C stops)",
                                                    format_bytes((double)progress.moved_bytes).text,
                                                    format_bytes(total).text);
            status_line_draw(&status, text);
        }
    }
    status_line_hide(&status);
    page_paragraph(&applying->page, "", "Moved %s of %s in %s.",
                   format_bytes((double)progress.moved_bytes).text, format_bytes(total).text,
                   format_duration((double)(clock_now_ns() - start_ns)).text);
    if (progress.refusal)
        page_paragraph(&applying->page, "", "%s of pages stayed, because %s.",
                       format_bytes((double)(progress.tried_bytes - progress.moved_bytes)).text,
                       why_pages_stayed(progress.refusal));
    if (!applying->undo)
        printf("Undo it with:  numaprof apply %u --undo\n", applying->process.pid);
    fflush(stdout);
    return ok && (progress.move == moves->len ||
                  error_set(error, ERROR_FAILED,
                            "interrupted. The process is unharmed, and the other pages are where "
                            "they were."));
}

/* Returns whether there are moves to make. */
static bool show_moves(Applying *applying, const GArray *moves, const GArray *goals,
                       const Observation *observation)
{
    const Page *page = &applying->page;
    if (moves->len == 0) {
        page_paragraph(page, "", "There is nothing to move.");
        return false;
    }
    preview_print(moves, goals, observation, page);
    preview_print_obstacles(moves, observation, page);
    if (applying->dry_run)
        page_paragraph(page, "", "This was a dry run, so nothing has moved.");
    fflush(stdout);
    return !applying->dry_run;
}

static bool undo(Applying *applying, GError **error)
{
    g_autoptr(GArray) moves = undo_file_read(&applying->process, error);
    if (!moves || (show_moves(applying, moves, NULL, NULL) && !make_moves(applying, moves, error)))
        return false;
    if (!applying->dry_run)
        undo_file_remove(&applying->process);
    return true;
}

static bool apply(Applying *applying, const PlacementPlan *plan, GError **error)
{
    if (host_memory_nodes().count < 2) {
        page_paragraph(&applying->page, "",
                       "This machine has one node, so there is nothing to move.");
        return true;
    }
    g_autoptr(Observation) before = observe_before(applying, plan, error);
    if (!before)
        return false;
    g_autoptr(GString) remarks = g_string_new(NULL);
    g_autoptr(GArray) goals = goals_for_process(applying->process.pid, before, plan, remarks);
    if (remarks->len)
        command_say("not all of the plan applies:%s", remarks->str);
    g_autoptr(GArray) moves = find_moves(applying, goals, error);
    if (!moves)
        return false;
    print_remote_share(applying, "before", before);
    if (!show_moves(applying, moves, goals, before))
        return true;
    if (!undo_file_write(&applying->process, moves, error) || !make_moves(applying, moves, error))
        return false;
    if (before->accesses->len < ENOUGH_SAMPLES)
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Observation) after = observe(applying, &cause);
    if (after)
        print_remote_share(applying, "after", after);
    else
        command_say("the effect is not measured: %s", cause->message);
    return true;
}

static bool check_options(const Applying *applying, int argc, bool has_plan, GError **error)
{
    if (argc != 2)
        return error_set(error, ERROR_USAGE,
                         "apply needs one process id.\n  For example:  numaprof apply 4121");
    if (applying->undo && has_plan)
        return error_set(error, ERROR_USAGE, "--undo takes no plan: it reverses the last apply.");
    return applying->rate_mib_s > 0 ||
           error_set(error, ERROR_USAGE, "--rate takes a number of MiB a second above 0.");
}

int command_apply(int argc, char **argv, GError **error)
{
    Applying applying = {.rate_mib_s = DEFAULT_RATE_MIB_S,
                         .duration_ns = DEFAULT_DURATION_NS,
                         .start = NP__START__INIT,
                         .page = page_for(stdout)};
    g_autofree char *plan_path = NULL;
    g_autofree char *duration = NULL;
    g_auto(SamplingOptions) sampling = {0};
    const GOptionEntry entries[] = {
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &plan_path, "Move only what this plan names", "FILE"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &applying.dry_run,
         "Show what would move, and move nothing", NULL},
        {"undo", 0, 0, G_OPTION_ARG_NONE, &applying.undo,
         "Put back the pages that the last apply moved", NULL},
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &duration,
         "Sample for this long, before and after (default: 2)", "SECONDS"},
        {"rate", 0, 0, G_OPTION_ARG_INT, &applying.rate_mib_s,
         "Move at most this many MiB a second (default: 512)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PID");
    g_option_context_set_summary(
        context, "Samples a running process, and moves its pages to the nodes that use them.");
    g_option_context_add_main_entries(context, entries, NULL);
    sampling_options_add_to(&sampling, context);
    applying.start.target = NP__START__TARGET__PROCESS;
    if (!command_parse(context, &argc, &argv, error) ||
        !check_options(&applying, argc, plan_path, error) ||
        !sampling_options_apply(&sampling, &applying.start, error) ||
        !options_parse_seconds("--duration", duration, &applying.duration_ns, error) ||
        !options_parse_pid(argv[1], &applying.start.pid, error))
        return 1;
    if (!sampling.frequency)
        applying.start.frequency_hz = DEFAULT_FREQUENCY_HZ;

    g_autoptr(PlacementPlan) plan = plan_path ? plan_read(plan_path, error) : NULL;
    if ((plan_path && !plan) || !moved_process_open(&applying.process, applying.start.pid, error))
        return 1;
    Inheritance unused;
    own_process_prepare(&unused);
    applying.signals = (struct pollfd){own_process_catch(stopping_signals, error), POLLIN};
    return !(applying.signals.fd >= 0 &&
             (applying.undo ? undo(&applying, error) : apply(&applying, plan, error)));
}
