/* Fits this process for recording, and remembers how it was, for a command that it starts. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

typedef struct {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
} Inheritance;

/* Call it before anything is opened. A broken pipe or a limit on file size then fails the write,
 * and does not kill us. */
void own_process_prepare(Inheritance *original);

/* For a child, before exec. */
void own_process_restore(const Inheritance *original);

/* Blocks the signals, of a list that ends in 0, and returns a descriptor that reports them. A
 * SIGHUP that is ignored, as under nohup, stays so. */
int own_process_catch(const int *signals, GError **error);

/* The same for every signal that can be blocked. A crash of our own still ends us. */
int own_process_catch_all(GError **error);

/* The next signal that the descriptor has, or 0. */
int own_process_next_signal(int fd);

/* Whether the signal's default effect is to stop a job, as at Ctrl-Z. */
static inline bool signal_stops_job(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Lets a blocked signal have its default effect on us, without a core dump. */
void own_process_suffer(int signal);
