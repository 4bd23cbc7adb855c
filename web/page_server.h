/* Serves one page and its parts on loopback, to whoever knows the token in its address. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct PageServer PageServer;

/* Returns the named part as gzipped JSON, or NULL if there is none. Runs on the server's thread,
 * one call at a time. The name comes from the network. */
typedef GBytes *PageServerPartFn(void *context, const char *name);

/* Port 0 takes any free one. */
PageServer *page_server_start(uint16_t port, GBytes *page, PageServerPartFn *get_part,
                              void *context, GError **error);

uint16_t page_server_port(const PageServer *server);

/* With the token. */
const char *page_server_url(const PageServer *server);

void page_server_free(PageServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageServer, page_server_free)
