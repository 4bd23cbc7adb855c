/* Serves one page and its parts on loopback, to whoever knows the token in its address. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Server Server;

/* Returns the named part as gzipped JSON, or NULL if there is none. Runs on the server's thread,
 * one call at a time. The name comes from the network. */
typedef GBytes *ServerPartFn(void *context, const char *name);

/* Port 0 takes any free one. */
Server *server_start(uint16_t port, GBytes *page, ServerPartFn *get_part, void *context,
                     GError **error);

uint16_t server_port(const Server *server);

/* With the token. */
const char *server_url(const Server *server);

void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
