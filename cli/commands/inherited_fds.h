/* Lets go of the descriptors that we inherited for a command, once the command has its copies.
 *
 * Whoever reads a pipe sees its end only when every copy of the writing side is closed. So a copy
 * in our hands would hide from the reader that the command has closed its output. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct InheritedFds InheritedFds;

/* Lists the descriptors that stay open across exec. Call it before anything is opened. */
InheritedFds *inherited_fds_list(void);

/* Closes all of them but stderr, which we need for messages. Stdin and stdout become /dev/null. */
void inherited_fds_release(InheritedFds *fds);

/* Call this a few times a second while the command runs. If stderr is a pipe or a socket and the
 * command has closed its own copies, ours becomes /dev/null too. */
void inherited_fds_follow(InheritedFds *fds, pid_t command);

/* Opens stderr again if it was given up, is a pipe, and still has a reader. */
void inherited_fds_reopen_stderr(InheritedFds *fds);

void inherited_fds_free(InheritedFds *fds);
