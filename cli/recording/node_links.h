/* Keeps what `doctor --measure` found, for later recordings on machines of the same kind. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/profile.pb-c.h"

/* The file for machines with this processor and these nodes, in the user's state folder. The nodes
 * of a cluster that share a home folder thus share one measurement. For g_free(). */
char *node_links_path(const Np__Machine *machine);

/* An array of Np__NodeLink pointers that frees them. */
GPtrArray *node_links_new(void);

bool node_links_save(const Np__Machine *machine, const GPtrArray *links, GError **error);

/* Empty where nothing was measured, and NULL for a file that cannot be used. */
GPtrArray *node_links_load(const Np__Machine *machine, GError **error);
