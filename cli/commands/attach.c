/* numaprof attach: profiles processes that are running already. */
#include <errno.h>
#include <stdlib.h>

#include "cli/commands/capture.h"
#include "cli/commands/command.h"
#include "cli/recording/heap_probes.h"
#include "cli/recording/own_process.h"
#include "cli/recording/run_facts.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, 0};

typedef struct {
    gboolean tree;
    gboolean heap_probes;
    char *cgroup;
    char *cgroup_folder; /* from realpath() */
} AttachOptions;

static void attach_options_clear(AttachOptions *options)
{
    g_free(options->cgroup);
    free(options->cgroup_folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AttachOptions, attach_options_clear)

/* Takes the path as /proc/PID/cgroup and systemctl print it, too. */
static bool find_cgroup(AttachOptions *options, Np__Start *start, GError **error)
{
    const char *path = options->cgroup;
    g_autofree char *mounted = g_build_filename(CGROUP_ROOT, path, NULL);
    options->cgroup_folder = realpath(mounted, NULL);
    if (!options->cgroup_folder)
        options->cgroup_folder = realpath(path, NULL);
    start->cgroup = options->cgroup_folder;
    return start->cgroup ||
           error_set(error, ERROR_NOT_FOUND,
                     "cannot open the cgroup %s: %s.\n  List them with:  systemd-cgls", path,
                     g_strerror(errno));
}

static bool choose_target(AttachOptions *options, int argc, char **argv, Np__Start *start,
                          GError **error)
{
    if (argc != (options->cgroup ? 1 : 2))
        return error_set(error, ERROR_USAGE,
                         "attach needs one process id, or --cgroup.\n"
                         "  For example:  numaprof attach 4121 --duration 10");
    if (options->cgroup && (options->tree || options->heap_probes))
        return error_set(error, ERROR_USAGE,
                         "--tree and --heap-probes go with a process id, not with --cgroup.");
    if (options->cgroup) {
        start->target = NP__START__TARGET__CGROUP;
        return find_cgroup(options, start, error);
    }
    start->target = options->tree ? NP__START__TARGET__TREE : NP__START__TARGET__PROCESS;
    start->heap_probes = options->heap_probes;
    return options_parse_pid(argv[1], &start->pid, error);
}

/* Returns why we asked to stop, or "" where the daemon finished by itself. */
static char *follow(Capture *capture, struct pollfd *signals, GError **error)
{
    Recording *recording = capture->recording;
    char *reason = "";
    while (!recording_finished(recording) && capture_step(capture, signals, 1, error)) {
        bool interrupted = signals->revents && own_process_next_signal(signals->fd);
        if (!*reason && (interrupted || capture_duration_is_over(capture))) {
            reason = interrupted ? "interrupted" : "the duration was over";
            recording_stop(recording);
        }
    }
    return reason;
}

static bool attach(Capture *capture, const AttachOptions *options, Np__Start *start, GError **error)
{
    g_auto(HeapFunctions) heap = {0};
    if (options->heap_probes && !heap_functions_find((pid_t)start->pid, &heap, error))
        return false;
    start->heap_functions = heap.items;
    start->n_heap_functions = heap.count;

    struct pollfd signals = {own_process_catch(stopping_signals, error), POLLIN};
    if (signals.fd < 0)
        return false;
    capture->recording = recording_new();
    capture->run = options->cgroup ? run_of_cgroup(options->cgroup) : run_of_process(start->pid);
    if (!capture_start(capture, start, options->heap_probes ? heap.fd : -1, error) ||
        !profile_output_commit(capture->output, error))
        return false;

    Np__End end = NP__END__INIT;
    end.reason = follow(capture, &signals, error);
    if (!capture_drain(capture, error))
        return false;
    if (!*end.reason && !capture->quiet)
        command_say("the recording has ended: %s", recording_finished(capture->recording)->reason);
    return capture_close(capture, &end, error);
}

int command_attach(int argc, char **argv, GError **error)
{
    g_auto(Capture) capture = {0};
    g_auto(AttachOptions) options = {0};
    const GOptionEntry entries[] = {
        {"tree", 0, 0, G_OPTION_ARG_NONE, &options.tree, "Take its present child processes too",
         NULL},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &options.cgroup,
         "Take all your processes in this cgroup, in place of PID", "PATH"},
        {"heap-probes", 0, 0, G_OPTION_ARG_NONE, &options.heap_probes,
         "Name new heap blocks exactly, with uprobes; these back off when they cost over 5%", NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PID");
    g_option_context_set_summary(context,
                                 "Profiles a running process, and whatever it starts from now on.");
    g_option_context_add_main_entries(context, entries, NULL);
    capture_add_options(&capture, context);

    Inheritance unused;
    own_process_prepare(&unused);
    Np__Start start = NP__START__INIT;
    bool ok = command_parse(context, &argc, &argv, error) &&
              capture_apply_options(&capture, &start, error) &&
              choose_target(&options, argc, argv, &start, error) &&
              attach(&capture, &options, &start, error);
    return ok ? 0 : 1;
}
