#include "cli/placing/tune/trial.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/owned_fd.h"

#define GRACE_NS (2 * NS_PER_S) /* between SIGTERM and SIGKILL */
#define SHOWN_ERROR_BYTES 600

typedef enum { FILE_OUTPUT, FILE_ERRORS, FILE_CHECK, FILE_PROFILE, FILE_COUNT } TrialFile;

static const int caught_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0};

struct TrialRunner {
    Inheritance inheritance;
    OwnedFd signals;
    off_t input_offset; /* -1 where the standard input is no file */
    char *folder;
    char *paths[FILE_COUNT];
};

TrialRunner *trial_runner_new(GError **error)
{
    static const char *const names[FILE_COUNT] = {"output", "errors", "check", "baseline.nprof"};
    g_autoptr(TrialRunner) runner = g_new0(TrialRunner, 1);
    own_process_prepare(&runner->inheritance);
    runner->signals = own_process_catch(caught_signals, error);
    if (runner->signals < 0 || !(runner->folder = g_dir_make_tmp("numaprof-tune-XXXXXX", error)))
        return NULL;
    for (TrialFile file = 0; file < FILE_COUNT; file++)
        runner->paths[file] = g_build_filename(runner->folder, names[file], NULL);
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    runner->input_offset = is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
    return g_steal_pointer(&runner);
}

const char *trial_runner_profile_path(const TrialRunner *runner)
{
    return runner->paths[FILE_PROFILE];
}

static void set_up_child(void *inheritance)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    own_process_restore(inheritance);
}

/* Leaves a child that has ended unreaped, so that its id still stands for its group. */
static TrialEnd await_child(TrialRunner *runner, pid_t pid, uint64_t deadline_ns)
{
    for (;;) {
        for (int signal; (signal = own_process_next_signal(runner->signals));)
            if (signal != SIGCHLD)
                return TRIAL_INTERRUPTED;
        siginfo_t child = {0};
        if (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid)
            return TRIAL_ENDED;
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns)
            return TRIAL_TIMED_OUT;
        poll(&(struct pollfd){runner->signals, POLLIN}, 1,
             (int)MIN((deadline_ns - now_ns) / NS_PER_MS + 1, INT_MAX));
    }
}

static bool run_child(TrialRunner *runner, char **command, char **environment, int input,
                      TrialFile output_file, uint64_t deadline_ns, Trial *trial, GError **error)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    g_auto(OwnedFd) output = open(runner->paths[output_file], flags, 0600);
    g_auto(OwnedFd) errors = open(runner->paths[FILE_ERRORS], flags, 0600);
    if (output < 0 || errors < 0)
        return error_set_errno(error, errno, "cannot create a file in %s", runner->folder);
    GPid pid;
    uint64_t start_ns = clock_now_ns();
    if (!g_spawn_async_with_fds(
            NULL, command, environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
            set_up_child, &runner->inheritance, &pid, input, output, errors, error))
        return false;
    trial->end = await_child(runner, pid, deadline_ns);
    trial->seconds = (double)(clock_now_ns() - start_ns) / NS_PER_S;
    if (trial->end != TRIAL_ENDED) {
        kill(-pid, SIGTERM);
        if (await_child(runner, pid, clock_now_ns() + GRACE_NS) == TRIAL_INTERRUPTED)
            trial->end = TRIAL_INTERRUPTED;
        kill(-pid, SIGKILL);
    }
    waitpid(pid, &trial->wait_status, 0);
    return true;
}

bool trial_run(TrialRunner *runner, char **command, char **environment, uint64_t deadline_ns,
               Trial *trial, GError **error)
{
    bool has_input = runner->input_offset >= 0;
    g_auto(OwnedFd) input = has_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (has_input)
        lseek(input, runner->input_offset, SEEK_SET);
    return run_child(runner, command, environment, input, FILE_OUTPUT, deadline_ns, trial, error);
}

bool trial_check(TrialRunner *runner, const char *script, uint64_t deadline_ns, Trial *trial,
                 char **digest, GError **error)
{
    g_auto(OwnedFd) input = open(runner->paths[FILE_OUTPUT], O_RDONLY | O_CLOEXEC);
    char *command[] = {"/bin/sh", "-c", (char *)script, NULL};
    if (!run_child(runner, command, NULL, input, FILE_CHECK, deadline_ns, trial, error))
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new(runner->paths[FILE_CHECK], FALSE, error);
    g_autoptr(GBytes) printed = file ? g_mapped_file_get_bytes(file) : NULL;
    *digest = printed ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, printed) : NULL;
    return printed != NULL;
}

char *trial_last_errors(const TrialRunner *runner)
{
    char text[SHOWN_ERROR_BYTES + 1] = "";
    g_auto(OwnedFd) fd = open(runner->paths[FILE_ERRORS], O_RDONLY | O_CLOEXEC);
    off_t bytes = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    if (bytes <= 0 || pread(fd, text, SHOWN_ERROR_BYTES, MAX(bytes - SHOWN_ERROR_BYTES, 0)) <= 0)
        return g_strdup("");
    GString *lines = g_string_new("\n");
    g_string_append(lines, g_strchomp(text));
    g_string_replace(lines, "\n", "\n    ", 0);
    return g_string_free(lines, FALSE);
}

char *trial_describe_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return g_strdup_printf("status %d", WEXITSTATUS(wait_status));
    return g_strdup_printf("signal %d (%s)", WTERMSIG(wait_status),
                           strsignal(WTERMSIG(wait_status)));
}

void trial_runner_free(TrialRunner *runner)
{
    if (!runner)
        return;
    for (TrialFile file = 0; runner->folder && file < FILE_COUNT; file++) {
        g_unlink(runner->paths[file]);
        g_free(runner->paths[file]);
    }
    if (runner->folder)
        g_rmdir(runner->folder);
    g_free(runner->folder);
    owned_fd_close(&runner->signals);
    g_free(runner);
}
