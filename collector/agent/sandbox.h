/* Keeps the agent from making a system call that a seccomp filter of the program might punish. */
#pragma once

#include "collector/agent/system.h"

/* Learns of the filters that the process has from before its exec. Call it before anything else. */
void sandbox_start(void);
