#include "cli/recording/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/error.h"
#include "base/owned_fd.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, WITNESS_WAIT_MS = 20 };

typedef struct {
    pid_t pid; /* 0 once reaped */
    int socket;
} Child;

/* Nothing in a signal says whether it was sent to us or to our process group, where the command
 * has had it too. So an idle witness stays in the group, and is asked whether it got one. */
struct Launch {
    char *name;
    Child command;
    Child witness;
    bool released;
    int wait_status;
};

/* Returns in both processes, with pid 0 in the child. */
static bool fork_child(Child *child, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, errno, "cannot start the command");
    pid_t pid = fork();
    *child = (Child){MAX(pid, 0), ends[pid == 0]};
    owned_fd_close(&ends[pid != 0]);
    return pid >= 0 || error_set_errno(error, errno, "cannot start the command");
}

static bool receive_number(int socket, int *number)
{
    ssize_t got;
    while ((got = recv(socket, number, sizeof *number, 0)) < 0 && errno == EINTR)
        continue;
    return got == sizeof *number;
}

static bool send_number(int socket, int number)
{
    return send(socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

G_NORETURN static void be_witness(int socket)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    /* Under our name it would take a `killall numaprof` for a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    /* Whoever reads the command's output waits until every copy of the pipe is closed. */
    dup2(socket, STDIN_FILENO);
    fd_close_from(STDIN_FILENO + 1);
    for (int signal; receive_number(STDIN_FILENO, &signal);) {
        sigemptyset(&set);
        sigaddset(&set, signal);
        struct timespec timeout = {.tv_nsec = WITNESS_WAIT_MS * NS_PER_MS};
        send_number(STDIN_FILENO, sigtimedwait(&set, NULL, &timeout) == signal);
    }
    _exit(0);
}

G_NORETURN static void be_command(int socket, char **command, char **environment,
                                  const Inheritance *inheritance)
{
    own_process_restore(inheritance);
    int go;
    if (receive_number(socket, &go)) {
        execvpe(command[0], command, environment);
        send_number(socket, errno);
    }
    _exit(EXIT_NOT_FOUND);
}

Launch *launch_new(char **command, char **environment, const Inheritance *inheritance,
                   GError **error)
{
    g_autoptr(Launch) launch = g_new0(Launch, 1);
    launch->name = g_strdup(command[0]);
    launch->command.socket = launch->witness.socket = -1;
    if (!fork_child(&launch->command, error))
        return NULL;
    if (launch->command.pid == 0)
        be_command(launch->command.socket, command, environment, inheritance);
    if (!fork_child(&launch->witness, error))
        return NULL;
    if (launch->witness.pid == 0)
        be_witness(launch->witness.socket);
    return g_steal_pointer(&launch);
}

pid_t launch_pid(const Launch *launch)
{
    return launch->command.pid;
}

bool launch_release(Launch *launch, int *status, GError **error)
{
    int cause;
    launch->released = true;
    /* A successful exec closes the socket. */
    if (!send_number(launch->command.socket, 1) || !receive_number(launch->command.socket, &cause))
        return true;
    launch->released = false;
    *status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    bool is_here = cause == ENOENT && !strchr(launch->name, '/') && access(launch->name, X_OK) == 0;
    return error_set(error, ERROR_FAILED, "cannot run %s: %s.%s%s", launch->name, g_strerror(cause),
                     is_here ? "\n  For the one in this folder, write:  ./" : "",
                     is_here ? launch->name : "");
}

static bool went_to_group(const Launch *launch, int signal)
{
    int socket = launch->witness.socket, answer;
    return send_number(socket, signal) && receive_number(socket, &answer) && answer;
}

void launch_forward(Launch *launch, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    if (!launch->command.pid || went_to_group(launch, number))
        return;
    if (signal->ssi_code == SI_QUEUE)
        sigqueue(launch->command.pid, number, (union sigval){.sival_ptr = (void *)signal->ssi_ptr});
    else
        kill(launch->command.pid, number);
}

bool launch_has_ended(Launch *launch, int *wait_status)
{
    while (launch->command.pid && waitpid(launch->command.pid, &launch->wait_status,
                                          WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        if (WIFEXITED(launch->wait_status) || WIFSIGNALED(launch->wait_status))
            launch->command.pid = 0;
    }
    *wait_status = launch->wait_status;
    return launch->command.pid == 0;
}

bool launch_is_stopped(const Launch *launch)
{
    return WIFSTOPPED(launch->wait_status);
}

static void end_child(Child *child, bool kill_it)
{
    owned_fd_close(&child->socket);
    if (child->pid && kill_it && kill(child->pid, SIGKILL) == 0)
        waitpid(child->pid, NULL, 0);
}

void launch_free(Launch *launch)
{
    if (!launch)
        return;
    end_child(&launch->command, !launch->released);
    end_child(&launch->witness, true);
    g_free(launch->name);
    g_free(launch);
}
