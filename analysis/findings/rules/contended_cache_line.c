/* Threads on several nodes keep taking a cache line from each other. */
#include <string.h>

#include "analysis/findings/finding.h"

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

/* Padding by a member, unlike alignment, is also valid in a block from malloc. */
static void advise_padding(Finding *finding, const ModelSite *site)
{
    static const char *const padding[] = {
        [LANGUAGE_C] = "char padding[128];",
        [LANGUAGE_CXX] = "char padding[128];",
        [LANGUAGE_FORTRAN] = "character(128) :: padding = \"\"",
        [LANGUAGE_RUST] = "#[repr(align(128))]",
        [LANGUAGE_PYTHON] = NULL,
    };
    finding_add_action(finding, ACTION_PAD, NULL);
    finding_evidence(finding, "Each thread writes its own bytes: this is false sharing.");
    finding_fix(finding, "Give each thread's data a cache line of its own, or keep it in a local "
                         "variable and store it once at the end.");
    if (!padding[site->language] || !site->frame.file)
        return;
    finding_fix(finding,
                "If the elements of %s are records whose layout no file or message depends "
                "on, add this %s their type:",
                site->label, site->language == LANGUAGE_RUST ? "above" : "at the end of");
    finding_fix_code(finding, "%s", padding[site->language]);
}

/* No code is given: what the threads may do apart depends on what the updates mean. */
static void advise_private_copies(Finding *finding)
{
    finding_add_action(finding, ACTION_PRIVATIZE, NULL);
    finding_evidence(finding, "Several threads write the same bytes.");
    finding_fix(finding,
                "No placement helps. If it is a counter or a sum, let each thread update a "
                "copy of its own and combine the copies afterwards; a floating-point sum "
                "may then round differently. If it is a lock, take it less often.");
}

static void add_evidence(Finding *finding, const ModelCacheLine *worst, size_t count)
{
    finding_evidence(finding,
                     "%u threads on %u nodes write the line at offset %" G_GINT64_FORMAT " of %s. "
                     "In %s samples it changed nodes %s times.",
                     worst->writer_threads, worst->writer_nodes, worst->offset, worst->site->label,
                     format_count(worst->weight.samples).text, format_count(worst->handovers).text);
    g_autofree char *fields = cache_line_written_fields(worst);
    if (fields)
        finding_evidence(finding, "The fields that they write: %s.", fields);
    if (count > 1)
        finding_evidence(finding, "Other lines that are contended in the same way: %zu.",
                         count - 1);
    for (size_t i = 0; i < worst->users.count; i++) {
        if (worst->users.at[i].stores > 0)
            finding_add_line(finding, "written", worst->users.at[i].location->line);
    }
}

static bool is_of_kind(const ModelCacheLine *line, bool is_false_sharing)
{
    return line->is_false_sharing == is_false_sharing && line->site->kind != SITE_UNKNOWN &&
           is_contended(line);
}

static void examine_kind(Inquiry *inquiry, bool is_false_sharing)
{
    const Model *model = inquiry->model;
    g_autofree double *site_costs = g_new0(double, model->sites.count);
    const ModelCacheLine *worst = NULL;
    Weight weight = {0};
    size_t count = 0;
    for (size_t i = 0; i < model->cache_lines.count; i++) {
        const ModelCacheLine *line = &model->cache_lines.at[i];
        if (!is_of_kind(line, is_false_sharing))
            continue;
        worst = worst ? worst : line;
        weight_add(&weight, &line->weight);
        site_costs[line->site->index] += line->weight.cost;
        count++;
    }
    if (!worst || weight.samples < ENOUGH_SAMPLES ||
        weight.cost < inquiry->total_cost * LEAST_COST_SHARE)
        return;

    Finding *finding = finding_add(inquiry, weight.cost, "Several nodes write one cache line");
    finding->stake = STAKE_CONTENTION;
    for (size_t i = 0; i < model->sites.count; i++) {
        if (site_costs[i] > 0)
            finding_add_site(finding, &model->sites.at[i], site_costs[i], NULL);
    }
    for (size_t i = 0; i < inquiry->site_count; i++) {
        SiteUse *use = &inquiry->sites[i];
        if (site_costs[use->site->index] >= use->memory_cost / 2)
            use->has_cause = use->explained = true;
    }
    add_evidence(finding, worst, count);
    if (is_false_sharing)
        advise_padding(finding, worst->site);
    else
        advise_private_copies(finding);
}

static void examine_run(Inquiry *inquiry)
{
    examine_kind(inquiry, true);
    examine_kind(inquiry, false);
}

const Rule rule_contended_cache_line = {
    .name = "contended-cache-line",
    .blind_spot = blind_spot,
    .examine_run = examine_run,
};
