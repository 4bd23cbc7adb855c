/* Random histories of allocation, freeing, unmapping, fork and exec, against a naive model that
 * keeps an owner for every page of every process. */
#include <stdlib.h>

#include "analysis/analysis.h"
#include "tests/support/scenario.h"
#include "tests/support/unit.h"

enum { PAGES = 400, PROCESSES = 3, SITES = 12, PAGE = 4096, STEPS = 2500 };

typedef struct {
    unsigned site; /* its line; 0 for none */
    unsigned first;
} Page;

typedef struct {
    GString *script;
    GRand *random;
    Page pages[PROCESSES][PAGES];
    unsigned pids[PROCESSES];
    unsigned last_pid;
    double samples[SITES + 1];
    double allocations[SITES + 1];
} Truth;

static unsigned below(Truth *truth, unsigned limit)
{
    return g_rand_int(truth->random) % limit;
}

static void forget_block(Page *pages, unsigned at)
{
    Page block = pages[at];
    for (unsigned i = 0; block.site != 0 && i < PAGES; i++) {
        if (pages[i].first == block.first)
            pages[i] = (Page){0};
    }
}

static void act(Truth *truth, unsigned process)
{
    Page *pages = truth->pages[process];
    unsigned pid = truth->pids[process];
    unsigned at = 1 + below(truth, PAGES - 8);
    unsigned count = 1 + below(truth, 6);
    unsigned choice = below(truth, 1000);
    if (choice < 300) {
        unsigned site = 1 + below(truth, SITES);
        for (unsigned i = at; i < at + count; i++)
            forget_block(pages, i);
        for (unsigned i = at; i < at + count; i++)
            pages[i] = (Page){site, at};
        truth->allocations[site]++;
        g_string_append_printf(truth->script, "alloc pid=%u addr=%u bytes=%u stack=f@a.c:%u\n", pid,
                               at * PAGE, count * PAGE, site);
    } else if (choice < 450) {
        if (pages[at].first == at)
            forget_block(pages, at);
        g_string_append_printf(truth->script, "free pid=%u addr=%u\n", pid, at * PAGE);
    } else if (choice < 500 && pages[at].site != 0) {
        unsigned first = pages[at].first;
        unsigned end = at;
        while (pages[end].first == first)
            end++;
        forget_block(pages, at);
        g_string_append_printf(truth->script, "unmap pid=%u addr=%u bytes=%u\n", pid, first * PAGE,
                               (end - first) * PAGE);
    } else if (choice < 990) {
        truth->samples[pages[at].site] += count;
        g_string_append_printf(truth->script, "sample pid=%u addr=%u count=%u\n", pid,
                               at * PAGE + below(truth, PAGE), count);
    } else if (choice < 998) {
        unsigned child = (process + 1) % PROCESSES;
        g_string_append_printf(truth->script, "exit pid=%u\nstart pid=%u parent_pid=%u\n",
                               truth->pids[child], truth->last_pid + 1, pid);
        truth->pids[child] = ++truth->last_pid;
        memcpy(truth->pages[child], pages, sizeof truth->pages[child]);
    } else {
        g_string_append_printf(truth->script, "exec pid=%u\n", pid);
        memset(pages, 0, sizeof truth->pages[process]);
    }
}

static void check_history(guint32 seed)
{
    g_autoptr(GString) script =
        g_string_new("start pid=1 existed\nstart pid=2 existed\nstart pid=3 existed\n");
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Truth truth = {script, random, .pids = {1, 2, 3}, .last_pid = 3};
    for (int step = 0; step < STEPS; step++)
        act(&truth, below(&truth, PROCESSES));

    g_autoptr(Analysis) analysis = analysis_new(NULL);
    RecordSink sink = analysis_sink(analysis);
    assert_true(scenario_play(script->str, &sink, NULL));
    g_autoptr(Model) model = analysis_model(analysis);
    assert_int_equal(model->sites.count, SITES + 1);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        assert_int_equal(site->counters.value[COUNTER_SAMPLES], truth.samples[site->frame.line]);
        assert_int_equal(site->allocations, truth.allocations[site->frame.line]);
    }
}

TEST(each_sample_goes_to_the_block_that_held_its_address_then)
{
    for (guint32 seed = 1; seed <= 4; seed++)
        check_history(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sample_goes_to_the_block_that_held_its_address_then),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
