/* The detail of one allocation site. */
#include "analysis/model/figures.h"
#include "base/json.h"
#include "web/parts.h"

static void put_stack(json_object *row, const SiteStack *stack, const CodeIndex *code)
{
    put_safe_line(row, "allocator", stack->allocator);
    put_number(row, "allocations", stack->allocations);
    put_number(row, "bytes", stack->bytes);
    json_object *frames = put_list(row, "frames");
    for (size_t i = stack->locations.count; i-- > 0;) {
        const ModelLocation *location = stack->locations.at[i];
        const char *name = location->line->name;
        if (location->frames.count == 0)
            code_index_put_frame(code, append_object(frames), &location->line->frame, name);
        for (size_t depth = location->frames.count; depth-- > 0;)
            code_index_put_frame(code, append_object(frames), &location->frames.at[depth], name);
    }
}

static void put_fields(json_object *list, const ModelSite *site)
{
    for (size_t i = 0; i < site->fields.count; i++) {
        const SiteField *used = &site->fields.at[i];
        json_object *row = append_object(list);
        put_safe_line(row, "struct", used->field->struct_name);
        put_safe_line(row, "name", used->field->name);
        put_safe_line(row, "type", used->field->type);
        put_number(row, "offset", (double)used->field->offset);
        put_number(row, "samples", used->weight.samples);
        put_number(row, "stores", used->weight.stores);
        put_number(row, "site_share", used->weight.cost / site->counters.value[COUNTER_COST]);
    }
}

json_object *part_site(const Parts *parts, size_t index)
{
    const ModelSite *site = &parts->model->sites.at[index];
    g_autoptr(Tables) tables = tables_of_site(site);
    json_object *part = json_object_new_object();

    put_number(part, "part_count", SITE_PARTS);
    json_object_object_add(part, "tables", tables_to_json(tables));
    json_object_object_add(part, "slices", tables_to_json(parts->slices->sites->pdata[index]));

    json_object *list = put_list(part, "stacks");
    for (size_t i = 0; i < site->stacks.count; i++)
        put_stack(append_object(list), &site->stacks.at[i], parts->code);

    put_fields(put_list(part, "fields"), site);

    list = put_list(part, "policies");
    for (size_t i = 0; i < site->policies.count; i++) {
        json_object *row = append_object(list);
        put_policy_text(row, &site->policies.at[i].policy);
        put_number(row, "samples", site->policies.at[i].weight.samples);
    }

    list = put_list(part, "resident");
    for (size_t i = 0; i < site->nodes.count; i++) {
        if (site->nodes.at[i].resident_bytes <= 0)
            continue;
        json_object *row = append_object(list);
        put_number(row, "node", node_number(site->nodes.at[i].node));
        put_number(row, "bytes", site->nodes.at[i].resident_bytes);
    }
    return part;
}
