/* A connection to numaprofd: the service where one answers, else a private one. */
#pragma once

#include "proto/session.pb-c.h"
#include "proto/stream.h"

typedef struct Client Client;

/* Connects to NUMAPROF_SOCKET or the service's socket, else to a daemon of our own, and shakes
 * hands. */
Client *client_connect(GError **error);

/* NULL, or a sentence for the user on why the socket that they chose is not in use. */
const char *client_warning(const Client *client);

bool client_is_service(const Client *client);
const char *client_daemon_version(const Client *client);

/* Describes the machine. The result is for message_free(). */
Np__Inspection *client_inspect(Client *client, GError **error);

/* Passes `fd` along unless it is -1. */
bool client_send(Client *client, const Np__Request *request, int fd, GError **error);

/* Sends, and waits for a reply of the expected kind, which lasts until the next one. A refusal
 * becomes the error. */
const Np__Reply *client_ask(Client *client, const Np__Request *request, int fd,
                            Np__Reply__WhatCase expected, GError **error);

/* Never blocks: sets `*reply` to NULL where none is ready. The end of the stream is an error. */
bool client_receive(Client *client, const Np__Reply **reply, GError **error);

int client_fd(const Client *client);

/* Ends a private daemon too. */
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)
