/* Logs where each thread's stack and thread-local variables lie. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The calling thread's, or 0 where a seccomp filter keeps it from asking. */
uint32_t threads_own_id(void);

bool threads_has_ended(uint32_t tid);

/* Call it on the first thread. */
void threads_start(void);

/* Logs the calling thread again, in the child of a fork. */
void threads_log_own(void);
