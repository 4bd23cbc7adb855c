#include "cli/top/top_screen.h"

#include "base/safe_text.h"
#include "cli/output/shares.h"

enum { ALL_PROCESSES = 0, SECTION_OVERHEAD = 2 };

typedef struct {
    const void *item;
    Weight weight;
    double rank;
} Ranked;

static void clear_line(void *line)
{
    g_free(((ScreenLine *)line)->text);
}

static GArray *lines_new(void)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(ScreenLine));
    g_array_set_clear_func(lines, clear_line);
    return lines;
}

G_GNUC_PRINTF(3, 4) static void add_line(GArray *lines, LineStyle style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ScreenLine line = {safe_text_line(text), style};
    g_array_append_val(lines, line);
}

static ShortText share_text(double part, double whole)
{
    return whole > 0 ? format_percent(part / whole) : (ShortText){"-"};
}

/* A share of a handful of samples would flicker, and mean nothing. */
static ShortText remote_text(const Weight *weight)
{
    return weight_memory_samples(weight) >= ENOUGH_SAMPLES ? format_weight_remote_share(weight)
                                                           : (ShortText){"-"};
}

static int busiest_first(const void *left, const void *right)
{
    const TopProcess *a = left, *b = right;
    return (a->taken < b->taken) - (a->taken > b->taken);
}

static int highest_first(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

static void add_thread_to(TopProcess *process, const ModelThread *thread)
{
    const double *value = thread->counters.value;
    Weight weight = counters_weight(&thread->counters);
    if (!process->name || thread->tid == thread->pid)
        process->name = thread->name;
    process->pid = thread->pid;
    process->threads += thread->taken > 0;
    process->taken += thread->taken;
    process->unpinned_samples += value[COUNTER_UNPINNED_THREAD] + value[COUNTER_UNPINNED_BOTH];
    process->touched_bytes += value[COUNTER_FIRST_TOUCH_BYTES];
    weight_add(&process->weight, &weight);
}

GArray *top_processes(const Model *model)
{
    GArray *processes = g_array_new(FALSE, TRUE, sizeof(TopProcess));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        void *key = GUINT_TO_POINTER(thread->pid);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (!number) {
            number = g_array_set_size(processes, processes->len + 1)->len;
            g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
        }
        add_thread_to(&g_array_index(processes, TopProcess, number - 1), thread);
    }
    g_array_sort(processes, busiest_first);
    while (processes->len > 0 &&
           g_array_index(processes, TopProcess, processes->len - 1).taken == 0)
        g_array_set_size(processes, processes->len - 1);
    return processes;
}

/* The samples that CPUs of one node took on pages of each node, by node id. */
static double sum_matrix_row(const Model *model, uint32_t pid, uint32_t cpu_node, GArray *row)
{
    double total = 0;
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        if (pid != ALL_PROCESSES && thread->pid != pid)
            continue;
        for (size_t j = 0; j < thread->matrix.count; j++) {
            const MatrixCell *cell = &thread->matrix.at[j];
            if (cell->cpu_node != cpu_node)
                continue;
            g_array_index(row, double, MIN(cell->page_node, row->len - 1)) += cell->weight.samples;
            total += cell->weight.samples;
        }
    }
    return total;
}

static GArray *matrix_lines(const Model *model, uint32_t pid)
{
    const Np__Topology *topology = model->topology;
    GArray *lines = lines_new();
    if (topology->n_nodes == 0)
        return lines;
    g_autoptr(GString) text = g_string_new("CPUS \\ PAGES ");
    for (size_t i = 0; i < topology->n_nodes; i++) {
        static const char *const kinds[] = {"node", "HBM", "exp"};
        g_autofree char *name = g_strdup_printf("%s %u", kinds[MIN(topology->nodes[i]->kind, 2)],
                                                topology->nodes[i]->id);
        g_string_append_printf(text, " %8s", name);
    }
    add_line(lines, LINE_HEADING, "%s %8s", text->str, "unplaced");

    guint unplaced = topology->nodes[topology->n_nodes - 1]->id + 1;
    for (size_t from = 0; from < topology->n_nodes; from++) {
        g_autoptr(GArray) row =
            g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)), unplaced + 1);
        if (sum_matrix_row(model, pid, topology->nodes[from]->id, row) == 0)
            continue;
        g_string_printf(text, "node %-8u", topology->nodes[from]->id);
        for (size_t to = 0; to <= topology->n_nodes; to++) {
            guint node = to < topology->n_nodes ? topology->nodes[to]->id : unplaced;
            g_string_append_printf(text, " %8s",
                                   format_count(g_array_index(row, double, node)).text);
        }
        add_line(lines, LINE_PLAIN, "%s", text->str);
    }
    return lines;
}

/* Takes the section, and appends as much of it as `room` rows hold, after an empty line. */
static void append_section(GArray *lines, GArray *section, unsigned room)
{
    if (room > SECTION_OVERHEAD) {
        add_line(lines, LINE_PLAIN, "%s", "");
        for (guint i = 0; i < MIN(section->len, room - 1); i++) {
            ScreenLine *line = &g_array_index(section, ScreenLine, i);
            g_array_append_val(lines, *line);
            line->text = NULL;
        }
    }
    g_array_unref(section);
}

static GArray *process_lines(const GArray *processes, uint32_t selected_pid, unsigned visible)
{
    GArray *lines = lines_new();
    add_line(lines, LINE_HEADING, "%8s %9s %7s %8s %7s %10s  %s", "PID", "SAMPLES", "REMOTE",
             "UNPINNED", "THREADS", "TOUCHED", "PROCESS");
    guint first = 0;
    for (guint i = 0; i < processes->len; i++) {
        if (g_array_index(processes, TopProcess, i).pid == selected_pid && i >= visible)
            first = i + 1 - visible;
    }
    for (guint i = first; i < MIN(processes->len, first + visible); i++) {
        const TopProcess *process = &g_array_index(processes, TopProcess, i);
        add_line(lines, process->pid == selected_pid ? LINE_SELECTED : LINE_PLAIN,
                 "%8u %9s %7s %8s %7u %10s  %s", process->pid, format_count(process->taken).text,
                 remote_text(&process->weight).text,
                 share_text(process->unpinned_samples, process->weight.samples).text,
                 process->threads, format_bytes(process->touched_bytes).text, process->name);
    }
    if (processes->len == 0)
        add_line(lines, LINE_PLAIN, "No samples: nothing that is watched has been running.");
    return lines;
}

GArray *top_screen_processes(const Model *model, const GArray *processes, uint32_t selected_pid,
                             unsigned rows)
{
    GArray *lines = lines_new(), *matrix = matrix_lines(model, ALL_PROCESSES);
    append_section(lines, matrix, MIN(matrix->len + 1, rows / 2));
    unsigned room = rows - lines->len;
    append_section(
        lines, process_lines(processes, selected_pid, room - MIN(room, SECTION_OVERHEAD)), room);
    return lines;
}

static GArray *thread_lines(const Model *model, uint32_t pid)
{
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(Ranked));
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        Ranked entry = {thread, counters_weight(&thread->counters), thread->taken};
        if (thread->pid == pid && thread->taken > 0)
            g_array_append_val(ranked, entry);
    }
    g_array_sort(ranked, highest_first);

    GArray *lines = lines_new();
    add_line(lines, LINE_HEADING, "%8s %9s %7s %5s  %-13s %s", "TID", "SAMPLES", "REMOTE", "NODE",
             "BINDING", "THREAD");
    for (guint i = 0; i < ranked->len; i++) {
        const Ranked *entry = &g_array_index(ranked, Ranked, i);
        const ModelThread *thread = entry->item;
        add_line(lines, LINE_PLAIN, "%8u %9s %7s %5s  %-13s %s", thread->tid,
                 format_count(thread->taken).text, remote_text(&entry->weight).text,
                 thread->main_node == NODE_UNKNOWN ? "-" : format_count(thread->main_node).text,
                 binding_name(thread->binding), thread->name);
    }
    if (ranked->len == 0)
        add_line(lines, LINE_PLAIN, "No samples: the process is idle, or has ended.");
    return lines;
}

static GArray *site_lines(const Model *model, uint32_t pid)
{
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(Ranked));
    double total_cost = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        Ranked entry = {.item = site};
        for (size_t j = 0; j < site->threads.count; j++) {
            if (site->threads.at[j].thread->pid == pid)
                ADD_BRIEF_FIGURES(&entry.weight, &site->threads.at[j].weight);
        }
        entry.rank = entry.weight.memory_cost;
        total_cost += entry.weight.cost;
        if (entry.weight.samples > 0)
            g_array_append_val(ranked, entry);
    }
    g_array_sort(ranked, highest_first);

    GArray *lines = lines_new();
    add_line(lines, LINE_HEADING, "%8s %9s %7s  %-13s %s", "COST", "SAMPLES", "REMOTE", "KIND",
             "ALLOCATION SITE");
    for (guint i = 0; i < ranked->len; i++) {
        const Ranked *entry = &g_array_index(ranked, Ranked, i);
        const ModelSite *site = entry->item;
        add_line(lines, LINE_PLAIN, "%8s %9s %7s  %-13s %s",
                 share_text(entry->weight.cost, total_cost).text,
                 format_count(entry->weight.samples).text, remote_text(&entry->weight).text,
                 site_kind_name(site->kind), site->label);
    }
    return lines;
}

GArray *top_screen_process(const Model *model, uint32_t pid, unsigned rows)
{
    GArray *lines = lines_new(), *matrix = matrix_lines(model, pid);
    GArray *threads = thread_lines(model, pid), *sites = site_lines(model, pid);
    append_section(lines, matrix, MIN(matrix->len + 1, rows / 3));
    /* Each list gets half, and whatever the other leaves. */
    unsigned room = rows - lines->len;
    append_section(lines, threads, room - MIN(sites->len + 1, room / 2));
    append_section(lines, sites, rows - lines->len);
    return lines;
}
