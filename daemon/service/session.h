/* The daemon's side of one recording: its targets, its worker, and when it ends. */
#pragma once

#include "daemon/supervisor/supervisor.h"
#include "proto/session.pb-c.h"

typedef struct {
    Peer peer;
    Account *account;
    int socket;
    void (*gone)(void *context); /* the worker has exited, so the recording may be freed */
    void *context;
} SessionClient;

typedef struct Session Session;

/* On success the worker answers the client, and nobody else may write to its socket any more.
 * Borrows `fd`, which came with the request or is -1. */
Session *session_start(Supervisor *supervisor, const SessionClient *client, const Np__Start *start,
                       int fd, GError **error);

/* Lets the worker send what is left, and Finished. Harmless when it has been stopped already. */
void session_stop(Session *session, const char *reason);

/* For a client that has left: kills the worker. */
void session_abort(Session *session);

void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)
