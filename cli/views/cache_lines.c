/* --by-cache-line: lines that CPUs of several nodes write. */
#include <inttypes.h>

#include "cli/output/fields.h"
#include "cli/views/view.h"

enum { MOST_EXPLAINED = 3, MOST_USERS = 6 };

static void elaborate(const Model *model, json_object *row)
{
    const ModelCacheLine *line = &model->cache_lines.at[(size_t)get_number(row, "id")];
    json_object *users = put_list(row, "users");
    for (size_t i = 0; i < line->users.count; i++) {
        const CacheLineUser *user = &line->users.at[i];
        json_object *entry = append_object(users);
        put_source(entry, user->location->line->name, &user->location->line->frame);
        put_number(entry, "tid", user->thread->tid);
        put_node(entry, "cpu_node", user->cpu_node);
        put_number(entry, "offset", user->offset);
        put_number(entry, "samples", user->samples);
        put_number(entry, "stores", user->stores);
    }
}

static void build(const Model *model, Result *result)
{
    result->elaborate = elaborate;
    for (size_t i = 0; i < model->cache_lines.count; i++) {
        const ModelCacheLine *line = &model->cache_lines.at[i];
        /* One handover is a line that one thread filled and another took over. */
        if (line->handovers < 2)
            continue;
        char address[24];
        g_snprintf(address, sizeof address, "0x%" PRIx64, line->address);
        json_object *row = result_add_row(result);
        put_number(row, "id", (double)i);
        put_source(row, line->site->name, &line->site->frame);
        put_number(row, "pid", line->pid);
        put_text(row, "address", address);
        put_number(row, "offset", (double)line->offset);
        put_weight(row, &line->weight);
        put_number(row, "cost_share", line->weight.cost / model->total.value[COUNTER_COST]);
        put_flag(row, "too_few_samples", line->weight.samples < ENOUGH_SAMPLES);
        put_number(row, "hitm", line->hitm);
        put_number(row, "handovers", line->handovers);
        put_number(row, "writer_nodes", line->writer_nodes);
        put_number(row, "writer_threads", line->writer_threads);
        put_flag(row, "false_sharing", line->is_false_sharing);
        put_text(row, "writes", line->is_false_sharing ? "own bytes" : "same bytes");
    }
}

static void explain(const Page *page, json_object *row)
{
    static const TextColumn columns[] = {
        {"byte", "offset", CELL_NUMBER},           {"thread", "tid", CELL_NUMBER},
        {"node", "cpu_node", CELL_NUMBER},         {"samples", "samples", CELL_COUNT},
        {"stores", "stores", CELL_COUNT},          {"access site", "name", CELL_TEXT},
        {"function", "function", CELL_TEXT, true}, {0},
    };
    json_object *users = get_field(row, "users");
    if (list_length(users) > MOST_USERS)
        json_object_array_del_idx(users, MOST_USERS, list_length(users) - MOST_USERS);
    fputc('\n', page->out);
    page_paragraph(page, "", "%s in %s: %s", get_text(row, "address"), get_text(row, "name"),
                   get_flag(row, "false_sharing")
                       ? "the threads write different bytes, so padding would part them"
                       : "the threads write the same bytes");
    page_table(page, columns, users);
}

static void print(const Model *model, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"nodes", "writer_nodes", CELL_NUMBER},
        {"write", "writes", CELL_TEXT},
        {"allocation site", "name", CELL_TEXT},
        {"offset", "offset", CELL_NUMBER},
        {"handovers", "handovers", CELL_COUNT, true},
        {"HITM", "hitm", CELL_COUNT, true},
        {"address", "address", CELL_TEXT, true},
        {0},
    };
    if (list_length(result->rows) == 0) {
        page_paragraph(page, "",
                       "No cache line was seen written from several nodes, in %s stores.%s",
                       format_count(model->total.value[COUNTER_STORES]).text,
                       model->topology->n_nodes == 1 ? " Try --emulate-nodes 2." : "");
        return;
    }
    page_table(page, columns, result->rows);
    for (size_t i = 0; i < MIN(list_length(result->rows), MOST_EXPLAINED); i++) {
        g_autoptr(json_object) row = result_full_row(result, i);
        if (!get_flag(row, "too_few_samples"))
            explain(page, row);
    }
}

const View view_cache_lines = {
    .name = "by-cache-line",
    .help = "Cache lines that several nodes write",
    .details = DETAIL_CACHE_LINES,
    .text_rows = 10,
    .build = build,
    .print = print,
};
