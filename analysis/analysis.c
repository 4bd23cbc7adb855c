#include "analysis/analysis.h"

#include "analysis/replay/replay.h"
#include "analysis/tally/tally_thread.h"
#include "base/error.h"

#define DEFAULT_THREAD_LIMIT 16384

struct Analysis {
    AnalysisOptions options;
    Replay *replay;
    TallyThread *tally;
};

static void pass_accesses(void *context, const Access *accesses, size_t count)
{
    tally_thread_add_accesses(((Analysis *)context)->tally, accesses, count);
}

static void pass_event(void *context, const ReplayEvent *event)
{
    tally_thread_add_event(((Analysis *)context)->tally, event);
}

Analysis *analysis_new(const AnalysisOptions *options)
{
    Analysis *analysis = g_new0(Analysis, 1);
    if (options)
        analysis->options = *options;
    if (analysis->options.memory_limit == 0)
        analysis->options.memory_limit = DEFAULT_MEMORY_LIMIT;
    if (analysis->options.thread_limit == 0)
        analysis->options.thread_limit = DEFAULT_THREAD_LIMIT;
    analysis->replay =
        replay_new(&analysis->options, (ReplaySink){pass_accesses, pass_event, analysis});
    analysis->tally = tally_thread_new(&analysis->options);
    return analysis;
}

static bool within_limit(const Analysis *analysis, GError **error)
{
    size_t usage = replay_usage(analysis->replay) + tally_thread_usage(analysis->tally);
    if (usage <= analysis->options.memory_limit)
        return true;
    return error_set(error, ERROR_LIMIT,
                     "the profile has more blocks, pages, threads or sites than fit in %zu MiB.\n"
                     "  Report it on a machine with more memory, or record a shorter run",
                     analysis->options.memory_limit >> 20);
}

static bool take_catalog(void *context, const Np__Catalog *part, GError **error)
{
    Analysis *analysis = context;
    replay_add_catalog(analysis->replay, part);
    return within_limit(analysis, error);
}

static bool take_batch(void *context, const Batch *batch, GError **error)
{
    Analysis *analysis = context;
    replay_add_batch(analysis->replay, batch, analysis->options.memory_limit);
    return within_limit(analysis, error);
}

RecordSink analysis_sink(Analysis *analysis)
{
    return (RecordSink){take_catalog, take_batch, analysis};
}

static bool preview_catalog(void *context, const Np__Catalog *part, GError **error)
{
    Analysis *analysis = context;
    replay_preview_catalog(analysis->replay, part);
    return within_limit(analysis, error);
}

static bool preview_batch(void *context, const Batch *batch, GError **error)
{
    Analysis *analysis = context;
    replay_preview(analysis->replay, batch);
    return within_limit(analysis, error);
}

RecordSink analysis_preview_sink(Analysis *analysis)
{
    return (RecordSink){preview_catalog, preview_batch, analysis};
}

bool analysis_merge(Analysis *analysis, Merger *merger, const char *path, const char *damage,
                    GError **error)
{
    return merger_add(merger, replay_history(analysis->replay), tally_thread_wait(analysis->tally),
                      true, path, damage, error);
}

Model *analysis_model(Analysis *analysis)
{
    Merger *merger = merger_new(&analysis->options);
    merger_add(merger, replay_history(analysis->replay), tally_thread_wait(analysis->tally), false,
               NULL, NULL, NULL);
    return merger_finish(merger);
}

void analysis_wait(Analysis *analysis)
{
    tally_thread_wait(analysis->tally);
}

void analysis_reset_counters(Analysis *analysis)
{
    tally_thread_free(analysis->tally);
    analysis->tally = tally_thread_new(&analysis->options);
}

void analysis_forget_memory(Analysis *analysis)
{
    replay_forget_memory(analysis->replay);
}

void analysis_free(Analysis *analysis)
{
    if (!analysis)
        return;
    tally_thread_free(analysis->tally);
    replay_free(analysis->replay);
    g_free(analysis);
}
