#include "analysis/tally/adder.h"

#include <stdatomic.h>

#include "analysis/replay/state.h"
#include "base/work_queue.h"

enum { LANES = TABLE_MAX_LANES, LOAD_SUMMANDS = 2048, LOADS_BEFORE_THREAD = 16 };
G_STATIC_ASSERT(CELLS_THREAD_MATRIX + 1 == SUMMED_TABLES);

typedef struct {
    size_t count;
    Summand at[LOAD_SUMMANDS];
} Load;

struct Adder {
    Table *tables;
    size_t usage;
    _Atomic size_t known_usage;
    WorkQueue *queue;
    size_t loads;
    Load *filling; /* or NULL */
    Load own;      /* used until there is a queue */
};

Adder *adder_new(Table tables[SUMMED_TABLES])
{
    Adder *adder = g_new0(Adder, 1);
    adder->tables = tables;
    for (CellKind which = 0; which < SUMMED_TABLES; which++)
        tables[which] = cells_make(which, &adder->usage);
    return adder;
}

/* The lines that most samples change. */
static void prefetch_counters(const Counters *counters)
{
    prefetch(&counters->value[COUNTER_SAMPLES]);
    prefetch(&counters->value[COUNTER_REMOTE]);
    prefetch(&counters->value[COUNTER_LEVEL_UNKNOWN]);
}

static void sum_lanes(Table *tables, const Summand *summands, size_t count)
{
    Key keys[SUMMED_TABLES][LANES];
    for (size_t i = 0; i < count; i++) {
        const Access *access = &summands[i].access;
        keys[CELLS_USERS][i] = (Key){access->owner, access->location};
        keys[CELLS_THREADS][i] = (Key){access->owner, access->thread};
        keys[CELLS_MATRIX][i] = (Key){access->owner, access->cpu_node, access->page_node};
        keys[CELLS_THREAD_MATRIX][i] = (Key){access->thread, access->cpu_node, access->page_node};
        prefetch_counters(summands[i].counters[0]);
        prefetch_counters(summands[i].counters[1]);
    }
    for (CellKind which = 0; which < SUMMED_TABLES; which++) {
        void *cells[LANES];
        table_get_many(&tables[which], keys[which], count, cells);
        for (size_t i = 0; i < count; i++)
            weight_add(cells[i], &summands[i].access.weight);
    }
    for (const Summand *summand = summands; summand < summands + count; summand++) {
        for (size_t i = 0; i < G_N_ELEMENTS(summand->counters); i++)
            counters_add_access(summand->counters[i], &summand->access);
    }
}

static void sum_load(void *buffer, void *context)
{
    Adder *adder = context;
    Load *load = buffer;
    for (size_t done = 0; done < load->count; done += LANES)
        sum_lanes(adder->tables, load->at + done, MIN(load->count - done, LANES));
    load->count = 0;
    adder->known_usage = adder->usage;
}

static void send_off(Adder *adder)
{
    Load *load = g_steal_pointer(&adder->filling);
    if (load && adder->queue)
        work_queue_submit(adder->queue, load);
    else if (load)
        sum_load(load, adder);
}

Summand *adder_add(Adder *adder, size_t count)
{
    if (adder->filling && adder->filling->count + count > LOAD_SUMMANDS) {
        send_off(adder);
        if (++adder->loads == LOADS_BEFORE_THREAD)
            adder->queue = work_queue_new(sizeof(Load), sum_load, NULL, adder);
    }
    if (!adder->filling)
        adder->filling = adder->queue ? work_queue_take(adder->queue) : &adder->own;
    adder->filling->count += count;
    return adder->filling->at + adder->filling->count - count;
}

void adder_settle(Adder *adder)
{
    send_off(adder);
    if (adder->queue)
        work_queue_wait(adder->queue);
}

size_t adder_usage(const Adder *adder)
{
    return adder->known_usage;
}

void adder_free(Adder *adder)
{
    if (!adder)
        return;
    adder_settle(adder);
    work_queue_free(adder->queue);
    for (CellKind which = 0; which < SUMMED_TABLES; which++)
        table_clear(&adder->tables[which]);
    g_free(adder);
}
