#include "cli/commands/page_source.h"

#include <malloc.h>

#include "cli/commands/command.h"
#include "cli/commands/load.h"
#include "cli/loading/job_files.h"
#include "cli/placing/plan_maker.h"

/* In `--baseline old-*.nprof`, the shell leaves all ranks but the first among the other files. */
static bool find_baseline(const WebOptions *web, GPtrArray *files, GPtrArray *baseline,
                          GError **error)
{
    for (char **word = web->baselines; word && *word; word++) {
        if (!job_files_add(baseline, *word, error))
            return false;
    }
    if (baseline->len == 1 && files->len > 1)
        job_files_gather(baseline, files);
    return true;
}

static bool load_models(PageSource *source, LoadOptions *load, const WebOptions *web,
                        char *const *paths, size_t count, GError **error)
{
    g_autoptr(GPtrArray) files = job_files_new();
    g_autoptr(GPtrArray) baseline = job_files_new();
    for (size_t i = 0; i < count; i++) {
        if (!job_files_add(files, paths[i], error))
            return false;
    }
    if (!find_baseline(web, files, baseline, error))
        return false;
    source->model = load_model(load, WEB_DETAILS, (char *const *)files->pdata, files->len, error);
    if (!source->model || baseline->len == 0)
        return source->model != NULL;
    source->baseline = load_model(load, 0, (char *const *)baseline->pdata, baseline->len, error);
    return source->baseline && job_check_ranks(source->model, error) &&
           job_check_ranks(source->baseline, error);
}

bool page_source_load(PageSource *source, LoadOptions *load, const WebOptions *web,
                      char *const *paths, size_t count, GError **error)
{
    /* The profiles are read twice. With a fixed threshold, glibc gives the tables of one pass back
     * to the system before the next. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    if (!load_models(source, load, web, paths, count, error))
        return false;
    Model *model = source->model;
    /* The fixes and the plan would quote the statements. */
    for (size_t i = 0; web->omits_sources && i < model->sites.count; i++)
        model->sites.at[i].statement = NULL;
    source->advice = advice_new(model);
    g_autoptr(PlacementPlan) plan = plan_from_advice(model, source->advice);
    source->plan = plan->entries->len > 0 ? plan_format(plan, "-") : NULL;
    source->content = (WebContent){.model = model,
                                   .advice = source->advice,
                                   .plan = source->plan,
                                   .baseline = source->baseline,
                                   .options = web};
    return load_options_resolve(load, &source->content.analysis, error);
}

bool page_source_save(const PageSource *source, const char *path, GError **error)
{
    size_t left_out = 0;
    if (!web_write_html(&source->content, path, &left_out, error))
        return false;
    if (left_out > 0)
        command_say("to stay small, the page leaves out the detail of %zu lesser sites, functions "
                    "and files.\n  numaprof view has all of it.",
                    left_out);
    command_say("wrote %s", path);
    return true;
}

void page_source_clear(PageSource *source)
{
    g_clear_pointer(&source->plan, g_free);
    g_clear_pointer(&source->advice, advice_free);
    g_clear_pointer(&source->baseline, model_free);
    g_clear_pointer(&source->model, model_free);
}
