/* Threads on several nodes keep taking a cache line from each other. */
#include <string.h>

#include "analysis/findings/rule.h"
#include "base/format.h"

/* A line that is initialised here and then used there changes hands once or twice. */
#define LEAST_HANDOVERS 8

static const char *blind_spot(const Model *model)
{
    return model_samples_stores(model) ? NULL : "the sampler saw no stores";
}

/* Threads that wait at an OpenMP barrier are idle, and padding would not help them. */
static bool is_barrier(const ModelCacheLine *line)
{
    for (size_t i = 0; i < line->users.count; i++) {
        const ModelModule *module = line->users.at[i].location->module;
        if (!module || !module->is_system || !module->path || !strstr(module->path, "omp"))
            return false;
    }
    return true;
}

static bool is_contended(const ModelCacheLine *line)
{
    return line->handovers >= LEAST_HANDOVERS && line->writer_threads > 1 && !is_barrier(line);
}

static void add_fix(Finding *finding, const ModelCacheLine *line)
{
    finding_add_action(finding, line->is_false_sharing ? ACTION_PAD : ACTION_PRIVATIZE, NULL);
    if (line->is_false_sharing) {
        finding_evidence(finding, "Each thread writes its own bytes: this is false sharing.");
        finding_fix(finding, "Give each thread's data a cache line of its own, or keep it in a "
                             "local variable and store it once at the end:");
        finding_fix_code(finding, "struct { _Alignas(128) long value; } slots[THREADS];");
    } else {
        finding_evidence(finding, "Several threads write the same bytes.");
        finding_fix(finding, "Let each thread or node update a copy of its own, and combine the "
                             "copies afterwards. For a sum under OpenMP:");
        finding_fix_code(finding, "reduction(+ : sum)");
    }
}

static void examine_site(Inquiry *inquiry, SiteUse *use)
{
    const Model *model = inquiry->model;
    const ModelCacheLine *worst = NULL;
    Weight weight = {0};
    size_t count = 0;
    for (size_t i = 0; i < model->cache_lines.count; i++) {
        const ModelCacheLine *line = &model->cache_lines.at[i];
        if (line->site == use->site && is_contended(line)) {
            worst = worst ? worst : line;
            weight_add(&weight, &line->weight);
            count++;
        }
    }
    if (!worst || weight.cost < model->total.value[COUNTER_COST] * LEAST_COST_SHARE)
        return;

    Finding *finding = finding_add(inquiry, use, weight.cost, "Several nodes write one cache line");
    finding->stake = STAKE_CONTENTION;
    finding_evidence(finding,
                     "%u threads on %u nodes write the line at offset %" G_GINT64_FORMAT " of %s. "
                     "In %s samples it changed nodes %s times.",
                     worst->writer_threads, worst->writer_nodes, worst->offset, use->site->name,
                     format_count(worst->weight.samples).text, format_count(worst->handovers).text);
    if (count > 1)
        finding_evidence(finding, "%zu more of its lines are contended too.", count - 1);
    for (size_t i = 0; i < worst->users.count; i++) {
        if (worst->users.at[i].stores > 0)
            finding_add_line(finding, "written", worst->users.at[i].location->line);
    }
    add_fix(finding, worst);
    use->explained = weight.cost >= use->weight.cost / 2;
}

static void examine_run(Inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->site_count; i++)
        examine_site(inquiry, &inquiry->sites[i]);
}

const Rule rule_contended_cache_line = {"contended-cache-line", blind_spot, NULL, examine_run};
