#include "cli/views/breakdowns.h"

#include "analysis/model/figures.h"

typedef struct {
    Counter counter;
    const char *words; /* NULL ends a list */
} CounterWords;

static ShortText of_samples(const Counters *counters, Counter counter)
{
    return format_percent(counters->value[counter] / counters->value[COUNTER_SAMPLES]);
}

/* Adds the listed counters that are not 0, as shares of the samples. */
static void add_shares(GString *text, const char *separator, const Counters *counters,
                       const CounterWords *list)
{
    for (; list->words; list++) {
        if (counters->value[list->counter] == 0)
            continue;
        phrase_add(text, separator, "%s %s", of_samples(counters, list->counter).text, list->words);
        separator = ", ";
    }
}

void print_places(const Page *page, const char *label, const Counters *counters)
{
    static const CounterWords dram[] = {{COUNTER_LOCAL, "local"}, {COUNTER_REMOTE, "remote"}, {0}};
    static const CounterWords others[] = {
        {COUNTER_HBM_LOCAL, "local HBM"},
        {COUNTER_HBM_REMOTE, "remote HBM"},
        {COUNTER_EXPANDER, "expander"},
        {COUNTER_UNPLACED, "unplaced"},
        {0},
    };
    double samples = counters->value[COUNTER_SAMPLES];
    if (samples == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    add_shares(text, ", ", counters, dram);
    if (counters->value[COUNTER_REMOTE_SAME_SOCKET] > 0)
        phrase_add(text, " ", "(%s on the socket)",
                   of_samples(counters, COUNTER_REMOTE_SAME_SOCKET).text);
    add_shares(text, ", ", counters, others);
    page_paragraph(page, label, "%s: %s; %s stores", format_count(samples).text, text->str,
                   of_samples(counters, COUNTER_STORES).text);
}

void print_unpinned(const Page *page, const char *label, const Counters *counters)
{
    static const CounterWords unpinned[] = {
        {COUNTER_UNPINNED_BOTH, "thread and page"},
        {COUNTER_UNPINNED_THREAD, "thread only"},
        {COUNTER_UNPINNED_PAGE, "page only"},
        {0},
    };
    static const CounterWords bound[] = {{COUNTER_SOCKET_BOUND, "by socket-bound threads"}, {0}};
    g_autoptr(GString) text = g_string_new(NULL);
    add_shares(text, ", ", counters, unpinned);
    add_shares(text, "; ", counters, bound);
    if (text->len > 0)
        page_paragraph(page, label, "%s", text->str);
}

void print_hardware(const Page *page, const HardwareLabels *labels, const Model *model,
                    const Counters *counters)
{
    static const CounterWords levels[] = {
        {COUNTER_LEVEL_L1, "L1"},           {COUNTER_LEVEL_FILL_BUFFER, "fill buffer"},
        {COUNTER_LEVEL_L2, "L2"},           {COUNTER_LEVEL_L3, "L3"},
        {COUNTER_LEVEL_MEMORY, "memory"},   {COUNTER_LEVEL_OTHER_CACHE, "another cache"},
        {COUNTER_LEVEL_UNKNOWN, "unknown"}, {0},
    };
    static const CounterWords events[] = {
        {COUNTER_HITM, "HITM"},
        {COUNTER_TLB_MISSES, "TLB misses"},
        {0},
    };
    if (!model->is_hardware)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    add_shares(text, ", ", counters, levels);
    add_shares(text, "; ", counters, events);
    if (text->len > 0)
        page_paragraph(page, labels->levels, "%s", text->str);
    Latencies latencies = latencies_of(counters);
    if (counters->value[COUNTER_LATENCY_SAMPLES] > 0)
        page_paragraph(page, labels->latency, "mean %.0f, p50 %.0f, p99 %.0f cycles",
                       latencies.mean, latencies.p50, latencies.p99);
    double stores = counters->value[COUNTER_STORE_WEIGHT];
    if (stores > 0)
        page_paragraph(page, labels->stores,
                       "%s of all stores, %s remote; on their own scale, not in the cost",
                       format_percent(store_share(model, counters)).text,
                       format_percent(counters->value[COUNTER_REMOTE_STORE_WEIGHT] / stores).text);
}
