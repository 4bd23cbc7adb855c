/* The run, the machine and the quality of the data. */
#include "analysis/model/coverage.h"
#include "base/clock.h"
#include "base/json.h"
#include "web/parts.h"

/* A file may hold any number where an enum belongs. */
#define NAME_IN(names, value) \
    ((unsigned)(value) < G_N_ELEMENTS(names) ? (names)[value] : (names)[0])

static char *describe_end(const Np__End *end)
{
    if (!end)
        return NULL;
    if (end->signal)
        return g_strdup_printf("by signal %u", end->signal);
    if (end->has_exit_status)
        return g_strdup_printf("with exit status %u", end->exit_status);
    return g_strdup(end->reason);
}

static void put_run(json_object *row, const Model *model)
{
    static const char *const modes[] = {"record", "attach", "import"};
    const Np__Run *run = model->run;
    g_autofree char *ending = describe_end(model->profiles.at[0].end);
    g_autoptr(GString) command = g_string_new(NULL);

    for (size_t i = 0; i < run->n_command; i++)
        g_string_append_printf(command, "%s%s", i ? " " : "", run->command[i]);
    put_safe_line(row, "command", command->str);
    put_text(row, "mode", NAME_IN(modes, run->mode));
    put_safe_line(row, "host", run->host);
    put_number(row, "started_unix_s", (double)run->start_unix_ns / NS_PER_S);
    put_safe_line(row, "ending", ending);
    json_object *environment = put_list(row, "environment");
    for (size_t i = 0; i < run->n_environment; i++)
        append_safe_lines(environment, run->environment[i]);
}

static void put_node_pages(json_object *row, const Model *model, uint32_t node)
{
    NodePages pages = {0};
    for (size_t i = 0; i < model->node_pages.count; i++) {
        if (model->node_pages.at[i].node == node)
            pages = model->node_pages.at[i];
    }
    put_number(row, "peak_bytes", pages.peak_bytes);
    put_number(row, "touched_bytes", pages.touched_bytes);
}

static void put_memory_node(json_object *row, const Model *model, const Np__Node *node)
{
    static const char *const kinds[] = {"dram", "hbm", "expander"};
    const Np__Topology *topology = model->topology;

    put_number(row, "id", node->id);
    put_text(row, "kind", NAME_IN(kinds, node->kind));
    put_safe_line(row, "subtype", node->subtype);
    put_number(row, "socket", node->socket);
    put_number(row, "bytes", (double)node->bytes);
    put_number(row, "bandwidth_mib_s", (double)node->bandwidth_mib_s);
    put_number(row, "latency_ns", (double)node->latency_ns);
    put_node_pages(row, model, node->id);

    json_object *cpus = put_list(row, "cpus");
    for (size_t i = 0; i < topology->n_cpus; i++) {
        if (topology->cpus[i]->node == node->id)
            append_number(cpus, topology->cpus[i]->id);
    }
    json_object *distances = put_list(row, "distances");
    json_object *places = put_list(row, "places");
    for (size_t i = 0; json_object_array_length(cpus) > 0 && i < topology->n_nodes; i++) {
        uint32_t other = topology->nodes[i]->id;
        Place place = model_place(model, node->id, other);
        append_number(distances, model_distance(model, node->id, other));
        append_safe_lines(places, counter_info[COUNTER_LOCAL + place].name);
    }
}

static void put_quality(json_object *row, const Model *model)
{
    put_safe_lines(row, "reason", model->sampling->reason);
    put_number(row, "frequency_hz", model->sampling->frequency_hz);
    put_number(row, "lost_samples", model->lost_samples);
    put_number(row, "lost_events", model->lost_kernel_events + model->lost_agent_events);
    put_number(row, "throttles", model->throttles);
    put_number(row, "migrated_pages", model->migrated_pages);
    put_number(row, "balancer_migrated_pages", model->balancer_migrated_pages);
    put_coverage(row, model);
    json_object *events = put_list(row, "events");
    for (size_t i = 0; i < model->sampling->n_events; i++)
        append_safe_lines(events, model->sampling->events[i]->name);
}

void put_run_and_machine(json_object *profile, const Model *model)
{
    put_run(put_object(profile, "run"), model);
    put_quality(put_object(profile, "quality"), model);

    json_object *machine = put_object(profile, "machine");
    put_safe_line(machine, "cpu_model", model->machine->cpu_model);
    put_safe_line(machine, "kernel", model->machine->kernel);
    put_flag(machine, "numa_balancing", model->machine->numa_balancing);
    put_safe_line(machine, "huge_pages", model->machine->transparent_huge_pages);

    json_object *list = put_list(profile, "nodes");
    for (size_t i = 0; i < model->topology->n_nodes; i++)
        put_memory_node(append_object(list), model, model->topology->nodes[i]);
    list = put_list(profile, "notes");
    for (size_t i = 0; i < model->notes.count; i++)
        append_safe_lines(list, model->notes.at[i].text);
}
