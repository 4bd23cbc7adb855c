/* --by-thread and --pinning: what each thread did, and where it was allowed and seen to run. */
#include <string.h>

#include "cli/output/fields.h"
#include "cli/views/view.h"

enum { MOST_CHANGES = 6, STRIP_WIDTH = 48 };

static const ModelThread *thread_of(const Model *model, json_object *row)
{
    return &model->threads.at[(size_t)get_number(row, "id")];
}

static void build_rows(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        if (!thread->is_selected)
            continue;
        const AffinityChange *last =
            thread->affinities.count ? &thread->affinities.at[thread->affinities.count - 1] : NULL;
        json_object *row = result_add_row(result);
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
    result_sort(result, "cost", NULL);
}

static void add_matrix(const Model *model, json_object *row)
{
    put_matrix(row, "matrix", &thread_of(model, row)->matrix);
}

static void build_threads(const Model *model, Result *result)
{
    build_rows(model, result);
    result->elaborate = add_matrix;
}

static void print_threads(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"rank", "rank", CELL_NUMBER, true},
        {"thread", "tid", CELL_NUMBER},
        {"name", "name", CELL_TEXT},
        {"node", "node", CELL_NUMBER},
        {"binding", "binding", CELL_TEXT},
        {"touched", "first_touch_bytes", CELL_BYTES, true},
        {"moves", "node_changes", CELL_COUNT, true},
        {"latency", "latency_mean", CELL_NUMBER, true},
        {"HBM", "hbm_local", CELL_OF_SAMPLES, true},
        {"process", "pid", CELL_NUMBER, true},
        {0},
    };
    page_table(page, columns, result->rows);
}

static void add_histories(const Model *model, json_object *row)
{
    const ModelThread *thread = thread_of(model, row);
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

static void build_pinning(const Model *model, Result *result)
{
    build_rows(model, result);
    result->elaborate = add_histories;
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

/* The first changes and the last, of a list of affinities or of policies. */
static void print_changes(const Page *page, const char *label, json_object *changes)
{
    size_t count = list_length(changes);
    for (size_t i = 0; i < count; i++) {
        const char *margin = i == 0 ? label : "             ";
        if (i == MOST_CHANGES - 2 && count > MOST_CHANGES) {
            page_paragraph(page, margin, "%zu more changes", count - 1 - i);
            i = count - 1;
        }
        json_object *change = list_at(changes, i);
        double time_s = get_number(change, "time_s");
        if (get_text(change, "mode"))
            page_paragraph(page, margin, "%7.3f s  %s %s", time_s, get_text(change, "mode"),
                           get_text(change, "nodes"));
        else
            page_paragraph(page, margin, "%7.3f s  CPUs %s, nodes %s: %s, %s", time_s,
                           get_text(change, "cpus"), get_text(change, "nodes"),
                           get_text(change, "binding"), cause_in_words(get_text(change, "cause")));
    }
}

static void print_stays(const Page *page, json_object *row, double duration_s)
{
    json_object *stays = get_field(row, "stays");
    char strip[STRIP_WIDTH + 1] = {0};
    memset(strip, '.', STRIP_WIDTH);
    for (size_t i = 0; i < list_length(stays) && duration_s > 0; i++) {
        json_object *stay = list_at(stays, i);
        char symbol = node_symbol(get_field(stay, "node") ? (int)get_number(stay, "node") : -1);
        double first = get_number(stay, "begin_s") / duration_s * STRIP_WIDTH;
        double last = get_number(stay, "end_s") / duration_s * STRIP_WIDTH;
        for (int at = (int)MIN(first, STRIP_WIDTH - 1); at <= MIN(last, STRIP_WIDTH - 1); at++) {
            bool is_mixed = get_flag(stay, "mixed") || (strip[at] != '.' && strip[at] != symbol);
            strip[at] = (char)(is_mixed ? '*' : symbol);
        }
    }
    double moves = get_number(row, "node_changes");
    if (list_length(stays) > 0)
        page_paragraph(page, "   ran on    ", "%s  %s move%s", strip, format_count(moves).text,
                       plural(moves));
}

static void print_pinning(const Model *model, const Result *result, const Page *page)
{
    for (size_t i = 0; i < list_length(result->rows); i++) {
        g_autoptr(json_object) row = result_full_row(result, i);
        g_autofree char *rank = model->profiles.count > 1
                                    ? g_strdup_printf(" of rank %.0f", get_number(row, "rank"))
                                    : g_strdup("");
        page_heading(page, "Thread %.0f (%s)%s: %s, remote share %s", get_number(row, "tid"),
                     get_text(row, "name"), rank, get_text(row, "binding"),
                     format_remote_share(row).text);
        print_changes(page, "   affinity  ", get_field(row, "affinities"));
        print_changes(page, "   policy    ", get_field(row, "policies"));
        print_stays(page, row, get_number(result->summary, "duration_s"));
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
    .build = build_threads,
    .print = print_threads,
};

const View view_pinning = {
    .name = "pinning",
    .help = "Each thread's history of affinity, memory policy and node",
    .text_rows = 16,
    .build = build_pinning,
    .print = print_pinning,
};
