/* The agent's one lock, which can hang nobody.
 *
 * Garbage collectors stop other threads in a signal handler, wherever they are, and then call mmap.
 * So a thread takes no signal while it holds the lock. If it is stopped all the same, as by ptrace,
 * the others wait once for half a second, and then go without. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

__attribute__((warn_unused_result)) bool lock_take(void);
void lock_release(void);

/* A thread that a fork left behind may have held it. */
void lock_leave_parent(void);

/* Puts off the thread's signals, for as long as it holds some other lock. */
typedef struct {
    bool was_changed;
    uint64_t mask;
} HeldSignals;

HeldSignals signals_hold(void);
void signals_restore(HeldSignals held);
