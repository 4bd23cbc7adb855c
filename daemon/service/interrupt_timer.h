/* Cuts short the waits that a client can cause in reading or closing its socket.
 *
 * Either can drop the last reference to a descriptor that the client sent along, and releasing a
 * socket with SO_LINGER waits for as long as its owner chose, unless a signal comes. Between these
 * two calls, the calling thread gets a harmless one every few milliseconds. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

typedef struct {
    timer_t timer;
    bool is_running;
} InterruptTimer;

InterruptTimer interrupt_timer_start(void);
void interrupt_timer_stop(InterruptTimer interrupts);
