/* What every page needs: the names, the conclusions and the whole run's tables. */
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

static void put_call_path(json_object *row, const ModelSite *site, const CodeIndex *code)
{
    json_object *list = put_list(row, "through");
    for (size_t i = 0; i < site->through.count; i++)
        code_index_put_frame(code, append_object(list), &site->through.at[i], NULL);
    g_autoptr(GArray) callers = site_callers(site);
    list = put_list(row, "callers");
    for (guint i = 0; i < callers->len; i++)
        code_index_put_frame(code, append_object(list), &g_array_index(callers, ModelFrame, i),
                             NULL);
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
    put_safe_line(row, "variable", site->variable);
    put_safe_line(row, "statement", site->statement);
    put_safe_line(row, "allocator", site->container ? site->container : site->allocator);
    put_call_path(row, site, code);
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

static void put_tables(json_object *profile, const Model *model, const Slices *slices)
{
    g_autoptr(Tables) tables = tables_of_model(model);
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
    put_flag(profile, "has_diff", parts->content->baseline != NULL);
    put_safe_line(profile, "prediction", model->prediction);
    put_safe_line(profile, "filter", model->filter);
    put_number(profile, "duration_ns", (double)model->duration_ns);
    put_number(profile, "from_ns", (double)parts->content->analysis.from_ns);
    put_number(profile, "until_ns", known_unless_zero((double)parts->content->analysis.until_ns));
    put_conclusions(profile, parts);
    put_run_and_machine(profile, model);
    put_counter_info(profile, model);
    put_code(profile, model, parts->code);
    put_ranks(profile, model);
    put_tables(profile, model, parts->slices);

    json_object *list = put_list(profile, "sites");
    for (size_t i = 0; i < model->sites.count; i++)
        put_site(append_object(list), &model->sites.at[i], parts->code);
    list = put_list(profile, "threads");
    for (size_t i = 0; i < model->threads.count; i++)
        put_thread_facts(append_object(list), &model->threads.at[i]);
    return profile;
}
