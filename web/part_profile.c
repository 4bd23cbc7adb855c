/* What every page needs: the names, the whole run's tables and the advice. */
#include <math.h>

#include "analysis/findings/advice.h"
#include "analysis/findings/verdict.h"
#include "analysis/model/figures.h"
#include "base/json.h"
#include "config.h"
#include "web/parts.h"

static void put_counter_info(json_object *profile, const Model *model)
{
    static const char *const units[] = {
        [UNIT_SAMPLES] = "samples", [UNIT_COST] = "cost",     [UNIT_BYTES] = "bytes",
        [UNIT_EVENTS] = "events",   [UNIT_CYCLES] = "cycles", [UNIT_INTERNAL] = "internal",
    };
    json_object *list = put_list(profile, "counters");
    for (const CounterInfo *info = counter_info; info < counter_info + COUNTER_COUNT; info++) {
        if (info->hardware_only && !model->is_hardware)
            continue;
        json_object *row = append_object(list);
        put_text(row, "name", info->name);
        put_text(row, "label", info->label);
        put_text(row, "meaning", info->meaning);
        put_text(row, "unit", units[info->unit]);
    }
}

static void put_code(json_object *profile, const Model *model, const CodeIndex *code)
{
    json_object *list = put_list(profile, "files");
    for (guint i = 0; i < code->files->len; i++)
        append_safe_lines(list, g_array_index(code->files, CodeFile, i).path);

    list = put_list(profile, "routines");
    for (guint i = 0; i < code->routines->len; i++) {
        const Routine *routine = &g_array_index(code->routines, Routine, i);
        const ModelLine *line = routine->line;
        json_object *row = append_object(list);
        put_safe_line(row, "name", routine->name);
        put_safe_line(row, "module", line->module ? line->module->path : NULL);
        code_index_put_file(code, row, line->frame.file);
        put_number(row, "line", line->frame.function_line);
    }

    list = put_list(profile, "lines");
    for (size_t i = 0; i < model->lines.count; i++) {
        json_object *row = append_object(list);
        code_index_put_point(code, row, model->lines.at[i].name, &model->lines.at[i].frame);
        put_number(row, "routine", code->routine_of_line[i]);
    }
}

static void put_site(json_object *row, const ModelSite *site, const CodeIndex *code)
{
    const struct {
        bool applies;
        const char *text;
    } traits[] = {
        {site->is_shared, "shared between processes"},
        {site->is_pool, "pool of many owners"},
        {site->is_per_thread, "thread-local"},
        {site->is_remembered, "older than the recording"},
        {site->has_small_blocks, "small blocks"},
    };
    code_index_put_point(code, row, site->label, &site->frame);
    put_text(row, "kind", site_kind_name(site->kind));
    put_safe_line(row, "allocator", site->allocator);
    put_number(row, "allocations", site->allocations);
    put_number(row, "bytes", site->bytes);
    put_number(row, "peak_bytes", site->peak_bytes);
    json_object *list = put_list(row, "traits");
    for (size_t i = 0; i < G_N_ELEMENTS(traits); i++) {
        if (traits[i].applies)
            append_safe_lines(list, traits[i].text);
    }
}

static void put_thread_facts(json_object *row, const ModelThread *thread)
{
    put_safe_line(row, "name", thread->name);
    put_number(row, "pid", thread->pid);
    put_number(row, "tid", thread->tid);
    put_number(row, "rank", thread->profile);
    put_number(row, "begin_ns", (double)thread->begin_ns);
    put_number(row, "end_ns", (double)thread->end_ns);
    put_number(row, "binding", thread->binding);
    put_number(row, "main_node", node_number(thread->main_node));
    put_number(row, "node_changes", (double)thread->node_changes);
}

static void put_finding(json_object *row, const Finding *finding, const CodeIndex *code)
{
    put_text(row, "rule", finding->rule);
    put_safe_lines(row, "title", finding->title->str);
    put_safe_lines(row, "evidence", finding->evidence->str);
    put_safe_lines(row, "fix", finding->fix->str);
    put_number(row, "site", finding->site ? (double)finding->site->index : NAN);
    put_number(row, "cost_share", finding->cost_share);
    put_text(row, "share_basis", finding_share_basis(finding));
    json_object *sites = put_list(row, "sites");
    for (guint i = 0; i < finding->sites->len; i++)
        append_number(sites, g_array_index(finding->sites, FindingSite, i).site->index);

    json_object *places = put_list(row, "places");
    for (guint i = 0; i < finding->lines->len; i++) {
        const FindingLine *line = &g_array_index(finding->lines, FindingLine, i);
        json_object *place = append_object(places);
        code_index_put_point(code, place, line->name, &line->frame);
        put_text(place, "role", line->role);
    }
}

static void put_advice(json_object *profile, const Model *model, const CodeIndex *code)
{
    g_autoptr(Advice) advice = advice_new(model);
    json_object *list = put_list(profile, "findings");
    for (guint i = 0; i < advice->findings->len; i++)
        put_finding(append_object(list), advice->findings->pdata[i], code);

    list = put_list(profile, "unchecked_rules");
    for (guint i = 0; i < advice->unchecked->len; i++) {
        const UncheckedRule *unchecked = &g_array_index(advice->unchecked, UncheckedRule, i);
        json_object *row = append_object(list);
        put_text(row, "rule", unchecked->rule);
        put_safe_lines(row, "reason", unchecked->reason);
    }
}

static void put_verdict(json_object *row, const Model *model)
{
    Verdict verdict = verdict_of(model);
    g_autofree char *time = verdict_describe_time(model);
    g_autofree char *sentence = verdict_describe_placement(&verdict);
    g_autofree char *gain = verdict_describe_gain(&verdict);
    put_text(row, "time", time);
    put_safe_line(row, "sentence", sentence);
    put_text(row, "gain", gain);
    put_text(row, "placement", placement_verdict_name(verdict.placement));
    put_number(row, "worst_site", verdict.worst_site ? (double)verdict.worst_site->index : NAN);
    put_number(row, "worst_site_share", verdict.worst_site_share);
}

static void put_tables(json_object *profile, const Model *model, const Slices *slices)
{
    g_autoptr(Tables) tables = tables_of_model(model);
    cells_add(tables->cells[RUN_USES], slices->whole_uses);
    json_object_object_add(profile, "tables", tables_to_json(tables));
    json_object_object_add(profile, "timeline", cells_to_json(slices->timeline));
    put_number(profile, "slice_ns", (double)slices->width_ns);
    put_number(profile, "slice_count", slices->count);
}

json_object *part_profile(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    const Model *model = parts->model;
    json_object *profile = json_object_new_object();

    put_text(profile, "version", NUMAPROF_VERSION);
    put_text(profile, "sampler", model->sampler);
    put_text(profile, "cost_unit", cost_unit_name(model->cost_unit));
    put_flag(profile, "is_hardware", model->is_hardware);
    put_flag(profile, "complete", model->complete);
    put_flag(profile, "has_diff", parts->baseline != NULL);
    put_safe_line(profile, "prediction", model->prediction);
    put_safe_line(profile, "filter", model->filter);
    put_number(profile, "duration_ns", (double)model->duration_ns);
    put_number(profile, "enough_samples", ENOUGH_SAMPLES);
    put_verdict(put_object(profile, "verdict"), model);
    put_run_and_machine(profile, model);
    put_counter_info(profile, model);
    put_code(profile, model, parts->code);
    put_ranks(profile, model);
    put_advice(profile, model, parts->code);
    put_tables(profile, model, parts->slices);

    json_object *list = put_list(profile, "sites");
    for (size_t i = 0; i < model->sites.count; i++)
        put_site(append_object(list), &model->sites.at[i], parts->code);
    list = put_list(profile, "threads");
    for (size_t i = 0; i < model->threads.count; i++)
        put_thread_facts(append_object(list), &model->threads.at[i]);
    return profile;
}
