/* Memory that the agent maps too. It finds it through /proc, so the command inherits no descriptor.
 */
#pragma once

#include <stdint.h>

/* Returns a descriptor, or -1 with errno set. Only what is written takes memory. */
int shared_file_create(const char *name, uint64_t bytes);

/* What tells the agent where the file is, for an environment variable and for g_free(). */
char *shared_file_locator(int fd);
