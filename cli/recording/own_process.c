#include "cli/recording/own_process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"

void own_process_prepare(Inheritance *original)
{
    /* Were stderr closed, the profile might take its number, and our messages with it. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &original->mask);
    /* While SIGCHLD is ignored, the kernel discards exit statuses. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->on_child);

    /* Every program and library of the target is held open. */
    getrlimit(RLIMIT_NOFILE, &original->descriptors);
    rlim_t most = original->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

void own_process_restore(const Inheritance *original)
{
    setrlimit(RLIMIT_NOFILE, &original->descriptors);
    sigaction(SIGCHLD, &original->on_child, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
}

static int catch_set(const sigset_t *set, GError **error)
{
    sigprocmask(SIG_BLOCK, set, NULL);
    int fd = signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set_errno(error, errno, "cannot catch signals");
    return fd;
}

int own_process_catch_all(GError **error)
{
    sigset_t all;
    sigfillset(&all);
    return catch_set(&all, error);
}

int own_process_catch(const int *signals, GError **error)
{
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++) {
        if (*signals != SIGHUP || on_hangup.sa_handler != SIG_IGN)
            sigaddset(&set, *signals);
    }
    return catch_set(&set, error);
}

int own_process_next_signal(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

void own_process_suffer(int signal)
{
    if (!signal_stops_job(signal)) {
        prctl(PR_SET_DUMPABLE, 0);
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
