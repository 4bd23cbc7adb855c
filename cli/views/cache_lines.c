/* --by-cache-line: lines that CPUs of several nodes write. */
#include <inttypes.h>

#include "cli/views/view.h"

enum { MOST_EXPLAINED = 3, MOST_USERS = 6 };

static void put_users(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const ModelCacheLine *line = item;
    json_object *users = put_list(row, "users");
    for (size_t i = 0; i < line->users.count; i++) {
        const CacheLineUser *user = &line->users.at[i];
        json_object *entry = append_object(users);
        put_source(entry, user->location->line->name, &user->location->line->frame);
        put_number(entry, "tid", user->thread->tid);
        put_node(entry, "cpu_node", user->cpu_node);
        put_number(entry, "offset", user->offset);
        put_text(entry, "field", user->field ? user->field->name : NULL);
        put_number(entry, "samples", user->samples);
        put_number(entry, "stores", user->stores);
    }
}

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->cache_lines.count; i++) {
        const ModelCacheLine *line = &model->cache_lines.at[i];
        /* One handover is a line that one thread filled and another took over. */
        if (line->handovers >= 2)
            result_row_name_site(result_add_weighted(result, line, &line->weight), line->site);
    }
}

static ShortText address_of(const ModelCacheLine *line)
{
    return short_text("0x%" PRIx64, line->address);
}

static const char *written_bytes(const ModelCacheLine *line)
{
    return line->is_false_sharing ? "own bytes" : "same bytes";
}

static void put_line(json_object *row, const Model *model, const void *item)
{
    const ModelCacheLine *line = item;
    put_number(row, "id", (double)(line - model->cache_lines.at));
    put_source(row, line->site->name, &line->site->frame);
    put_number(row, "pid", line->pid);
    put_text(row, "address", address_of(line).text);
    put_number(row, "offset", (double)line->offset);
    put_weight(row, &line->weight);
    put_number(row, "cost_share", line->weight.cost / model->total.value[COUNTER_COST]);
    put_flag(row, "too_few_samples", line->weight.samples < ENOUGH_SAMPLES);
    put_number(row, "hitm", line->hitm);
    put_number(row, "handovers", line->handovers);
    put_number(row, "writer_nodes", line->writer_nodes);
    put_number(row, "writer_threads", line->writer_threads);
    put_flag(row, "false_sharing", line->is_false_sharing);
    put_text(row, "writes", written_bytes(line));
    g_autofree char *fields = cache_line_written_fields(line);
    put_text(row, "variable", line->site->variable);
    put_text(row, "written_fields", fields);
}

static void add_cells(TextTable *table, const Model *model, const void *item)
{
    const ModelCacheLine *line = item;
    text_table_add(table, "cost",
                   cell_percent(line->weight.cost / model->total.value[COUNTER_COST]));
    text_table_add(table, "remote", cell_figure(format_weight_remote_share(&line->weight)));
    text_table_add(table, "samples", cell_count(line->weight.samples));
    text_table_add(table, "nodes", cell_number(line->writer_nodes));
    text_table_add(table, "write", cell_text(written_bytes(line)));
    text_table_add(table, "allocation site", cell_text(line->site->label));
    text_table_add(table, "offset", cell_number((double)line->offset));
    g_autofree char *fields = cache_line_written_fields(line);
    text_table_add_optional(table, "written fields", cell_text(fields));
    text_table_add_optional(table, "handovers", cell_count(line->handovers));
    text_table_add_optional(table, "HITM", cell_count(line->hitm));
    text_table_add_optional(table, "address", cell_text(address_of(line).text));
}

static void explain(const Page *page, const ModelCacheLine *line)
{
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = 0; i < MIN(line->users.count, MOST_USERS); i++) {
        const CacheLineUser *user = &line->users.at[i];
        text_table_begin_row(table);
        text_table_add(table, "byte", cell_number(user->offset));
        text_table_add(table, "thread", cell_number(user->thread->tid));
        text_table_add(table, "node", cell_number(node_number(user->cpu_node)));
        text_table_add(table, "samples", cell_count(user->samples));
        text_table_add(table, "stores", cell_count(user->stores));
        text_table_add(table, "access site", cell_text(user->location->line->name));
        text_table_add_optional(table, "field", cell_text(user->field ? user->field->name : NULL));
        text_table_add_optional(table, "function", cell_text(user->location->line->frame.function));
    }
    fputc('\n', page->out);
    page_paragraph(page, "", "%s in %s: %s", address_of(line).text, line->site->label,
                   line->is_false_sharing
                       ? "the threads write different bytes, so padding would part them"
                       : "the threads write the same bytes");
    text_table_print(table, page);
}

static void print(const Result *result, const Page *page)
{
    const Model *model = result->model;
    if (result_count(result) == 0) {
        page_paragraph(page, "",
                       "No cache line was seen written from several nodes, in %s stores.%s",
                       format_count(model->total.value[COUNTER_STORES]).text,
                       model->topology->n_nodes == 1 ? " Try --emulate-nodes 2." : "");
        return;
    }
    result_print_table(result, 0, add_cells, page);
    for (size_t i = 0; i < MIN(result_count(result), MOST_EXPLAINED); i++) {
        if (result_row(result, i)->weight.samples >= ENOUGH_SAMPLES)
            explain(page, result_item(result, i));
    }
}

const View view_cache_lines = {
    .name = "by-cache-line",
    .help = "Cache lines that several nodes write",
    .details = DETAIL_CACHE_LINES | DETAIL_FIELDS,
    .text_rows = 10,
    .build = build,
    .writer = {put_line, put_users},
    .print = print,
};
