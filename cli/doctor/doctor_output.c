#include "cli/doctor/doctor_output.h"

#include <math.h>
#include <string.h>

#include "base/safe_text.h"
#include "cli/output/fields.h"
#include "cli/output/text.h"
#include "config.h"

static const TextColumn node_columns[] = {
    {"node", "node", CELL_NUMBER},
    {"kind", "kind", CELL_TEXT},
    {"socket", "socket", CELL_NUMBER},
    {"memory", "bytes", CELL_BYTES},
    {"local CPUs", "cpus", CELL_TEXT},
    {"MiB/s", "bandwidth_mib_s", CELL_COUNT, true},
    {"ns", "latency_ns", CELL_COUNT, true},
    {"distances", "distances", CELL_TEXT, true},
    {0},
};

static char *format_ranges(const uint32_t *ids, size_t count)
{
    GString *text = g_string_new(NULL);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ids[last + 1] == ids[last] + 1)
            last++;
        g_string_append_printf(text, "%s%u", first ? "," : "", ids[first]);
        if (last > first)
            g_string_append_printf(text, "-%u", ids[last]);
    }
    return g_string_free(text, false);
}

static void put_node_row(json_object *row, const Np__Node *node)
{
    g_autofree char *cpus = format_ranges(node->local_cpus, node->n_local_cpus);
    g_autoptr(GString) distances = g_string_new(NULL);
    for (size_t i = 0; i < node->n_distances; i++)
        g_string_append_printf(distances, "%s%u", i ? " " : "", node->distances[i]);
    put_number(row, "node", node->id);
    put_text(row, "kind",
             node->kind == NP__NODE__KIND__DRAM  ? "dram"
             : node->kind == NP__NODE__KIND__HBM ? "hbm"
                                                 : "expander");
    put_number(row, "socket", node->socket < 0 ? NAN : (double)node->socket);
    put_number(row, "bytes", (double)node->bytes);
    put_text(row, "cpus", cpus);
    put_number(row, "bandwidth_mib_s", node->bandwidth_mib_s ? (double)node->bandwidth_mib_s : NAN);
    put_number(row, "latency_ns", node->latency_ns ? (double)node->latency_ns : NAN);
    put_text(row, "distances", distances->len ? distances->str : NULL);
}

static void put_nodes(json_object *list, const Np__Topology *topology)
{
    for (size_t i = 0; topology && i < topology->n_nodes; i++)
        put_node_row(append_object(list), topology->nodes[i]);
}

static void put_findings(json_object *list, const GPtrArray *findings)
{
    for (size_t i = 0; findings && i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_object *row = append_object(list);
        put_text(row, "check", finding->check);
        put_text(row, "status", finding_status_name(finding->status));
        put_text(row, "detail", finding->detail);
        put_text(row, "fix", finding->fix);
    }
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
    Result result = {json_object_new_object(), json_object_new_array()};
    put_text(result.summary, "version", NUMAPROF_VERSION);
    put_text(result.summary, "kernel", machine ? machine->kernel : NULL);
    put_text(result.summary, "cpu_model", machine ? machine->cpu_model : NULL);
    put_flag(result.summary, "service", diagnosis->has_service);
    put_flag(result.summary, "can_sample", diagnosis->can_sample);
    put_text(result.summary, "self_test", self_test_outcome(diagnosis));
    put_nodes(put_list(result.summary, "nodes"), diagnosis_topology(diagnosis));
    put_findings(result.rows, diagnosis->findings);
    put_findings(result.rows, diagnosis->self_test);
    result_write_json(&result, out);
    json_object_put(result.summary);
    json_object_put(result.rows);
}

static void print_findings(const Page *page, const char *heading, const GPtrArray *findings)
{
    fputc('\n', page->out);
    page_heading(page, "%s", heading);
    for (size_t i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        g_autofree char *label =
            g_strdup_printf("  %-8s%-18s", finding_status_name(finding->status), finding->check);
        page_paragraph(page, label, "%s", finding->detail);
        /* Unwrapped, so that a command can be pasted. */
        g_autofree char *fix = safe_text_lines(finding->fix ? finding->fix : "");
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
        json_object *nodes = json_object_new_array();
        put_nodes(nodes, machine->topology);
        page_table(&page, node_columns, nodes);
        json_object_put(nodes);
    }
    print_findings(&page, "Checks", diagnosis->findings);
    if (diagnosis->self_test)
        print_findings(&page, "Self-test", diagnosis->self_test);

    if (!diagnosis->can_sample)
        fputs("\nnumaprof cannot record here until the problems above are mended.\n", out);
    else if (diagnosis->self_test)
        fprintf(out, "\nThe self-test %s.\n", self_test_outcome(diagnosis));
    else
        fputs("\nnumaprof can record here. To verify its answers:  numaprof doctor --self-test\n",
              out);
}
