#include "cli/recording/budget/event_sums.h"

#include "base/table.h"

typedef struct {
    WindowRecord *last;
    WindowRecord *largest;
} Series;

/* Events with the same key are of one series. False for an event that stands by itself. */
static bool find_series(const Np__Event *event, Key *key)
{
    *key = (Key){event->what_case};
    switch (event->what_case) {
    case NP__EVENT__WHAT_CPU_TIME:
    case NP__EVENT__WHAT_NODE_USAGE:
        key->b = event->pid;
        return true;
    case NP__EVENT__WHAT_SMALL_BLOCKS:
        key->b = event->small_blocks->stack;
        return true;
    case NP__EVENT__WHAT_MIGRATION:
        key->b = event->pid;
        key->c = event->migration->by_balancer;
        return true;
    case NP__EVENT__WHAT_LOSS:
        key->b = event->loss->what;
        return true;
    default:
        return false;
    }
}

static void add_earlier(Np__Event *sum, const Np__Event *earlier)
{
    if (sum->what_case == NP__EVENT__WHAT_CPU_TIME) {
        sum->cpu_time->interval_ns =
            earlier->cpu_time->interval_ns + sum->time_ns - MIN(sum->time_ns, earlier->time_ns);
        sum->cpu_time->user_ns += earlier->cpu_time->user_ns;
        sum->cpu_time->kernel_ns += earlier->cpu_time->kernel_ns;
        sum->cpu_time->page_faults += earlier->cpu_time->page_faults;
    } else if (sum->what_case == NP__EVENT__WHAT_SMALL_BLOCKS) {
        sum->small_blocks->allocations += earlier->small_blocks->allocations;
        sum->small_blocks->bytes += earlier->small_blocks->bytes;
    } else if (sum->what_case == NP__EVENT__WHAT_MIGRATION) {
        sum->migration->pages += earlier->migration->pages;
    } else if (sum->what_case == NP__EVENT__WHAT_LOSS) {
        sum->loss->count += earlier->loss->count;
    }
}

static uint64_t resident_bytes(const WindowRecord *reading)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < reading->event->node_usage->n_bytes; i++)
        bytes += reading->event->node_usage->bytes[i];
    return bytes;
}

void event_sums_join(Window window)
{
    size_t usage = 0;
    Table all = table_make(sizeof(Series), &usage);
    for (size_t i = 0; i < window.count; i++) {
        WindowRecord *record = &window.at[i];
        Key key;
        if (record->kind != RECORD_EVENT || !find_series(record->event, &key))
            continue;
        Series *series = table_get(&all, key);
        if (series->last) {
            add_earlier(record->event, series->last->event);
            series->last->is_dropped = true;
        }
        series->last = record;
        if (key.a == NP__EVENT__WHAT_NODE_USAGE &&
            (!series->largest || resident_bytes(record) >= resident_bytes(series->largest)))
            series->largest = record;
    }
    for (size_t i = 0; i < all.count; i++) {
        const Series *series = table_value(&all, i);
        if (series->largest)
            series->largest->is_dropped = false;
    }
    table_clear(&all);
}
