/* Child processes of a chosen user, for tests of who may see them. */
#pragma once

#include "daemon/access/access.h"

/* An ordinary user: the caller, or nobody where that is root. */
Peer sleeper_owner(void);

typedef enum { SLEEPER_PLAIN, SLEEPER_UNDUMPABLE, SLEEPER_WITHOUT_FIRST_THREAD } SleeperKind;

/* Returns once it runs as sleeper_owner(). SIGUSR1 makes it undumpable. */
pid_t sleeper_start(SleeperKind kind);
void sleeper_make_undumpable(pid_t pid);
void sleeper_end(pid_t pid);
