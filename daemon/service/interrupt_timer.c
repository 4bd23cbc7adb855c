#include "daemon/service/interrupt_timer.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/system_calls.h"

#define INTERVAL_NS (2 * NS_PER_MS)

static void do_nothing(int number)
{
    (void)number;
}

InterruptTimer interrupt_timer_start(void)
{
    int number = SIGRTMIN;
    sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number};
    event._sigev_un._tid = own_thread_id(); /* glibc 2.36 has no sigev_notify_thread_id */

    InterruptTimer interrupts;
    interrupts.is_running = timer_create(CLOCK_MONOTONIC, &event, &interrupts.timer) == 0;
    struct itimerspec times = {.it_value.tv_nsec = INTERVAL_NS, .it_interval.tv_nsec = INTERVAL_NS};
    if (interrupts.is_running)
        timer_settime(interrupts.timer, 0, &times, NULL);
    return interrupts;
}

void interrupt_timer_stop(InterruptTimer interrupts)
{
    if (interrupts.is_running)
        timer_delete(interrupts.timer);
}
