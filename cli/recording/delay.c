#include "cli/recording/delay.h"

static bool is_about_samples(const Np__Event *event)
{
    if (event->what_case != NP__EVENT__WHAT_LOSS)
        return event->what_case == NP__EVENT__WHAT_CPU_TIME;
    Np__Loss__What what = event->loss->what;
    return what == NP__LOSS__WHAT__SAMPLES || what == NP__LOSS__WHAT__THROTTLES ||
           what == NP__LOSS__WHAT__THINNED;
}

Batch delay_apply(const Batch *batch, uint64_t from_ns, GPtrArray *events)
{
    Batch rest = *batch;
    while (rest.count[RECORD_SAMPLE] > 0 && rest.samples->time_ns < from_ns) {
        rest.samples++;
        rest.count[RECORD_SAMPLE]--;
    }
    g_ptr_array_set_size(events, 0);
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        if (batch->events[i]->time_ns >= from_ns || !is_about_samples(batch->events[i]))
            g_ptr_array_add(events, batch->events[i]);
    }
    rest.events = (Np__Event **)events->pdata;
    rest.count[RECORD_EVENT] = events->len;
    return rest;
}
