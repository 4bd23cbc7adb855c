#include "cli/commands/job.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands/command.h"

enum { EXIT_BY_SIGNAL = 128, FOLLOW_DESCRIPTORS_MS = 200 };

bool job_prepare(Job *job, char **command, char **environment, const Inheritance *inheritance,
                 GError **error)
{
    job->signals = (struct pollfd){own_process_catch_all(error), POLLIN};
    if (job->signals.fd >= 0)
        job->launch = launch_new(command, environment, inheritance, error);
    return job->launch != NULL;
}

bool job_release(Job *job, int *status)
{
    if (job->inherited)
        inherited_fds_release(job->inherited);
    g_autoptr(GError) error = NULL;
    if (!launch_release(job->launch, status, &error))
        command_say("%s", error->message);
    return !error;
}

/* False for a signal that is about this process: its children, its writes and its CPU time. */
static bool is_for_command(const struct signalfd_siginfo *signal)
{
    bool from_kernel = signal->ssi_code > 0;
    int number = (int)signal->ssi_signo;
    if (from_kernel)
        return number != SIGCHLD && number != SIGXCPU && number != SIGVTALRM && number != SIGPROF;
    return (pid_t)signal->ssi_pid != getpid();
}

/* The shell that started us must see us stop when the command does. A command may also ignore the
 * signal, or first restore its terminal. */
static void stop_with_command(Job *job)
{
    if (!job->stop_signal || !launch_is_stopped(job->launch))
        return;
    if (job->status)
        status_line_hide(job->status);
    own_process_suffer(job->stop_signal);
    job->stop_signal = 0;
}

void job_take_signals(Job *job)
{
    struct signalfd_siginfo signal;
    while (read(job->signals.fd, &signal, sizeof signal) == sizeof signal) {
        if (!is_for_command(&signal))
            continue;
        launch_forward(job->launch, &signal);
        if (signal_stops_job((int)signal.ssi_signo))
            job->stop_signal = (int)signal.ssi_signo;
        else if (signal.ssi_signo == SIGCONT)
            job->stop_signal = 0;
    }
    job->ended = launch_has_ended(job->launch, &job->wait_status);
    stop_with_command(job);
    if (job->inherited && job->ended)
        inherited_fds_reopen_stderr(job->inherited);
    else if (job->inherited)
        inherited_fds_follow(job->inherited, launch_pid(job->launch));
}

void job_wait(Job *job)
{
    for (job_take_signals(job); !job->ended; job_take_signals(job))
        poll(&job->signals, 1, job->inherited ? FOLLOW_DESCRIPTORS_MS : -1);
}

int job_end_likewise(Job *job)
{
    if (WIFEXITED(job->wait_status))
        return WEXITSTATUS(job->wait_status);
    job_clear(job);
    own_process_suffer(WTERMSIG(job->wait_status));
    /* The first process of a container survives that. */
    return EXIT_BY_SIGNAL + WTERMSIG(job->wait_status);
}

void job_clear(Job *job)
{
    g_clear_pointer(&job->launch, launch_free);
    g_clear_pointer(&job->inherited, inherited_fds_free);
}
