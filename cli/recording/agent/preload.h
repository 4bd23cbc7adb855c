/* The environment that loads the agent into a command and all that it starts. */
#pragma once

#include <glib.h>

/* What stands for the library in LD_PRELOAD. */
char *preload_entry_for(const char *library_path, GError **error);

/* Takes an environment, and returns it with the entry. */
char **preload_environment(const char *entry, char **environment);
