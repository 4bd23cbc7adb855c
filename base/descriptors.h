/* Small things to do with this process's descriptors. */
#pragma once

#include <stdbool.h>

/* For a standard descriptor, whose number must not go to the next file that is opened. */
void fd_replace_with_null(int fd);

/* Whether it is a pipe or a socket, whose reader waits until every copy of it is closed. */
bool fd_has_waiting_reader(int fd);

/* Closes every descriptor from that number up. It may be called between fork and exec. */
void fd_close_from(int first);
