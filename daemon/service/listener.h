/* The service's listening socket: its own, or the one that systemd hands it. */
#pragma once

#include "daemon/service/server.h"

typedef struct Listener Listener;

/* The socket appears at `path` only once it listens. A NULL path takes systemd's socket, or else
 * the usual one. Connections go to the server from the main loop. */
Listener *listener_new(const char *path, Server *server, GError **error);

/* Removes a socket of its own making. */
void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
