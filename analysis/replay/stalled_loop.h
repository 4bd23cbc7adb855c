/* Recognises a short loop that waits for memory most of the time. Its arithmetic runs while the
 * next lines are on their way, so memory decides how long all of the loop takes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STALL_HISTORY 8

/* A thread's latest samples. Start from {0}. */
typedef struct {
    uint64_t stalled_at[STALL_HISTORY]; /* the instruction, or 0 if it did not wait for memory */
    unsigned next;
} StallHistory;

static inline void stall_history_add(StallHistory *history, uint64_t ip, bool waited_for_memory)
{
    history->stalled_at[history->next++ % STALL_HISTORY] = waited_for_memory ? ip : 0;
}

/* Whether half of those samples waited for memory within a few instructions of this one. */
static inline bool stall_history_surrounds(const StallHistory *history, uint64_t ip)
{
    const uint64_t reach_bytes = 96;
    unsigned count = 0;
    for (unsigned i = 0; i < STALL_HISTORY; i++) {
        uint64_t stalled_at = history->stalled_at[i];
        count += stalled_at != 0 && stalled_at - ip + reach_bytes <= 2 * reach_bytes;
    }
    return count >= STALL_HISTORY / 2;
}
