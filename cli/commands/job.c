#include "cli/commands/job.h"

#include <sys/wait.h>

#include "cli/commands/command.h"

enum { EXIT_BY_SIGNAL = 128 };

/* All that a user or a batch system sends to a job. Each is meant for the command. */
static const int caught_signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                     SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, 0};

bool job_prepare(Job *job, char **command, char **environment, const Inheritance *inheritance,
                 GError **error)
{
    job->signals = (struct pollfd){own_process_catch(caught_signals, error), POLLIN};
    if (job->signals.fd >= 0)
        job->launch = launch_new(command, environment, inheritance, error);
    return job->launch != NULL;
}

bool job_release(Job *job, int *status)
{
    g_autoptr(GError) error = NULL;
    if (!launch_release(job->launch, status, &error))
        command_say("%s", error->message);
    return !error;
}

void job_take_signals(Job *job)
{
    for (int signal; (signal = own_process_next_signal(job->signals.fd));) {
        if (signal == SIGTSTP) {
            if (job->status)
                status_line_hide(job->status);
            own_process_suffer(signal);
        } else if (signal != SIGCHLD) {
            launch_forward(job->launch, signal);
        }
    }
    job->ended = launch_has_ended(job->launch, &job->wait_status);
}

void job_wait(Job *job)
{
    for (job_take_signals(job); !job->ended; job_take_signals(job))
        poll(&job->signals, 1, -1);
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
}
