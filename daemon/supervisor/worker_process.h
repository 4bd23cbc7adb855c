/* Starts a worker. It is a fresh exec, so it holds nothing of any other recording. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#define WORKER_OPTION "--worker"

/* Returns its pid, or -1. `feed_socket` gets the other end of its feed. */
pid_t worker_process_spawn(int client_socket, int *feed_socket, GError **error);

/* Kills a worker that has not been reaped, with its opener. */
void worker_process_kill(pid_t worker);
