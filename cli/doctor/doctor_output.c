#include "cli/doctor/doctor_output.h"

#include <math.h>
#include <string.h>

#include "base/id_list.h"
#include "base/safe_text.h"
#include "cli/output/result.h"
#include "config.h"

static const char *kind_name(const Np__Node *node)
{
    if (node->kind == NP__NODE__KIND__DRAM)
        return "dram";
    return node->kind == NP__NODE__KIND__HBM ? "hbm" : "expander";
}

static double socket_of(const Np__Node *node)
{
    return node->socket < 0 ? NAN : (double)node->socket;
}

/* NULL where they are unknown. */
static char *distances_of(const Np__Node *node)
{
    GString *distances = g_string_new(NULL);
    for (size_t i = 0; i < node->n_distances; i++)
        phrase_add(distances, " ", "%u", node->distances[i]);
    return g_string_free(distances, node->n_distances == 0);
}

static void put_machine_node(json_object *row, const Np__Node *node)
{
    g_autofree char *cpus = id_list_format(node->local_cpus, node->n_local_cpus);
    g_autofree char *distances = distances_of(node);
    put_number(row, "node", node->id);
    put_text(row, "kind", kind_name(node));
    put_number(row, "socket", socket_of(node));
    put_number(row, "bytes", (double)node->bytes);
    put_text(row, "cpus", cpus);
    put_number(row, "bandwidth_mib_s", known_unless_zero((double)node->bandwidth_mib_s));
    put_number(row, "latency_ns", known_unless_zero((double)node->latency_ns));
    put_text(row, "distances", distances);
}

static void print_nodes(const Page *page, const Np__Topology *topology)
{
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = 0; topology && i < topology->n_nodes; i++) {
        const Np__Node *node = topology->nodes[i];
        g_autofree char *cpus = id_list_format(node->local_cpus, node->n_local_cpus);
        g_autofree char *distances = distances_of(node);
        text_table_begin_row(table);
        text_table_add(table, "node", cell_number(node->id));
        text_table_add(table, "kind", cell_text(kind_name(node)));
        text_table_add(table, "socket", cell_number(socket_of(node)));
        text_table_add(table, "memory", cell_bytes((double)node->bytes));
        text_table_add(table, "local CPUs", cell_text(cpus));
        text_table_add_optional(table, "MiB/s",
                                cell_count(known_unless_zero((double)node->bandwidth_mib_s)));
        text_table_add_optional(table, "ns",
                                cell_count(known_unless_zero((double)node->latency_ns)));
        text_table_add_optional(table, "distances", cell_text(distances));
    }
    text_table_print(table, page);
}

static void put_links(json_object *list, const GPtrArray *links)
{
    for (guint i = 0; links && i < links->len; i++) {
        const Np__NodeLink *link = links->pdata[i];
        json_object *row = append_object(list);
        put_number(row, "cpu_node", link->cpu_node);
        put_number(row, "memory_node", link->memory_node);
        put_number(row, "latency_ns", link->latency_ns);
        put_number(row, "bandwidth_mib_s", (double)link->bandwidth_mib_s);
    }
}

static void print_links(const Page *page, const GPtrArray *links)
{
    if (!links || links->len == 0)
        return;
    g_autoptr(TextTable) table = text_table_new();
    for (guint i = 0; i < links->len; i++) {
        const Np__NodeLink *link = links->pdata[i];
        text_table_begin_row(table);
        text_table_add(table, "CPUs of node", cell_number(link->cpu_node));
        text_table_add(table, "memory of node", cell_number(link->memory_node));
        text_table_add(table, "latency", cell_duration(link->latency_ns));
        text_table_add(table, "MiB/s", cell_count((double)link->bandwidth_mib_s));
    }
    fputc('\n', page->out);
    page_heading(page, "Measured");
    text_table_print(table, page);
}

static void put_check(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Check *check = item;
    put_text(row, "check", check->name);
    put_text(row, "status", check_status_name(check->status));
    put_text(row, "detail", check->detail);
    put_text(row, "fix", check->fix);
}

static void add_checks(Result *result, const GPtrArray *checks)
{
    for (size_t i = 0; checks && i < checks->len; i++)
        result_add(result, checks->pdata[i]);
}

static const char *self_test_outcome(const Diagnosis *diagnosis)
{
    if (!diagnosis->self_test)
        return NULL;
    return diagnosis_passed(diagnosis) ? "passed" : "failed";
}

void doctor_write_json(const Diagnosis *diagnosis, FILE *out)
{
    const Np__Machine *machine = diagnosis_machine(diagnosis);
    const Np__Topology *topology = diagnosis_topology(diagnosis);
    g_autoptr(json_object) summary = json_object_new_object();
    put_text(summary, "version", NUMAPROF_VERSION);
    put_text(summary, "kernel", machine ? machine->kernel : NULL);
    put_text(summary, "cpu_model", machine ? machine->cpu_model : NULL);
    put_flag(summary, "service", diagnosis->has_service);
    put_flag(summary, "can_sample", diagnosis->can_sample);
    put_text(summary, "self_test", self_test_outcome(diagnosis));
    json_object *nodes = put_list(summary, "nodes");
    for (size_t i = 0; topology && i < topology->n_nodes; i++)
        put_machine_node(append_object(nodes), topology->nodes[i]);
    put_links(put_list(summary, "links"), diagnosis->links);
    g_autoptr(Result) result = result_new(NULL, (RowWriter){put_check});
    add_checks(result, diagnosis->checks);
    add_checks(result, diagnosis->self_test);
    result_write_json(result, summary, out);
}

static void print_checks(const Page *page, const char *heading, const GPtrArray *checks)
{
    fputc('\n', page->out);
    page_heading(page, "%s", heading);
    for (size_t i = 0; i < checks->len; i++) {
        const Check *check = checks->pdata[i];
        g_autofree char *label =
            g_strdup_printf("  %-8s%-18s", check_status_name(check->status), check->name);
        page_paragraph(page, label, "%s", check->detail);
        /* Unwrapped, so that a command can be pasted. */
        g_autofree char *fix = safe_text_lines(check->fix ? check->fix : "");
        g_auto(GStrv) lines = g_strsplit(fix, "\n", -1);
        for (char **line = lines; *line; line++)
            fprintf(page->out, "%*s%s\n", (int)strlen(label), "", *line);
    }
}

void doctor_write_text(const Diagnosis *diagnosis, FILE *out)
{
    Page page = page_for(out);
    const Np__Machine *machine = diagnosis_machine(diagnosis);
    if (machine) {
        page_heading(&page, "%s, Linux %s", machine->cpu_model, machine->kernel);
        print_nodes(&page, machine->topology);
        print_links(&page, diagnosis->links);
    }
    print_checks(&page, "Checks", diagnosis->checks);
    if (diagnosis->self_test)
        print_checks(&page, "Self-test", diagnosis->self_test);

    if (!diagnosis->can_sample)
        fputs("\nnumaprof cannot record here until the problems above are mended.\n", out);
    else if (diagnosis->self_test)
        fprintf(out, "\nThe self-test %s.\n", self_test_outcome(diagnosis));
    else
        fputs("\nnumaprof can record here. To verify its answers:  numaprof doctor --self-test\n",
              out);
}
