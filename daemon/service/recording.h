/* One recording, on the supervisor's side: its targets, its worker, and when it ends. */
#pragma once

#include "daemon/supervisor/supervisor.h"
#include "proto/session.pb-c.h"

typedef struct {
    Peer peer;
    Account *account;
    int socket;
    void (*gone)(void *context); /* the worker has exited, so the recording may be freed */
    void *context;
} RecordingClient;

typedef struct Recording Recording;

/* On success the worker answers the client, and nobody else may write to its socket any more.
 * Borrows `fd`, which came with the request or is -1. */
Recording *recording_start(Supervisor *supervisor, const RecordingClient *client,
                           const Np__Start *start, int fd, GError **error);

/* Lets the worker send what is left, and Finished. Harmless when it has been stopped already. */
void recording_stop(Recording *recording, const char *reason);

/* For a client that has left: kills the worker. */
void recording_abort(Recording *recording);

void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)
