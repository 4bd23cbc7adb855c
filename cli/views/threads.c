/* --by-thread and --pinning: what each thread did, and where it was allowed and seen to run. */
#include <string.h>

#include "cli/views/view.h"

enum { MOST_CHANGES = 6, STRIP_WIDTH = 48 };

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        if (thread->is_selected)
            result_add_counted(result, thread, &thread->counters)->name = thread->name;
    }
    result_sort_by_cost(result);
}

static void put_row(json_object *row, const Model *model, const void *item)
{
    const ModelThread *thread = item;
    const AffinityChange *last =
        thread->affinities.count ? &thread->affinities.at[thread->affinities.count - 1] : NULL;
    put_thread(row, model, thread);
    put_text(row, "name", thread->name);
    put_text(row, "binding", binding_name(thread->binding));
    put_text(row, "cpus", last ? last->cpus : NULL);
    put_node(row, "node", thread->main_node);
    put_number(row, "node_changes", (double)thread->node_changes);
    put_seconds(row, "begin_s", (double)thread->begin_ns);
    put_seconds(row, "end_s", (double)thread->end_ns);
    put_number(row, "taken", thread->taken);
    put_counters(row, model, &thread->counters);
}

static void put_thread_matrix(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    put_matrix(row, "matrix", &((const ModelThread *)item)->matrix);
}

static void add_cells(TextTable *table, const Model *model, const void *item)
{
    const ModelThread *thread = item;
    const Counters *counters = &thread->counters;
    add_cost_cells(table, model, counters);
    text_table_add(table, "samples", cell_count(counters->value[COUNTER_SAMPLES]));
    if (model->profiles.count > 1)
        text_table_add_optional(table, "rank", cell_number(profile_rank(model, thread->profile)));
    text_table_add(table, "thread", cell_number(thread->tid));
    text_table_add(table, "name", cell_text(thread->name));
    text_table_add(table, "node", cell_number(node_number(thread->main_node)));
    text_table_add(table, "binding", cell_text(binding_name(thread->binding)));
    text_table_add_optional(table, "touched",
                            cell_bytes(counters->value[COUNTER_FIRST_TOUCH_BYTES]));
    text_table_add_optional(table, "moves", cell_count((double)thread->node_changes));
    text_table_add_optional(table, "latency", cell_number(latencies_of(counters).mean));
    text_table_add_optional(table, "HBM", cell_of_samples(counters, COUNTER_HBM_LOCAL));
    text_table_add_optional(table, "process", cell_number(thread->pid));
}

static void print_threads(const Result *result, const Page *page)
{
    result_print_table(result, 0, add_cells, page);
}

static void put_histories(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const ModelThread *thread = item;
    json_object *list = put_list(row, "affinities");
    for (size_t i = 0; i < thread->affinities.count; i++) {
        const AffinityChange *change = &thread->affinities.at[i];
        json_object *entry = append_object(list);
        put_seconds(entry, "time_s", (double)change->time_ns);
        put_text(entry, "cpus", change->cpus);
        put_text(entry, "nodes", change->nodes);
        put_text(entry, "binding", binding_name(change->binding));
        put_text(entry, "cause", change->cause);
    }
    list = put_list(row, "policies");
    for (size_t i = 0; i < thread->policies.count; i++) {
        json_object *entry = append_object(list);
        put_seconds(entry, "time_s", (double)thread->policies.at[i].time_ns);
        put_text(entry, "mode", thread->policies.at[i].policy.mode_name);
        put_text(entry, "nodes", thread->policies.at[i].policy.nodes);
    }
    list = put_list(row, "stays");
    for (size_t i = 0; i < thread->stays.count; i++) {
        json_object *entry = append_object(list);
        put_seconds(entry, "begin_s", (double)thread->stays.at[i].begin_ns);
        put_seconds(entry, "end_s", (double)thread->stays.at[i].end_ns);
        put_node(entry, "node", thread->stays.at[i].node);
        put_flag(entry, "mixed", thread->stays.at[i].mixed);
    }
}

static const char *cause_in_words(const char *cause)
{
    static const char *const words[] = {
        "inherited",    "inherited",         "call",    "by its own call",
        "other-thread", "by another thread", "outside", "by another process",
        "snapshot",     "as found",          "poll",    "noticed then",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i += 2) {
        if (g_str_equal(words[i], cause))
            return words[i + 1];
    }
    return cause;
}

typedef void PrintChangeFn(const Page *page, const char *label, const ModelThread *thread,
                           size_t index);

static void print_affinity(const Page *page, const char *label, const ModelThread *thread,
                           size_t index)
{
    const AffinityChange *change = &thread->affinities.at[index];
    page_paragraph(page, label, "%7.3f s  CPUs %s, nodes %s: %s, %s", (double)change->time_ns / 1e9,
                   change->cpus, change->nodes, binding_name(change->binding),
                   cause_in_words(change->cause));
}

static void print_policy(const Page *page, const char *label, const ModelThread *thread,
                         size_t index)
{
    const PolicyChange *change = &thread->policies.at[index];
    page_paragraph(page, label, "%7.3f s  %s %s", (double)change->time_ns / 1e9,
                   change->policy.mode_name, change->policy.nodes);
}

/* The first of `count` changes, and the last. */
static void print_changes(const Page *page, const char *label, const ModelThread *thread,
                          size_t count, PrintChangeFn *print_change)
{
    for (size_t i = 0; i < count; i++) {
        const char *margin = i == 0 ? label : "             ";
        if (i == MOST_CHANGES - 2 && count > MOST_CHANGES) {
            page_paragraph(page, margin, "%zu more changes", count - 1 - i);
            i = count - 1;
        }
        print_change(page, margin, thread, i);
    }
}

static void print_stays(const Page *page, const ModelThread *thread, double duration_ns)
{
    char strip[STRIP_WIDTH + 1] = {0};
    memset(strip, '.', STRIP_WIDTH);
    for (size_t i = 0; i < thread->stays.count && duration_ns > 0; i++) {
        const NodeStay *stay = &thread->stays.at[i];
        char symbol = node_symbol(stay->node == NODE_UNKNOWN ? -1 : stay->node);
        double first = (double)stay->begin_ns / duration_ns * STRIP_WIDTH;
        double last = (double)stay->end_ns / duration_ns * STRIP_WIDTH;
        for (int at = (int)MIN(first, STRIP_WIDTH - 1); at <= MIN(last, STRIP_WIDTH - 1); at++) {
            bool is_mixed = stay->mixed || (strip[at] != '.' && strip[at] != symbol);
            strip[at] = (char)(is_mixed ? '*' : symbol);
        }
    }
    double moves = (double)thread->node_changes;
    if (thread->stays.count > 0)
        page_paragraph(page, "   ran on    ", "%s  %s move%s", strip, format_count(moves).text,
                       plural(moves));
}

static void print_pinning(const Result *result, const Page *page)
{
    const Model *model = result->model;
    for (size_t i = 0; i < result_count(result); i++) {
        const ModelThread *thread = result_item(result, i);
        ShortText rank = short_text(" of rank %u", profile_rank(model, thread->profile));
        page_heading(page, "Thread %u (%s)%s: %s, remote share %s", thread->tid, thread->name,
                     model->profiles.count > 1 ? rank.text : "", binding_name(thread->binding),
                     format_remote_share(&thread->counters).text);
        print_changes(page, "   affinity  ", thread, thread->affinities.count, print_affinity);
        print_changes(page, "   policy    ", thread, thread->policies.count, print_policy);
        print_stays(page, thread, (double)model->duration_ns);
        fputc('\n', page->out);
    }
    page_paragraph(page, "",
                   "\"ran on\" spans the recording: a node (a is 10), * for several, "
                   "and a dot for no sample.");
}

const View view_threads = {
    .name = "by-thread",
    .help = "Each thread's accesses and first touches",
    .text_rows = 32,
    .build = build,
    .writer = {put_row, put_thread_matrix},
    .print = print_threads,
};

const View view_pinning = {
    .name = "pinning",
    .help = "Each thread's history of affinity, memory policy and node",
    .text_rows = 16,
    .build = build,
    .writer = {put_row, put_histories},
    .print = print_pinning,
};
