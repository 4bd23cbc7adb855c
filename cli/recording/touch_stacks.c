#include "cli/recording/touch_stacks.h"

#include "base/table.h"
#include "symbolize/unwinder.h"

/* What one instruction of one thread has touched, going back in time from a saved stack. */
typedef struct {
    const Np__Event *stack; /* NULL where there is none, or the pages stopped being adjacent */
    const Touch *earliest;  /* NULL before the touch that has the stack's page is found */
} Sweep;

bool is_stack_of_allocation(const Np__Event *event)
{
    return event->what_case == NP__EVENT__WHAT_SAVED_STACK &&
           event->saved_stack->call != NP__SAVED_STACK__CALL__FAULT;
}

static Sweep *sweep_of(Table *sweeps, uint32_t tid, uint64_t ip)
{
    return table_get(sweeps, (Key){tid, (uint32_t)ip, (uint32_t)(ip >> 32)});
}

static bool sweep_takes(const Sweep *sweep, const Touch *touch)
{
    if (sweep->earliest)
        return touch->address + touch->bytes == sweep->earliest->address;
    return sweep->stack->saved_stack->address - touch->address < touch->bytes;
}

const Np__Event **touch_stacks_match(const Batch *batch)
{
    const Np__Event **matches = g_new0(const Np__Event *, batch->count[RECORD_TOUCH]);
    size_t usage = 0;
    Table sweeps = table_make(sizeof(Sweep), &usage);
    size_t events = batch->count[RECORD_EVENT];
    for (size_t i = batch->count[RECORD_TOUCH]; i-- > 0;) {
        const Touch *touch = &batch->touches[i];
        for (; events > 0 && batch->events[events - 1]->time_ns >= touch->time_ns; events--) {
            const Np__Event *event = batch->events[events - 1];
            if (event->what_case == NP__EVENT__WHAT_SAVED_STACK && !is_stack_of_allocation(event))
                *sweep_of(&sweeps, event->tid, saved_stack_ip(event->saved_stack)) = (Sweep){event};
        }
        Sweep *sweep = sweep_of(&sweeps, touch->tid, touch->ip);
        if (sweep->stack && sweep_takes(sweep, touch))
            sweep->earliest = touch;
        else
            sweep->stack = NULL;
        matches[i] = sweep->stack;
    }
    table_clear(&sweeps);
    return matches;
}
