#include "tests/unit/daemon/access/sleeper.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"
#include "tests/support/unit.h"

#define NOBODY 65534

Peer sleeper_owner(void)
{
    return (Peer){.uid = getuid() ? getuid() : NOBODY, .gid = getuid() ? getgid() : NOBODY};
}

/* Not for ever, in case the test fails before it ends this process. */
static void *sleep_long(void *unused G_GNUC_UNUSED)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    while (sigtimedwait(&wanted, NULL, &(struct timespec){.tv_sec = 60}) == SIGUSR1)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    _exit(0);
}

static bool first_thread_has_memory(pid_t pid)
{
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    ProcStatus status;
    require(proc_status_read(directory, &status));
    return status.has_memory;
}

pid_t sleeper_start(SleeperKind kind)
{
    int ready[2];
    require(pipe(ready) == 0);
    pid_t pid = fork();
    require(pid >= 0);
    if (pid == 0) {
        Peer owner = sleeper_owner();
        if (setgid(owner.gid) != 0 || setuid(owner.uid) != 0)
            _exit(1);
        prctl(PR_SET_DUMPABLE, kind != SLEEPER_UNDUMPABLE, 0, 0, 0);
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        closefrom(0);
        if (kind == SLEEPER_WITHOUT_FIRST_THREAD &&
            pthread_create(&(pthread_t){0}, NULL, sleep_long, NULL) == 0)
            syscall(SYS_exit, 0);
        sleep_long(NULL);
    }
    close(ready[1]);
    require(read(ready[0], &(char){0}, 1) == 0);
    close(ready[0]);
    while (kind == SLEEPER_WITHOUT_FIRST_THREAD && first_thread_has_memory(pid))
        usleep(1000);
    return pid;
}

void sleeper_make_undumpable(pid_t pid)
{
    Peer owner = sleeper_owner();
    kill(pid, SIGUSR1);
    while (access_looks_unchanged(&owner, pid))
        usleep(1000);
}

void sleeper_end(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}
