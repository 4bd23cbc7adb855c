/* The clients of one daemon, each from its connection to the exit of its worker. */
#pragma once

#include "daemon/supervisor/supervisor.h"

typedef struct Server Server;

Server *server_new(Supervisor *supervisor);

/* Takes the socket of a connection. */
void server_add_client(Server *server, int socket);

/* Ends every recording in good order, and drops the other clients. */
void server_wind_down(Server *server);

size_t server_client_count(const Server *server);

void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
