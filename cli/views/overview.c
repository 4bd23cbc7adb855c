#include "cli/views/overview.h"

#include "analysis/findings/verdict.h"
#include "analysis/model/coverage.h"

static const char *mode_name(const Np__Run *run)
{
    static const char *const names[] = {"record", "attach", "import"};
    return (unsigned)run->mode < G_N_ELEMENTS(names) ? names[run->mode] : "unknown";
}

static char *command_line(const Np__Run *run)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < run->n_command; i++)
        phrase_add(text, " ", "%s", run->command[i]);
    return g_string_free(text, FALSE);
}

static void put_quality(json_object *summary, const Model *model)
{
    put_coverage(summary, model);
    json_object *notes = put_list(summary, "notes");
    for (size_t i = 0; i < model->notes.count; i++) {
        json_object *note = append_object(notes);
        put_text(note, "code", model->notes.at[i].code);
        put_text(note, "text", model->notes.at[i].text);
    }
}

static double named_samples(const Model *model)
{
    double named = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        if (site->kind != SITE_UNKNOWN && site->kind != SITE_BEFORE_ATTACH)
            named += site->counters.value[COUNTER_SAMPLES];
    }
    return named;
}

static void put_conclusions(json_object *summary, const Verdict *verdict)
{
    const Model *model = verdict->model;
    json_object *time = put_object(summary, "time");
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++)
        put_number(time, time_use_name(use), model->time.share[use]);
    put_text(summary, "bound", bound_name(model->time.bound));
    put_seconds(summary, "cpu_s", known_unless_zero(model->time.cpu_ns));
    put_text(summary, "placement", placement_verdict_name(verdict->placement));
    Weight total = counters_weight(&model->total);
    put_remote_memory_share(summary, &total);
    g_autoptr(Links) links = links_new(model);
    TrafficFigures traffic = traffic_of_matrix(links, &model->matrix);
    put_node(summary, "busiest_node", traffic.busiest_node);
    put_number(summary, "busiest_node_share", traffic.busiest_share);
    put_number(summary, "gain_high", verdict->gain.share);
    put_number(summary, "gain_high_s", verdict->gain.seconds);
    put_text(summary, "gain_basis", link_source_name(links_source(links)));
}

json_object *overview_to_json(const Model *model)
{
    json_object *summary = json_object_new_object();
    Verdict verdict = verdict_of(model);
    g_autofree char *command = command_line(model->run);
    g_autofree char *sentence = verdict_describe_placement(&verdict);
    put_text(summary, "sampler", model->sampler);
    put_text(summary, "cost_unit", cost_unit_name(model->cost_unit));
    put_number(summary, "samples", model->taken);
    put_number(summary, "addressed", model->total.value[COUNTER_SAMPLES]);
    put_number(summary, "named", named_samples(model));
    put_number(summary, "lost", model->lost_samples);
    put_number(summary, "lost_events", model->lost_kernel_events + model->lost_agent_events);
    put_number(summary, "lost_processes", model->lost_processes);
    put_number(summary, "throttles", model->throttles);
    put_number(summary, "thinned", model->thinned_samples);
    put_flag(summary, "complete", model->complete);
    put_seconds(summary, "duration_s", (double)model->duration_ns);
    put_number(summary, "cost", model->total.value[COUNTER_COST]);
    put_number(summary, "remote_cost", model->total.value[COUNTER_REMOTE_COST]);
    put_number(summary, "remote_share", counters_remote_share(&model->total).value);
    put_flag(summary, "too_few_samples",
             counters_obstacle(&model->total) == OBSTACLE_TOO_FEW_SAMPLES);
    put_text(summary, "verdict", sentence);
    put_conclusions(summary, &verdict);
    put_text(summary, "prediction", model->prediction);
    put_text(summary, "filter", model->filter);
    put_text(summary, "mode", mode_name(model->run));
    put_text(summary, "command", command);
    put_text(summary, "host", model->run->host);
    put_text(summary, "sampler_reason", model->sampling->reason);
    put_number(summary, "profiles", (double)model->profiles.count);
    put_number(summary, "threads", (double)model->threads.count);
    put_number(summary, "nodes", (double)model->topology->n_nodes);
    put_counters(put_object(summary, "total"), model, &model->total);
    put_quality(summary, model);
    return summary;
}

static const char *cost_in_words(const Model *model)
{
    static const char *const words[] = {"time", "latency", "event count"};
    return words[model->cost_unit];
}

void overview_print_heading(const Model *model, const Page *page)
{
    g_autofree char *command = command_line(model->run);
    page_heading(page, "%s", *command ? command : "(unknown command)");
    g_autoptr(GString) facts = g_string_new(NULL);
    if (model->profiles.count > 1)
        phrase_add(facts, ", ", "%zu profiles", model->profiles.count);
    phrase_add(facts, ", ", "%s", format_duration((double)model->duration_ns).text);
    phrase_add(facts, ", ", "%zu thread%s", model->threads.count,
               plural((double)model->threads.count));
    phrase_add(facts, ", ", "%zu node%s", model->topology->n_nodes,
               plural((double)model->topology->n_nodes));
    page_paragraph(page, "", "%s; %s %s samples, %s with an address; cost is %s", facts->str,
                   format_count(model->taken).text, model->sampler,
                   format_count(model->total.value[COUNTER_SAMPLES]).text, cost_in_words(model));
    if (model->filter)
        page_paragraph(page, "Only ", "%s", model->filter);
    g_autofree char *time = verdict_describe_time(model);
    page_paragraph(page, "", "%s", time);
    if (model->prediction)
        page_paragraph(page, "", "%s", model->prediction);
    fputc('\n', page->out);
}

void overview_print_notes(const Model *model, const Page *page)
{
    if (model->notes.count > 0)
        fputc('\n', page->out);
    for (size_t i = 0; i < model->notes.count; i++) {
        /* A note may quote an error, which has its fix on a line of its own. */
        g_autoptr(GString) text = g_string_new(model->notes.at[i].text);
        g_string_replace(text, "\n  ", " ", 0);
        page_paragraph(page, "Note: ", "%s", text->str);
    }
}
