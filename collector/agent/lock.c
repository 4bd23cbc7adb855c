#include "collector/agent/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "collector/agent/system.h"

#define PATIENCE_NS (500 * NS_PER_MS)
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

typedef enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED } LockState;

/* From glibc 2.32. */
extern const char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

static _Atomic uint32_t state;
static _Atomic bool is_stuck;
static HeldSignals holders_signals;

HeldSignals signals_hold(void)
{
    /* The kernel kills a thread that faults with the fault's signal blocked. */
    uint64_t blocked = ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS));
    HeldSignals held = {0};
    /* Until the mask is restored, a new filter has to wait: it might forbid that. */
    system_calls_under_way++;
    if (!&is_single_threaded || !is_single_threaded)
        held.was_changed =
            SYSTEM(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &held.mask, sizeof blocked) == 0;
    return held;
}

void signals_restore(HeldSignals held)
{
    if (held.was_changed)
        system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&held.mask, 0, sizeof held.mask, 0, 0);
    system_calls_under_way--;
}

/* Where futex is refused, this spins. */
static bool wait_for_lock(void)
{
    uint64_t until_ns = system_now_ns() + PATIENCE_NS;
    while (atomic_exchange(&state, LOCK_AWAITED) != LOCK_FREE) {
        if (is_stuck || system_now_ns() > until_ns) {
            is_stuck = true;
            return false;
        }
        SYSTEM(SYS_futex, &state, FUTEX_WAIT_PRIVATE, LOCK_AWAITED,
               &(struct timespec){.tv_nsec = PATIENCE_NS / 10});
    }
    return true;
}

bool lock_take(void)
{
    HeldSignals held = signals_hold();
    uint32_t expected = LOCK_FREE;
    if (!atomic_compare_exchange_strong(&state, &expected, LOCK_HELD) && !wait_for_lock()) {
        signals_restore(held);
        return false;
    }
    is_stuck = false;
    holders_signals = held;
    return true;
}

void lock_release(void)
{
    HeldSignals held = holders_signals;
    if (atomic_exchange(&state, LOCK_FREE) == LOCK_AWAITED)
        SYSTEM(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
    signals_restore(held);
}

void lock_leave_parent(void)
{
    state = LOCK_FREE;
    system_calls_under_way = 0;
}
